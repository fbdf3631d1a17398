// The source lines of the hottest functions, each with its weight.
import { html, meter, note, refill } from "./dom.js";
import { formatPercent, formatWeight } from "./format.js";
import { wholeWork } from "./function_columns.js";
import { functionLink, routeLink } from "./route.js";
import { table } from "./table.js";

/** @param {SourceLine} line */
function lineWeight(line) {
    return line.instructions ?? line.self_ns ?? 0;
}

/**
 * @param {Source["files"][number]} file
 * @param {number} self the function's own weight
 * @param {number} hottest its hottest line's
 * @param {Unit} unit
 */
function fileListing(file, self, hottest, unit) {
    const body = html("tbody");
    const lines = file.lines.filter((line) => file.found || lineWeight(line) > 0);
    lines.forEach((line, i) => {
        const weight = lineWeight(line);
        const classes = [
            file.found && i > 0 && line.line > lines[i - 1].line + 1 && "after-gap",
            weight === hottest && "hottest",
        ];
        body.append(
            html(
                "tr",
                { class: classes.filter(Boolean).join(" "), style: `--heat: ${Math.sqrt(weight / hottest)}` },
                html("td", { class: "number" }, weight > 0 && formatPercent(weight / self)),
                html("td", { class: "number" }, weight > 0 && formatWeight(weight, unit)),
                html("td", { class: "number line" }, String(line.line)),
                html("td", { class: "code" }, line.text),
            ),
        );
    });
    return [
        html("h3", { class: "code" }, file.file),
        note(!file.found && "Its text is not in this page."),
        html("div", { class: "table listing", tabindex: 0 }, html("table", {}, body)),
    ];
}

/**
 * @param {ProfileData} data
 * @returns {View}
 */
export function sourceView(data) {
    const whole = wholeWork(data);
    const shareOf = (/** @type {Source} */ source) => data.functions[source.function_id].self / whole;
    const nameOf = (/** @type {Source} */ source) => data.functions[source.function_id].name;
    /** @type {Column<Source>[]} */
    const columns = [
        { title: "Self", cell: (source) => meter(shareOf(source), formatPercent(shareOf(source))) },
        {
            title: "Function",
            kind: "name",
            cell: (source) => routeLink({ function: source.function_id }, { class: "code" }, nameOf(source)),
        },
    ];
    const first = data.sources.find(({ files }) => files.some(({ found }) => found)) ?? data.sources[0];
    const list = html("aside", { class: "card chooser" });
    const listing = html("div", { class: "card" });
    /** @type {Source | undefined} */
    let shown;
    return {
        element: html("div", { class: "split" }, list, listing),
        update(route) {
            const source =
                data.sources.find(({ function_id }) => function_id === Number(route.get("function"))) ?? first;
            if (source === shown) return;
            shown = source;
            const { self } = data.functions[source.function_id];
            const hottest = source.files
                .flatMap(({ lines }) => lines)
                .reduce((most, line) => Math.max(most, lineWeight(line)), 1);
            refill(list, table(columns, data.sources, { isChosen: (one) => one === source }));
            refill(
                listing,
                html("h2", {}, functionLink(data, source.function_id)),
                note(
                    "A line's share is of the function's own weight. The text is that of the file when the page was made.",
                ),
                ...source.files.flatMap((file) => fileListing(file, self, hottest, data.unit)),
            );
        },
    };
}
