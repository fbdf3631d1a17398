// All that is known of one loop: its verdict, its grain, its variables and the dependences that it carries.
import { html, note, svg } from "./dom.js";
import { formatCount, formatSource, shortName } from "./format.js";
import { directiveLine, grainFacts, omittedNote, placeName, verdictBadge } from "./grain.js";
import { table } from "./table.js";

const DEPENDENCES_DRAWN = 8;
const END = { width: 190, height: 26, pitch: 44 };
const ARC_PIXELS = 22;

/** @param {Dependence} one */
function dependenceEnds(one) {
    return [
        formatSource(one.from_file, one.from_line) || shortName(one.from_function ?? "?"),
        formatSource(one.to_file, one.to_line) || shortName(one.to_function ?? "?"),
    ];
}

/**
 * The ends stand in a column, and each dependence is a numbered arc beside it.
 * @param {Dependence[]} dependences
 */
function dependenceGraph(dependences) {
    const pairs = dependences.map(dependenceEnds);
    const ends = [...new Set(pairs.flat())].sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
    const middle = (/** @type {string} */ end) => (ends.indexOf(end) + 0.5) * END.pitch;
    const graph = svg("svg", {
        class: "chart",
        width: END.width + (pairs.length + 2) * ARC_PIXELS,
        height: ends.length * END.pitch,
        role: "img",
        "aria-label": "Dependences",
    });
    for (const end of ends) {
        graph.append(
            svg("rect", {
                class: "end",
                x: 1,
                y: middle(end) - END.height / 2,
                width: END.width - 1,
                height: END.height,
                rx: 5,
            }),
        );
        graph.append(
            svg("text", { class: "code", x: 9, y: middle(end) + 4 }, end.length > 24 ? `…${end.slice(-23)}` : end),
        );
    }
    pairs.forEach(([from, to], i) => {
        const [fromY, toY, reach] = [middle(from) + 7, middle(to) - 7, END.width + (i + 1) * ARC_PIXELS];
        graph.append(
            svg("path", {
                class: dependences[i].blocking ? "edge blocking" : "edge",
                d: `M${END.width} ${fromY}H${reach}V${toY}H${END.width}m7 -4l-7 4l7 4`,
            }),
        );
        graph.append(svg("text", { x: reach + 3, y: (fromY + toY) / 2 + 4 }, String(i + 1)));
    });
    return graph;
}

/** @param {Dependence[]} dependences */
function dependenceTable(dependences) {
    /** @type {(one: Dependence, count: number) => string} */
    const marked = (one, count) => (one.exact ? "" : "~") + formatCount(count);
    /** @type {Column<Dependence>[]} */
    const columns = [
        { title: "", cell: (one) => String(dependences.indexOf(one) + 1) },
        {
            title: "Kind",
            kind: "text",
            cell: (one) => html("span", { class: one.blocking > 0 && "blocking" }, one.kind),
        },
        {
            title: "Variable",
            kind: "name",
            cell: (one) =>
                html(
                    "span",
                    {
                        class: "code",
                        title: `${one.variable}: ${dependenceEnds(one).join(" → ")}, through ${one.through}`,
                    },
                    one.variable,
                ),
        },
        { title: "Distance", cell: (one) => one.distance !== null && marked(one, one.distance) },
        { title: "Count", cell: (one) => marked(one, one.count) },
    ];
    return table(columns, dependences);
}

/** @param {NestedLoop} loop */
function dependenceSection({ dependences, dependences_omitted }) {
    if (dependences.length === 0)
        return [note("It carried no dependence in this run, but for any of private and induction variables.")];
    return [
        html("h3", {}, "Dependences between its iterations"),
        html("div", { class: "table" }, dependenceGraph(dependences.slice(0, DEPENDENCES_DRAWN))),
        dependenceTable(dependences),
        omittedNote(dependences_omitted),
        note(
            "Red ones block the loop. RAW is a read after a write, WAR a write after a read, and WAW a write after a write. " +
                "A distance is the least seen, in iterations of the compiled loop.",
        ),
    ];
}

/** @param {NestedLoop["variables"]} variables */
function variableSection(variables) {
    /** @type {Column<NestedLoop["variables"][number]>[]} */
    const columns = [
        { title: "Role", kind: "text", cell: ({ role, operation }) => role + (operation ? ` (${operation})` : "") },
        { title: "Variable", kind: "name", cell: ({ variable }) => html("span", { class: "code" }, variable) },
    ];
    return variables.length > 0 && table(columns, variables);
}

/** @param {NestedLoop} loop */
export function loopPanel(loop) {
    return [
        html(
            "h2",
            {},
            verdictBadge(loop.verdict),
            ` Loop ${loop.id}, `,
            html("span", { class: "code" }, placeName(loop)),
        ),
        directiveLine(loop),
        html("p", { class: "lead" }, loop.reason),
        note(grainFacts(loop)),
        variableSection(loop.variables),
        ...dependenceSection(loop),
    ];
}
