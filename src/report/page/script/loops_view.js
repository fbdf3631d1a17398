// The loop nest with its verdicts, and the dependences that one loop carries.
import { html, meter, note, refill, svg } from "./dom.js";
import { formatCount, formatPercent, formatSource, shortName } from "./format.js";
import { routeLink } from "./route.js";
import { table } from "./table.js";

const DEPENDENCES_DRAWN = 12;
const END = { width: 190, height: 26, pitch: 44 };
const ARC_PIXELS = 22;

/**
 * Each loop after its parent, with its depth. A list of children is taken once, so a cycle ends.
 * @param {Loop[]} loops
 */
function nestLoops(loops) {
    /** @type {Map<number | null, Loop[]>} */
    const children = new Map();
    for (const loop of loops) children.get(loop.parent)?.push(loop) ?? children.set(loop.parent, [loop]);
    /** @type {(parent: number | null, depth: number) => (Loop & { depth: number })[]} */
    const under = (parent, depth) => {
        const own = children.get(parent) ?? [];
        children.delete(parent);
        return own.flatMap((loop) => [{ ...loop, depth }, ...under(loop.id, depth + 1)]);
    };
    return under(null, 0);
}

/**
 * @param {string | null} name
 * @param {number | null} line
 */
function endName(name, line) {
    return shortName(name ?? "?") + (line ? `:${line}` : "");
}

/**
 * The ends stand in a column, and each dependence is a numbered arc beside it.
 * @param {Dependence[]} dependences
 */
function dependenceGraph(dependences) {
    const pairs = dependences.map((one) => [
        endName(one.from_function, one.from_line),
        endName(one.to_function, one.to_line),
    ]);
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
            svg("path", { class: "edge", d: `M${END.width} ${fromY}H${reach}V${toY}H${END.width}m7 -4l-7 4l7 4` }),
        );
        graph.append(svg("text", { x: reach + 3, y: (fromY + toY) / 2 + 4 }, String(i + 1)));
    });
    return graph;
}

/**
 * @param {ProfileData} data
 * @param {Loop} loop
 */
function loopPanel(data, loop) {
    const dependences = data.dependences.filter((one) => one.loop === loop.id);
    /** @type {Column<Dependence>[]} */
    const columns = [
        { title: "", cell: (one) => String(dependences.indexOf(one) + 1) },
        { title: "Kind", kind: "text", cell: (one) => one.kind },
        { title: "Variable", kind: "name", cell: (one) => one.variable },
        { title: "Distance", cell: (one) => one.distance !== null && formatCount(one.distance) },
        { title: "Count", cell: (one) => one.count !== null && formatCount(one.count) },
    ];
    return [
        html("h2", { class: "code" }, `${loop.function ?? "?"} ${formatSource(loop.file, loop.line)}`),
        html("p", { class: "lead" }, loop.reason),
        dependences.length > 0 &&
            html("div", { class: "table" }, dependenceGraph(dependences.slice(0, DEPENDENCES_DRAWN))),
        dependences.length > 0 ? table(columns, dependences) : note("It carried no dependence in this run."),
    ];
}

/**
 * @param {ProfileData} data
 * @returns {View}
 */
export function loopsView(data) {
    const loops = nestLoops(data.loops);
    /** @type {Column<Loop & { depth: number }>[]} */
    const columns = [
        { title: "Share", cell: (loop) => meter(loop.share ?? 0, formatPercent(loop.share ?? 0)) },
        { title: "Iterations", cell: (loop) => formatCount(loop.iterations ?? 0) },
        {
            title: "Verdict",
            kind: "text",
            cell: (loop) => html("span", { class: "badge", "data-verdict": loop.verdict }, loop.verdict),
        },
        {
            title: "Loop",
            kind: "name",
            cell: (loop) =>
                routeLink(
                    { loop: loop.id },
                    { class: "code", style: `margin-left: ${loop.depth}em` },
                    `${loop.function ?? "?"} ${formatSource(loop.file, loop.line)}`,
                ),
        },
    ];
    const list = html("div", { class: "card" });
    const panel = html("aside", { class: "card panel" });
    return {
        element: html("div", { class: "split" }, list, panel),
        update(route) {
            const chosen = data.loops.find(({ id }) => id === Number(route.get("loop"))) ?? data.loops[0];
            refill(
                list,
                table(columns, loops, { isChosen: ({ id }) => id === chosen.id }),
                note("A verdict describes this run alone."),
            );
            refill(panel, ...loopPanel(data, chosen));
        },
    };
}
