// Unpacks what page_data.c has put in the page.

const DIGIT_BASE = 128;

async function inflatePage() {
    const text = atob(document.getElementById("data")?.textContent ?? "");
    const packed = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
    const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
    return new Uint8Array(await new Response(stream).arrayBuffer());
}

/**
 * Returns where the column ends. Shifts would cut a number to 32 bits.
 * @param {Uint8Array} bytes
 * @param {number} at
 * @param {Float64Array} column
 */
function readColumn(bytes, at, column) {
    for (let row = 0; row < column.length; row++) {
        let value = 0;
        let scale = 1;
        for (; bytes[at] >= DIGIT_BASE; scale *= DIGIT_BASE) value += (bytes[at++] - DIGIT_BASE) * scale;
        column[row] = value + bytes[at++] * scale;
    }
    return at;
}

/** @returns {Promise<PageData>} */
export async function unpackData() {
    const bytes = await inflatePage();
    let at = bytes.indexOf(0);
    const data = JSON.parse(new TextDecoder().decode(bytes.subarray(0, at++)));
    for (const [table, name, length] of data.packed)
        at = readColumn(bytes, at, (data[table][name] = new Float64Array(length)));
    return data;
}
