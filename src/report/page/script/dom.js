// Builds elements. Text only ever becomes a text node or an attribute's value, never markup.

/**
 * @template {Element} T
 * @param {T} node
 * @param {Record<string, string | number | false | null | undefined>} attributes
 * @param {Content[]} children
 */
function fill(node, attributes, children) {
    for (const [name, value] of Object.entries(attributes)) {
        if (value !== false && value !== null && value !== undefined) node.setAttribute(name, String(value));
    }
    for (const child of children) {
        if (child) node.append(child);
    }
    return node;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Parameters<typeof fill>[1]} attributes
 * @param {Content[]} children
 */
export function html(tag, attributes = {}, ...children) {
    return fill(document.createElement(tag), attributes, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Parameters<typeof fill>[1]} attributes
 * @param {Content[]} children
 */
export function svg(tag, attributes = {}, ...children) {
    return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/**
 * Replaces an element's children. The keyboard's focus goes to the new one with the same `data-focus`.
 * @param {Element} parent
 * @param {Content[]} children
 */
export function refill(parent, ...children) {
    const focus = parent.contains(document.activeElement) && document.activeElement?.getAttribute("data-focus");
    parent.replaceChildren();
    fill(parent, {}, children);
    if (focus) /** @type {HTMLElement | null} */ (parent.querySelector(`[data-focus="${CSS.escape(focus)}"]`))?.focus();
}

/**
 * @param {string} title
 * @param {Content[]} children
 */
export function card(title, ...children) {
    return html("section", { class: "card" }, html("h2", {}, title), ...children);
}

/**
 * A paragraph in small print, whose line breaks are kept; or nothing.
 * @param {string | null | undefined | false} text
 */
export function note(text) {
    return text ? html("p", { class: "note" }, text) : null;
}

/**
 * A text over a bar that shows a share.
 * @param {number} share
 * @param {string} text
 */
export function meter(share, text, kind = "") {
    return html("span", { class: `meter ${kind}`, style: `--share: ${Math.min(share || 0, 1) * 100}%` }, text);
}

/** @param {string} name of a property in the style sheet */
export function themeValue(name) {
    return getComputedStyle(document.documentElement).getPropertyValue(name).trim();
}

/**
 * Sizes a canvas and clears it. Its context then counts in the page's pixels, however dense the screen is.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function prepareCanvas(canvas, width, height) {
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    canvas.style.width = `${width}px`;
    canvas.style.height = `${height}px`;
    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    context.scale(devicePixelRatio, devicePixelRatio);
    return context;
}
