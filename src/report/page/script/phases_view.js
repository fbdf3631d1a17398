// The phases along time, stacked where they overlap; a table in which to choose one; and its hottest functions.
import { html, meter, note, prepareCanvas, refill, themeValue } from "./dom.js";
import { formatCount, formatPercent, handyName } from "./format.js";
import { functionLink, navigate, routeLink } from "./route.js";
import { table } from "./table.js";
import { timeTicks } from "./timeline.js";
import { chosenWeights, phaseOf } from "./tree.js";

/** @import { Tree } from "./tree.js" */

const BAND_PIXELS = 84;
const MARK_PIXELS = 7;
const FADED = 0.22;
const GOLDEN_ANGLE = 137.5;
const MOST_PHASE_FUNCTIONS = 50;

/** @typedef {{ id: number, self: number, total: number }} PhaseFunction */

/**
 * Neighbours in rank get hues that lie far apart.
 * @param {number} phase
 */
function phaseColour(phase) {
    return `oklch(${[0.62, 0.72, 0.66][phase % 3]} 0.14 ${(55 + (phase - 1) * GOLDEN_ANGLE) % 360})`;
}

/**
 * For each pixel, the CPUs that each phase kept busy.
 * @param {IntervalColumns} intervals
 * @param {number} width
 * @param {number} endNs
 */
function phaseColumns({ start, ns, phase, cpu }, width, endNs) {
    const columns = Array.from({ length: width }, () => /** @type {Map<number, number>} */ (new Map()));
    for (let i = 0; i < ns.length; i++) {
        const [from, to] = [start[i], start[i] + ns[i]].map((time) => (time / endNs) * width);
        for (let x = Math.floor(from); x < Math.min(to, width); x++) {
            const busy = (cpu[i] / ns[i]) * (Math.min(to, x + 1) - Math.max(from, x));
            columns[x].set(phase[i], (columns[x].get(phase[i]) ?? 0) + busy);
        }
    }
    return columns.map((column) => [...column].sort(([a], [b]) => a - b));
}

class PhaseChart {
    /** @param {IntervalColumns} intervals */
    constructor(intervals) {
        this.intervals = intervals;
        this.endNs = intervals.start.reduce((end, start, i) => Math.max(end, start + intervals.ns[i]), 1);
        this.canvas = html("canvas", { role: "img", "aria-label": "Each phase's CPU time over time" });
        this.axis = html("div", { class: "axis" });
        this.element = html("div", { class: "phase-chart" }, this.axis, this.canvas);
        /** @type {[phase: number, cpus: number][][]} */
        this.columns = [];
        this.mostCpus = 0;
    }

    /** @param {number | undefined} chosen */
    draw(chosen) {
        const width = Math.max(this.element.clientWidth, 1);
        if (width !== this.columns.length) this.columns = phaseColumns(this.intervals, width, this.endNs);
        this.mostCpus = Math.max(...this.columns.map((column) => column.reduce((sum, [, cpus]) => sum + cpus, 0)));
        this.axis.replaceChildren(...timeTicks(this.endNs, width));
        const context = prepareCanvas(this.canvas, width, BAND_PIXELS + MARK_PIXELS);
        const opacity = (/** @type {number} */ phase) => (chosen && phase !== chosen ? FADED : 1);
        this.columns.forEach((column, x) => {
            let bottom = BAND_PIXELS;
            for (const [phase, cpus] of column) {
                const height = (cpus / this.mostCpus) * BAND_PIXELS;
                context.fillStyle = phaseColour(phase);
                context.globalAlpha = opacity(phase);
                context.fillRect(x, (bottom -= height), 1, height);
            }
        });
        context.fillStyle = themeValue("--ink");
        const { start, ns, phase, profiled } = this.intervals;
        profiled.forEach((count, i) => {
            context.globalAlpha = opacity(phase[i]);
            const x = Math.round(((start[i] + ns[i] / 2) / this.endNs) * width);
            if (count > 0) context.fillRect(x - 1, BAND_PIXELS + 2, 2, MARK_PIXELS - 2);
        });
    }

    /**
     * Above the stack, that is its top one.
     * @param {MouseEvent} event
     */
    phaseAt({ offsetX, offsetY }) {
        const column = this.columns[Math.floor(offsetX)] ?? [];
        let cpus = (1 - offsetY / BAND_PIXELS) * this.mostCpus;
        return (column.find(([, own]) => (cpus -= own) <= 0) ?? column.at(-1))?.[0];
    }
}

