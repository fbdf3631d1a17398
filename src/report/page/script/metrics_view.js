// The dynamic metrics of a counted run, for all its code or for its own.
import { choiceControl, toolbar } from "./controls.js";
import { card, html, meter, note, refill } from "./dom.js";
import { formatAmount, formatCount, formatPercent, formatSource } from "./format.js";
import { functionLink } from "./route.js";
import { table } from "./table.js";

/** @returns {Column<{ share: number | null }>} */
function shareColumn() {
    return { title: "Share", cell: ({ share }) => meter(share ?? 0, formatPercent(share ?? 0)) };
}

/**
 * @template {string} Field
 * @param {string} title
 * @param {Field} field
 * @returns {Column<Record<Field, number>>}
 */
function countColumn(title, field) {
    return { title, cell: (row) => formatCount(row[field]) };
}

/**
 * @param {ProfileData} data
 * @returns {Column<Site>[]}
 */
function siteColumns(data) {
    return [
        { title: "Function", kind: "name", cell: (site) => functionLink(data, site.function_id) },
        {
            title: "At",
            kind: "text",
            cell: (site) => formatSource(site.file, site.line) || (site.offset !== undefined && `+${site.offset}`),
        },
    ];
}

/** @param {Metrics} metrics */
function keyFigures({ instructions, calls, mix, blocks, depth, hotness }) {
    /** @type {(value: string, words: string) => HTMLElement} */
    const figure = (value, words) => html("div", { class: "card figure" }, html("b", {}, value), words);
    return html(
        "div",
        { class: "figures" },
        figure(
            formatCount(hotness[1].functions),
            `of ${formatCount(hotness[3].functions)} functions do 90% of the work`,
        ),
        figure(formatCount(instructions / Math.max(calls, 1)), "is the mean length of a call"),
        figure((blocks.mean_length ?? 0).toFixed(1), "is the mean length of a block"),
        figure(
            `${formatPercent(mix.memory_reads / instructions)} / ${formatPercent(mix.memory_writes / instructions)}`,
            "read and write memory",
        ),
        figure((depth.mean ?? 0).toFixed(1), `is the mean stack depth, and ${depth.max} the greatest`),
    );
}

/**
 * @param {ProfileData} data
 * @param {Metrics} metrics
 */
function shapeCards({ unit }, { mix, hotness, blocks }) {
    const work = countColumn(unit, "instructions");
    return [
        card(
            "Mix",
            table(
                [shareColumn(), work, { title: "Category", kind: "name", cell: (row) => row.category }],
                mix.categories,
            ),
        ),
        card(
            "The commonest",
            table(
                [shareColumn(), work, { title: "Mnemonic", kind: "name", cell: (row) => row.mnemonic }],
                mix.mnemonics,
            ),
        ),
        html(
            "div",
            { class: "stack" },
            card(
                "The least code that makes a share of the work",
                table(
                    [shareColumn(), countColumn("Functions", "functions"), countColumn("Blocks", "blocks"), work],
                    hotness,
                ),
            ),
            card(
                "Block lengths",
                table(
                    [
                        shareColumn(),
                        countColumn("Runs", "count"),
                        {
                            title: "Length",
                            kind: "name",
                            cell: ({ from, to }) => (from < to ? `${from}–${to}` : String(to)),
                        },
                    ],
                    blocks.lengths,
                ),
            ),
        ),
    ];
}

/**
 * @param {ProfileData} data
 * @param {Metrics} metrics
 */
function callCards(data, { dispatch, recursion }) {
    const calls = countColumn("Calls", "calls");
    const most = dispatch.by_targets.length;
    return [
        card(
            "Indirect and virtual calls",
            table(
                [
                    shareColumn(),
                    calls,
                    countColumn("Sites", "sites"),
                    {
                        title: "Targets",
                        kind: "name",
                        cell: ({ targets }) => `${targets}${targets === most ? " or more" : ""}`,
                    },
                ],
                dispatch.by_targets,
            ),
            dispatch.top.length > 0 &&
                table(
                    [
                        calls,
                        countColumn("Targets", "targets"),
                        ...siteColumns(data),
                        {
                            title: "Most often",
                            kind: "name",
                            cell: (site) => functionLink(data, site.callees[0].function_id),
                        },
                    ],
                    dispatch.top,
                ),
        ),
        card(
            "Recursion",
            note(`${formatAmount(recursion.calls, "calls")}, ${formatPercent(recursion.share ?? 0)} of all.`),
            recursion.top.length > 0 && table([calls, ...siteColumns(data)], recursion.top),
        ),
    ];
}

/**
 * @param {ProfileData} data
 * @param {string} title
 * @param {SiteTally} tally
 */
function sitesCard(data, title, { count, sites, top }) {
    return card(
        title,
        note(`${formatCount(count)} in all. Sites: ${formatCount(sites)}.`),
        top.length > 0 &&
            table(
                [
                    shareColumn(),
                    countColumn("Count", "count"),
                    { title: "What", kind: "text", cell: (site) => site.what },
                    ...siteColumns(data),
                ],
                top,
            ),
    );
}

/**
 * @param {ProfileData} data
 * @param {NonNullable<ProfileData["metrics"]>} scopes
 * @returns {View}
 */
export function metricsView(data, scopes) {
    const controls = toolbar(
        scopes.own.instructions > 0 &&
            choiceControl("scope", "Scope", [
                ["", "All code"],
                ["own", "Without libraries"],
            ]),
    );
    const body = html("div", { class: "stack" });
    return {
        element: html("div", {}, controls.element, body),
        update(route) {
            controls.update(route);
            const metrics = route.get("scope") === "own" && scopes.own.instructions > 0 ? scopes.own : scopes.all;
            const modules = metrics.modules.slice(0, 6).map(({ module }) => module || "no module");
            refill(
                body,
                note(
                    `${formatCount(metrics.instructions)} ${data.unit} in ${modules.join(", ")}${metrics.modules.length > modules.length ? " and more" : ""}.`,
                ),
                note(
                    metrics.past_limit_share > 0 &&
                        `${formatPercent(metrics.past_limit_share)} of the work came past the limit on contexts, so depth, recursion and calls of allocators are partial.`,
                ),
                keyFigures(metrics),
                html("div", { class: "cards" }, ...shapeCards(data, metrics)),
                ...callCards(data, metrics),
                sitesCard(data, "Allocations", metrics.allocation),
                metrics.boxing && sitesCard(data, "Boxing", metrics.boxing),
            );
        },
    };
}
