// Every function in a table, and the callers and callees of one.
import { nameMatcher, searchControl, toolbar } from "./controls.js";
import { html, meter, note, refill } from "./dom.js";
import { formatAmount, formatCount, formatDuration, formatPercent, formatSource } from "./format.js";
import { formatCalls, functionColumns, functionRows, wholeWork } from "./function_columns.js";
import { functionLink, routeLink } from "./route.js";
import { sortedTable, table } from "./table.js";

/**
 * @param {ProfileData} data
 * @param {number} id
 * @param {"caller" | "callee"} shown the end of each edge that is not the function itself
 */
function neighbours(data, id, shown) {
    const { edges } = data;
    const own = edges[shown === "caller" ? "callee" : "caller"];
    const rows = [...own.keys()].filter((edge) => own[edge] === id).sort((a, b) => edges.work[b] - edges.work[a]);
    if (rows.length === 0) return [];
    const whole = wholeWork(data);
    const isSampled = data.unit === "ns";
    /** @type {(Column<number> | false)[]} */
    const columns = [
        !data.flow && {
            title: "Total",
            cell: (edge) => meter(edges.work[edge] / data.functions[id].total, formatPercent(edges.work[edge] / whole)),
        },
        isSampled &&
            rows.some((edge) => edges.wait[edge] > 0) && {
                title: "Waiting",
                cell: (edge) => formatDuration(edges.wait[edge]),
            },
        !isSampled && { title: "Calls", cell: (edge) => formatCount(edges.hits[edge]) },
        {
            title: shown === "caller" ? "Called by" : "Calls to",
            kind: "name",
            cell: (edge) => functionLink(data, edges[shown][edge]),
        },
    ];
    return [table(columns, rows)];
}

/**
 * Bars a factor of two wide.
 * @param {ProfileData} data
 * @param {number} id
 */
function latencyTable(data, id) {
    /** @type {Map<number, number>} */
    const bars = new Map();
    for (const bar of data.latencies.filter(({ function_id }) => function_id === id)) {
        const from = 2 ** Math.floor(Math.log2(Math.max(bar.from_ns, 1)));
        bars.set(from, (bars.get(from) ?? 0) + bar.calls);
    }
    const most = Math.max(...bars.values());
    /** @type {Column<[number, number]>[]} */
    const columns = [
        { title: "Latency from", cell: ([from]) => formatDuration(from) },
        { title: "Calls, estimated", kind: "name", cell: ([, calls]) => meter(calls / most, formatCount(calls)) },
    ];
    return bars.size > 0 && table(columns, [...bars]);
}

/**
 * @param {ProfileData} data
 * @param {number} id
 */
function functionPanel(data, id) {
    const row = data.functions[id];
    const facts = [
        row.self > 0 && `${formatAmount(row.self, data.unit)} in itself`,
        row.total > 0 && `${row.total_is_estimate ? "~" : ""}${formatAmount(row.total, data.unit)} with callees`,
        formatCalls(row) && `${row.exact ? "" : "~"}${formatAmount(row.calls, "calls")}`,
    ];
    const links = html(
        "p",
        { class: "links" },
        data.tree.back.length > 1 &&
            routeLink({ view: "flame", search: row.name, zoom: null }, {}, "In the flame graph"),
        data.sources.some(({ function_id }) => function_id === id) && routeLink({ view: "source" }, {}, "Source"),
        routeLink({ function: null }, {}, "Close"),
    );
    return [
        html("h2", { class: "code" }, row.name),
        note([row.module, formatSource(row.file, row.line)].filter(Boolean).join(" · ")),
        html("p", {}, facts.filter(Boolean).join(", ")),
        links,
        ...neighbours(data, id, "caller"),
        ...neighbours(data, id, "callee"),
        latencyTable(data, id),
        note(data.unit !== "ns" && !data.flow && "A recursive call's work counts at the outermost call."),
        note(data.folding),
        note(
            data.edges.omitted > 0 &&
                `The page leaves out the ${formatCount(data.edges.omitted)} lightest pairs of caller and callee.`,
        ),
    ];
}

/**
 * @param {ProfileData} data
 * @returns {View}
 */
export function functionsView(data) {
    const rows = functionRows(data);
    const columns = functionColumns(data);
    const controls = toolbar(searchControl("filter", "Filter by name or module"));
    const list = html("div", { class: "card" });
    const panel = html("aside", { class: "card panel" });
    const legend = rows.some((row) => row.total_is_estimate || (row.calls > 0 && !row.exact)) && "~ marks an estimate.";
    return {
        element: html("div", {}, controls.element, html("div", { class: "split" }, list, panel)),
        update(route) {
            controls.update(route);
            const matches = nameMatcher(route.get("filter") ?? "");
            const id = Number(route.get("function"));
            const shown = rows.filter(({ name, module }) => matches(name) || matches(module));
            refill(
                list,
                sortedTable(columns, shown, route, (row) => row.id === id),
                note(shown.length === 0 ? "No function matches." : legend),
            );
            panel.hidden = !id || !data.functions[id];
            refill(panel, ...(panel.hidden ? [] : functionPanel(data, id)));
        },
    };
}
