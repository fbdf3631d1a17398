// Loops and tasks in words.
import { html, note } from "./dom.js";
import { formatAmount, formatCount, formatSource, shortName } from "./format.js";

/** @param {Loop | Task} row */
export function placeName(row) {
    const name = shortName(row.function ?? "?");
    const source = formatSource(row.file, row.line);
    if (source) return `${source} in ${"inlined" in row && row.inlined ? shortName(row.inlined) : name}`;
    const offset = "offset" in row ? row.offset : 0;
    return offset ? `${name}${offset < 0 ? "-" : "+"}0x${Math.abs(offset).toString(16)}` : name;
}

/** @param {string} verdict */
export function verdictBadge(verdict) {
    return html("span", { class: "badge", "data-verdict": verdict }, verdict);
}

/** @param {Grain} row */
export function directiveLine({ directive }) {
    return directive && html("p", { class: "code directive" }, directive);
}

/** @param {number | null} speedup */
export function formatSpeedup(speedup) {
    return speedup === null ? "" : `~${speedup.toFixed(speedup < 9.995 ? 2 : 1)}×`;
}

/** @param {Loop} loop */
function tripFacts({ entries, iterations, most_iterations, lanes }) {
    const trips =
        entries > 1 ? ` in ${formatCount(entries)} entries, at most ${formatCount(most_iterations)} in one` : "";
    const vector = lanes > 1 ? ` of ${lanes} elements` : "";
    return `${formatCount(iterations)} ${iterations === 1 ? "iteration" : "iterations"}${vector}${trips}. `;
}

/** @param {Loop | Task} row */
export function grainFacts(row) {
    const isLoop = "iterations" in row;
    const unit = `~${formatAmount(row.unit_instructions ?? 0, "instructions")} in ${isLoop ? "an iteration" : "a call"}`;
    const path = row.critical_instructions;
    const critical = path === null ? "" : `; critical path ~${formatCount(path)} of ${formatCount(row.instructions)}`;
    const [two, eight, many] = [row.speedup_2, row.speedup_8, row.speedup_64].map(formatSpeedup);
    const gain = two && `\nEstimated speed-up of the program: ${two} on 2 cores, ${eight} on 8, ${many} on 64.`;
    return `${isLoop ? tripFacts(row) : ""}${unit}${critical}.${gain}`;
}

/** @param {number} omitted */
export function omittedNote(omitted) {
    return note(omitted > 0 && `The page leaves out ${formatCount(omitted)} more; sonde report has them.`);
}
