// The columns of a table of functions, as far as the profile measured them.
import { meter } from "./dom.js";
import { formatCount, formatDuration, formatPercent, formatWeight } from "./format.js";
import { functionLink } from "./route.js";

/** @typedef {MeasuredFunction & { id: number, timing: Timing | undefined }} FunctionRow */

/**
 * Those that ran, or were probed.
 * @param {ProfileData} data
 * @returns {FunctionRow[]}
 */
export function functionRows(data) {
    const timings = new Map(data.timed.map((timing) => [timing.function_id, timing]));
    return data.functions.map((row, id) => ({ ...row, id, timing: timings.get(id) })).slice(1);
}

/** @param {ProfileData} data */
export function wholeWork(data) {
    return data.functions.reduce((sum, { self }) => sum + self, 0);
}

/** @param {MeasuredFunction} row */
export function formatCalls({ calls, exact }) {
    return exact ? formatCount(calls) : calls > 0 ? `~${formatCount(calls)}` : "";
}

/**
 * @param {ProfileData} data
 * @returns {(Column<FunctionRow> | false)[]}
 */
export function functionColumns(data) {
    const whole = wholeWork(data);
    /** @type {(title: string, field: "mean_ns" | "p50_ns" | "p99_ns") => Column<FunctionRow> | false} */
    const latency = (title, field) =>
        data.timed.length > 0 && {
            title,
            key: (row) => row.timing?.[field] ?? -1,
            cell: (row) => row.timing && formatDuration(row.timing[field]),
        };
    return [
        whole > 0 && {
            title: "Self",
            key: (row) => row.self,
            cell: (row) => meter(row.self / whole, formatPercent(row.self / whole)),
        },
        whole > 0 && {
            title: "Total",
            key: (row) => row.total,
            cell: (row) =>
                (row.total > 0 || row.self === 0) &&
                meter(
                    row.total / whole,
                    (row.total_is_estimate ? "~" : "") + formatPercent(row.total / whole),
                    "quiet",
                ),
        },
        whole > 0 && {
            title: data.unit === "ns" ? "Self time" : data.unit,
            kind: "number minor",
            key: (row) => row.self,
            cell: (row) => formatWeight(row.self, data.unit),
        },
        data.functions.some((row) => row.calls > 0 || row.exact) && {
            title: "Calls",
            kind: whole > 0 ? "number minor" : "number",
            key: (row) => row.calls,
            cell: formatCalls,
        },
        latency("Mean", "mean_ns"),
        latency("p50", "p50_ns"),
        latency("p99", "p99_ns"),
        { title: "Function", kind: "name", key: (row) => row.name, cell: (row) => functionLink(data, row.id) },
        { title: "Module", kind: "text", key: (row) => row.module, cell: (row) => row.module },
    ];
}
