// What a diff's page opens on: the change of the whole, and where it lies.
import { card, html, meter, note, refill } from "./dom.js";
import { formatCount, formatPercent, formatSigned, formatWeight, shortName } from "./format.js";
import { routeLink } from "./route.js";
import { sortedTable, table } from "./table.js";

/**
 * @param {string} title
 * @param {Change} figure
 * @param {Unit} unit
 */
function changeFigure(title, { old, new: now, change, share, noise }, unit) {
    const isReal = Math.abs(change) > (noise ?? 0);
    const doubt = noise ? `, ${isReal ? "beyond" : "within"} the noise of ±${formatPercent(noise / old)}` : "";
    return html(
        "div",
        { class: "card figure" },
        html("b", { class: isReal && (change > 0 ? "rise" : "fall") }, formatSigned(share ?? 0, formatPercent)),
        `${title}: ${formatWeight(old, unit)} → ${formatWeight(now, unit)}${doubt}`,
    );
}

/**
 * @param {DiffData} data
 * @param {Change[]} rows
 * @returns {(Column<Change> | false)[]}
 */
function changeColumns({ unit }, rows) {
    const weight = (/** @type {number} */ size) => formatWeight(size, unit);
    const greatest = Math.abs(rows[0].change);
    return [
        {
            title: "Of total",
            key: (row) => Math.abs(row.change),
            cell: (row) =>
                meter(
                    Math.abs(row.change) / greatest,
                    formatSigned(row.share ?? 0, formatPercent),
                    row.change > 0 ? "rise" : "cool",
                ),
        },
        {
            title: "Change",
            kind: "number minor",
            key: (row) => row.change,
            cell: (row) => formatSigned(row.change, weight),
        },
        rows.some((row) => row.noise) && { title: "Noise", cell: (row) => `±${weight(row.noise ?? 0)}` },
        { title: "Old", kind: "number minor", key: (row) => row.old, cell: (row) => weight(row.old) },
        { title: "New", kind: "number minor", key: (row) => row.new, cell: (row) => weight(row.new) },
    ];
}

/** @param {DiffData["diff"]} diff */
function diffRemarks({ warnings, total, gate }) {
    return [
        gate &&
            gate.verdict !== "refused" &&
            html(
                "p",
                { class: `card lead ${gate.verdict === "failed" ? "rise" : ""}` },
                `The gate of ${formatPercent(gate.fail_above)} ${gate.verdict}.`,
            ),
        total.noise === null &&
            html(
                "p",
                { class: "card warning" },
                "These are estimates whose noise is unknown, so any change may be chance. To tell, give several runs a side.",
            ),
        ...warnings.map((warning) =>
            html(
                "p",
                { class: "card warning" },
                warning.message,
                warning.old !== null &&
                    html("span", { class: "code" }, `: ${warning.old || "none"} → ${warning.new || "none"}`),
            ),
        ),
    ];
}

/**
 * @param {DiffData} data
 * @returns {View}
 */
export function changesView(data) {
    const { diff } = data;
    const omitted = (/** @type {number} */ count) => note(count > 0 && `And ${formatCount(count)} more.`);
    const functions = html("div", {}, note("None changed, beyond any noise."));
    /** @type {Column<Change & { path: string[] }>} */
    const pathColumn = {
        title: "Context",
        kind: "name",
        cell: ({ path }) =>
            html("span", { class: "code", title: path.join("\n") }, path.map(shortName).reverse().join(" ← ")),
    };
    const element = html(
        "div",
        { class: "stack" },
        html(
            "div",
            { class: "figures" },
            changeFigure(data.unit === "ns" ? "Sampled time" : `All ${data.unit}`, diff.total, data.unit),
            diff.wall_ns && changeFigure("Wall time", diff.wall_ns, "ns"),
        ),
        ...diffRemarks(diff),
        card("By function", functions, omitted(diff.functions_omitted)),
        diff.contexts.length > 0 &&
            card(
                "By context",
                table([...changeColumns(data, diff.contexts), pathColumn], diff.contexts),
                omitted(diff.contexts_omitted),
            ),
    );
    /** @type {Column<DiffData["diff"]["functions"][number]>[]} */
    const names = [
        {
            title: "Function",
            kind: "name",
            key: (row) => row.function,
            cell: (row) => routeLink({ view: "flame", search: row.function }, { class: "code" }, row.function),
        },
        { title: "Module", kind: "text", key: (row) => row.module, cell: (row) => row.module },
    ];
    return {
        element,
        update(route) {
            if (diff.functions.length > 0)
                refill(
                    functions,
                    sortedTable([...changeColumns(data, diff.functions), ...names], diff.functions, route),
                );
        },
    };
}
