// What the page opens on: the bottlenecks, or else the hottest functions; and all that was lost or skipped.
import { card, html, meter, note } from "./dom.js";
import { formatDuration, formatPercent, handyName } from "./format.js";
import { functionColumns, functionRows } from "./function_columns.js";
import { functionLink, routeLink } from "./route.js";
import { table } from "./table.js";

const HOTTEST_SHOWN = 12;
const SMALLEST_SHARE_NAMED = 0.005;

/** @param {NonNullable<ProfileData["division"]>} division */
function divisionBar(division) {
    const colour = (/** @type {string} */ kind) => `--key: var(--kind-${kind})`;
    const named = division.filter(({ share }) => share >= SMALLEST_SHARE_NAMED);
    return card(
        "Where the threads' time went",
        html(
            "div",
            { class: "division" },
            ...named.map(({ kind, share }) => html("span", { style: `${colour(kind)}; flex-grow: ${100 * share}` })),
        ),
        html(
            "div",
            { class: "legend" },
            ...named.map(({ kind, words, share }) =>
                html("span", { class: "key", style: colour(kind) }, `${formatPercent(share)} ${words}`),
            ),
        ),
    );
}

/**
 * @param {ProfileData} data
 * @param {Finding} finding
 */
function findingCard(data, finding) {
    const id = finding.function_id;
    const name = data.functions[id ?? 0]?.name;
    const isFunction = finding.subject === name;
    const [first, ...rest] = (finding.explanation ?? "").split("\n");
    const points = (finding.share_error ?? 0) * 100;
    const flame = { view: "flame", search: name, state: finding.kind === "cpu" ? null : "all", zoom: null };
    return html(
        "article",
        { class: "card finding", style: `--key: var(--kind-${finding.kind.replace(/\W/g, "")}, gray)` },
        html(
            "div",
            { class: "share" },
            formatPercent(finding.share),
            points > 0 && html("small", {}, `±${points.toFixed(points < 0.95 ? 1 : 0)}`),
        ),
        html(
            "div",
            {},
            html(
                "h2",
                {},
                html("span", { class: "badge" }, finding.label),
                html(
                    "span",
                    { class: "code", title: finding.subject },
                    isFunction ? handyName(finding.subject) : finding.subject,
                ),
            ),
            first && html("p", { class: "lead" }, first),
            html("ul", {}, ...rest.filter(Boolean).map((line) => html("li", {}, line))),
            name &&
                html(
                    "p",
                    { class: "links" },
                    routeLink(flame, {}, "In the flame graph"),
                    routeLink({ view: "functions", function: id }, {}, "Callers and callees"),
                    data.sources.some(({ function_id }) => function_id === id) &&
                        routeLink({ view: "source", function: id }, {}, "Source"),
                ),
        ),
    );
}

/** @param {ProfileData} data */
function hottestCard(data) {
    const rows = functionRows(data).filter((row) => row.self > 0 || row.calls > 0);
    rows.sort((a, b) => b.self - a.self || b.calls - a.calls);
    return rows.length > 0 && card("The hottest functions", table(functionColumns(data), rows.slice(0, HOTTEST_SHOWN)));
}

/** @param {ProfileData} data */
function waitsCard(data) {
    const waits = data.waits.filter(({ share }) => share >= SMALLEST_SHARE_NAMED);
    /** @type {Column<Wait>[]} */
    const columns = [
        { title: "Of all threads' time", cell: (wait) => meter(wait.share, formatPercent(wait.share), "cool") },
        { title: "Time", cell: (wait) => formatDuration(wait.weight_ns) },
        { title: "State", kind: "text", cell: (wait) => wait.state },
        { title: "Cause", kind: "text", cell: (wait) => wait.cause },
        { title: "Function", kind: "name", cell: (wait) => functionLink(data, wait.function_id) },
        { title: "Object", kind: "text", cell: (wait) => wait.object },
    ];
    return waits.length > 0 && card("Waits, idle ones too", table(columns, waits));
}

/**
 * @param {ProfileData} data
 * @returns {View}
 */
export function findingsView(data) {
    const about = [data.losses, data.folding, data.cost].filter(Boolean).join("\n");
    const element = html(
        "div",
        { class: "stack" },
        data.division && data.division.length > 0 && divisionBar(data.division),
        ...data.findings.map((finding) => findingCard(data, finding)),
        data.remarks &&
            html(
                "p",
                { class: data.findings.length > 0 ? "note" : "card lead" },
                data.remarks.trim().replace(/\n+/g, "\n"),
            ),
        hottestCard(data),
        waitsCard(data),
        card("The run", html("p", { class: "code command" }, data.run.command), note(about)),
    );
    return { element, update() {} };
}
