// Figures and names as people read them, in the same forms as sonde's reports.

const LONGEST_WHOLE_NAME = 44;

/**
 * @param {number} value
 * @param {string} unit
 */
function withUnit(value, unit) {
    return value.toFixed(value >= 9.95 || value === 0 ? 0 : value >= 0.995 ? 1 : 2) + unit;
}

/** @param {number} count */
export function formatCount(count) {
    return String(Math.round(count)).replace(/\B(?=(\d{3})+$)/g, ",");
}

/** @param {number} share */
export function formatPercent(share) {
    return share > 0 && share < 0.00005 ? "<0.01%" : withUnit((share || 0) * 100, "%");
}

/** @param {number} ns */
export function formatDuration(ns) {
    if (ns < 999.5) return withUnit(ns, " ns");
    if (ns < 999.5e3) return withUnit(ns / 1e3, " µs");
    return ns < 999.5e6 ? withUnit(ns / 1e6, " ms") : withUnit(ns / 1e9, " s");
}

/**
 * @param {number} weight
 * @param {Unit} unit
 */
export function formatWeight(weight, unit) {
    return unit === "ns" ? formatDuration(weight) : formatCount(weight);
}

/**
 * The same with its noun, for a sentence.
 * @param {number} weight
 * @param {Unit} unit
 */
export function formatAmount(weight, unit) {
    return unit === "ns" ? formatDuration(weight) : `${formatCount(weight)} ${weight === 1 ? unit.slice(0, -1) : unit}`;
}

/**
 * @param {number} value
 * @param {(size: number) => string} format
 */
export function formatSigned(value, format) {
    return (value > 0 ? "+" : value < 0 ? "−" : "") + format(Math.abs(value));
}

/**
 * @param {string | null} path
 * @param {number | null} line
 */
export function formatSource(path, line) {
    return path ? path.slice(path.lastIndexOf("/") + 1) + (line ? `:${line}` : "") : "";
}

/**
 * "solver::relax" for gfortran's "__solver_MOD_relax"; any other name as it is.
 * @param {string} name
 */
export function sourceName(name) {
    return name.replace(/^__([a-z]\w*?)_MOD_/, "$1::");
}

/**
 * A name without its parameters, its template's arguments or its Java package, for where there is little room.
 * @param {string} name
 */
export function shortName(name) {
    const java = name.match(/^(?:[a-z_][\w$]*\.)*([^.(]+\.[^.(]+)\([\w$/;[]*\)[\w$/;[]+$/);
    if (java) return java[1];
    if (sourceName(name) !== name) return sourceName(name);
    // Some brackets are part of a name: an operator's, and those of Rust's "<Type as Trait>::method".
    const pieces =
        name.replaceAll("(anonymous namespace)::", "").match(/operator(\(\)|<=>|<<? |<<?|>>?)|->|^<|./gs) ?? [];
    let short = "";
    let depth = 0;
    for (const piece of pieces) {
        if ((piece === "<" || piece === "(") && /([^.\s]|< )$/.test(short)) depth++;
        else if ((piece === ">" || piece === ")") && depth > 0) depth--;
        else if (depth === 0) short += piece;
    }
    return depth === 0 ? short.replace(/( const|::)$/, "") : name;
}

/**
 * Whole, unless that is long.
 * @param {string} name
 */
export function handyName(name) {
    return name.length > LONGEST_WHOLE_NAME ? shortName(name) : sourceName(name);
}

/**
 * Round values from 0 up to a limit, for an axis.
 * @param {number} limit
 * @param {number} most how many there is room for
 */
export function axisTicks(limit, most) {
    const least = limit / Math.max(most, 1);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => power * factor >= least) ?? 10);
    return limit > 0 ? Array.from({ length: Math.floor(limit / step) + 1 }, (_, index) => index * step) : [0];
}
