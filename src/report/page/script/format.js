// Figures and names as people read them, in the same forms as sonde's reports.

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
    return unit === "ns" ? formatDuration(weight) : `${formatCount(weight)} ${unit}`;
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
 * A name without its parameters, its template's arguments or its Java package, for where there is little room.
 * @param {string} name
 */
export function shortName(name) {
    let short = name.replace(/^(?:[a-z_][\w$]*\.)+(?=[A-Z][^(]*\()/, "").replace(/\(anonymous namespace\)::/g, "");
    short = short.replace(/(?<=[\w>$])(?<!operator)\(.*/s, "");
    for (let longer = ""; longer !== short;) {
        longer = short;
        short = short.replace(/(?<=\w)(?<!operator)<[^<>]*>/g, "");
    }
    return short;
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