/**
 * @param {number | undefined} phase
 * @param {number | undefined} chosen
 */
function togglePhase(phase, chosen) {
    return { phase: phase === chosen ? null : (phase ?? null), zoom: null };
}

/**
 * @param {ProfileData} data
 * @param {number | undefined} chosen
 */
function phaseTable(data, chosen) {
    /** @param {Phase} row */
    const link = ({ phase, label }) =>
        routeLink(
            togglePhase(phase, chosen),
            { class: "code key", style: `--key: ${phaseColour(phase)}`, title: label ?? "", "data-focus": `${phase}` },
            `${phase} ${handyName(label ?? "")}`,
        );
    /** @type {Column<Phase>[]} */
    const columns = [
        { title: "Share", cell: ({ share }) => meter(share, formatPercent(share)) },
        { title: "Intervals", kind: "number minor", cell: (row) => formatCount(row.intervals) },
        { title: "Profiled", kind: "number minor", cell: (row) => formatCount(row.intervals_profiled) },
        { title: "Phase", kind: "name", cell: link },
    ];
    return table(columns, data.phases, { isChosen: ({ phase }) => phase === chosen });
}

/**
 * The hottest first. A recursive function counts once in a total.
 * @param {Tree} tree
 * @param {Float64Array} weights
 */
function functionsUnder(tree, weights) {
    /** @type {Map<number, PhaseFunction & { counted: number }>} */
    const rows = new Map();
    weights.forEach((weight, leaf) => {
        for (let node = leaf; node && weight; node = tree.parent[node]) {
            const id = tree.function[node];
            const row = rows.get(id) ?? { id, self: 0, total: 0, counted: 0 };
            if (node === leaf) row.self += weight;
            if (row.counted !== leaf) row.total += weight;
            rows.set(id, Object.assign(row, { counted: leaf }));
        }
    });
    return [...rows.values()].sort((a, b) => b.self - a.self || b.total - a.total);
}

/**
 * @param {ProfileData} data
 * @param {Tree} tree
 * @param {Route} route
 */
function phaseFunctionTable(data, tree, route) {
    const rows = functionsUnder(tree, chosenWeights(data, tree, route));
    const whole = rows.reduce((sum, { self }) => sum + self, 0);
    const phase = phaseOf(data, route)?.phase;
    /** @type {Column<PhaseFunction>[]} */
    const columns = [
        { title: "Self", cell: ({ self }) => meter(self / whole, formatPercent(self / whole)) },
        { title: "Total", cell: ({ total }) => meter(total / whole, formatPercent(total / whole), "quiet") },
        {
            title: phase ? `Functions of phase ${phase}` : "Functions of all phases",
            kind: "name",
            cell: ({ id }) => functionLink(data, id),
        },
    ];
    return table(columns, rows.slice(0, MOST_PHASE_FUNCTIONS));
}

/**
 * @param {ProfileData} data
 * @param {Tree} tree
 * @returns {View}
 */
export function phasesView(data, tree) {
    const chart = new PhaseChart(data.intervals);
    const [phases, functions] = ["phase-list", "phase-functions"].map((name) => html("div", { class: name }));
    const remark = html("div");
    /** @type {number | undefined} */
    let chosen;
    chart.canvas.addEventListener("click", (event) => navigate(togglePhase(chart.phaseAt(event), chosen)));
    chart.canvas.addEventListener("pointermove", (event) => {
        const row = data.phases[(chart.phaseAt(event) ?? 0) - 1];
        chart.canvas.title = row ? `${row.phase} ${row.label}` : "";
    });
    const tables = html("div", { class: "phase-tables" }, phases, functions);
    return {
        element: html("div", { class: "timeline" }, chart.element, remark, tables),
        update(route) {
            chosen = phaseOf(data, route)?.phase;
            chart.draw(chosen);
            const height = `The full height is ${Number(chart.mostCpus.toPrecision(2))} CPUs.`.replace(
                " 1 CPUs",
                " 1 CPU",
            );
            refill(
                remark,
                note(`${height} The profile is rebuilt from the marked intervals. Click to choose a phase.`),
            );
            const { scrollTop } = phases;
            refill(phases, phaseTable(data, chosen));
            phases.scrollTop = scrollTop;
            refill(functions, phaseFunctionTable(data, tree, route));
        },
    };
}
