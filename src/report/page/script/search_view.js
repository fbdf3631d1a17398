// The search's history as a graph: a row for each experiment, joined to those that it refines, beside its time.
import { choiceControl, toolbar } from "./controls.js";
import { html, note, refill, svg } from "./dom.js";
import { formatDuration, formatPercent } from "./format.js";
import { functionLink } from "./route.js";

const EXPERIMENT_PIXELS = 26;
const FORK_PIXELS = 16;
const DEEPEST_FORK = 14;

/**
 * With those on the way to them.
 * @param {Experiment[]} experiments in depth-first order
 */
function trueExperiments(experiments) {
    const wanted = new Set();
    for (const { id, parent, verdict } of [...experiments].reverse()) {
        if (verdict === "true" || parent === null || wanted.has(id)) wanted.add(id).add(parent);
    }
    return experiments.filter(({ id }) => wanted.has(id));
}

/**
 * An only child stands straight under its parent, so a long chain costs no width.
 * @param {Experiment[]} experiments
 */
function placeExperiments(experiments) {
    /** @type {Map<number | null, number>} */
    const children = new Map();
    for (const { parent } of experiments) children.set(parent, (children.get(parent) ?? 0) + 1);
    /** @type {Map<number | null, { x: number, y: number }>} */
    const places = new Map();
    experiments.forEach(({ id, parent }, row) => {
        const above = places.get(parent);
        const x = above ? above.x + (children.get(parent) === 1 ? 0 : FORK_PIXELS) : 1.5 * FORK_PIXELS;
        places.set(id, { x: Math.min(x, DEEPEST_FORK * FORK_PIXELS), y: (row + 0.5) * EXPERIMENT_PIXELS });
    });
    return places;
}

/**
 * @param {Experiment[]} experiments
 * @param {ReturnType<typeof placeExperiments>} places
 */
function historyGraph(experiments, places) {
    const graph = svg("svg", {
        width: (DEEPEST_FORK + 1) * FORK_PIXELS,
        height: experiments.length * EXPERIMENT_PIXELS,
        "aria-hidden": "true",
    });
    for (const { id, parent, parents, verdict } of experiments) {
        const to = places.get(id) ?? { x: 0, y: 0 };
        for (const other of new Set([parent, ...parents])) {
            const from = places.get(other);
            if (!from) continue;
            const bow = Math.min(from.x, to.x) - 1.6 * FORK_PIXELS;
            const way = other === parent ? `V${to.y}H${to.x}` : `C${bow} ${from.y} ${bow} ${to.y} ${to.x} ${to.y}`;
            graph.prepend(
                svg("path", { class: other === parent ? "edge" : "edge also", d: `M${from.x} ${from.y}${way}` }),
            );
        }
        graph.append(svg("circle", { "data-verdict": verdict, cx: to.x, cy: to.y, r: 4.5 }));
    }
    return graph;
}

/**
 * @param {ProfileData} data
 * @param {Experiment} experiment
 * @param {number} x
 */
function experimentRow(data, experiment, x) {
    const { hypothesis, focus, object, loop, process, thread, verdict, share, started_ns, ended_ns } = experiment;
    const narrowed = [object, loop && `loop at ${loop}`, process && `process ${process}`, thread && `thread ${thread}`];
    const wallNs = data.run.wall_ns || 1;
    const [from, to] = [started_ns ?? 0, ended_ns ?? wallNs];
    const span = html("i", { style: `left: ${(100 * from) / wallNs}%; width: ${(100 * (to - from)) / wallNs}%` });
    return html(
        "li",
        { "data-verdict": verdict },
        html(
            "span",
            { class: "focus", style: `padding-left: ${x + 12}px` },
            html("b", {}, hypothesis),
            functionLink(data, experiment.function_id) ?? focus,
            ` ${narrowed.filter(Boolean).join(", ")}`,
        ),
        html("span", { class: "number" }, share !== null && formatPercent(share)),
        html("span", { class: "verdict" }, verdict),
        html(
            "span",
            { class: "span", title: `${formatDuration(from)} to ${formatDuration(to)}` },
            started_ns !== null && span,
        ),
    );
}

/**
 * @param {ProfileData} data
 * @returns {View}
 */
export function searchView(data) {
    const controls = toolbar(
        choiceControl("experiments", "Experiments", [
            ["", "True ones"],
            ["all", `All ${data.experiments.length}`],
        ]),
    );
    const history = html("div", { class: "history" });
    const legend =
        "Each experiment tests a hypothesis at a focus, and a true one is refined. A dashed edge leads from a further parent. A bar shows when in the run it was under test.";
    return {
        element: html("div", {}, controls.element, html("div", { class: "card" }, note(legend), history)),
        update(route) {
            controls.update(route);
            const shown = route.get("experiments") === "all" ? data.experiments : trueExperiments(data.experiments);
            const places = placeExperiments(shown);
            const list = html("ol");
            for (const experiment of shown)
                list.append(experimentRow(data, experiment, places.get(experiment.id)?.x ?? 0));
            refill(history, historyGraph(shown, places), list);
        },
    };
}
