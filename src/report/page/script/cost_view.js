// What measuring cost the most burdened thread, over the run and against the budget.
import { card, html, note, refill, svg } from "./dom.js";
import { axisTicks, formatDuration, formatPercent } from "./format.js";

const CHART = { height: 340, left: 48, right: 16, top: 12, bottom: 28 };

/**
 * @param {ProfileData} data
 * @param {number} width
 */
function costChart({ costs, run }, width) {
    const endNs = costs[costs.length - 1].time_ns || 1;
    const highest = 1.1 * costs.reduce((most, { cost }) => Math.max(most, cost), run.budget ?? 0.001);
    const x = (/** @type {number} */ ns) => CHART.left + (ns / endNs) * (width - CHART.left - CHART.right);
    const y = (/** @type {number} */ cost) =>
        CHART.top + (1 - cost / highest) * (CHART.height - CHART.top - CHART.bottom);
    const chart = svg("svg", {
        class: "chart",
        width,
        height: CHART.height,
        role: "img",
        "aria-label": "The cost over time",
    });
    for (const cost of axisTicks(highest, 7)) {
        chart.append(svg("path", { class: "grid", d: `M${x(0)} ${y(cost)}H${x(endNs)}` }));
        chart.append(svg("text", { x: x(0) - 8, y: y(cost) + 4, "text-anchor": "end" }, formatPercent(cost)));
    }
    for (const ns of axisTicks(endNs, width / 100)) {
        chart.append(
            svg("text", { x: x(ns), y: CHART.height - 8, "text-anchor": "middle" }, ns ? formatDuration(ns) : "0"),
        );
    }
    let spentNs = 0;
    const means = costs.map(({ time_ns, cost }, i) => {
        spentNs += cost * (time_ns - (costs[i - 1]?.time_ns ?? 0));
        return `${x(time_ns)} ${y(spentNs / (time_ns || 1))}`;
    });
    const steps = costs.map(({ time_ns, cost }) => `V${y(cost)}H${x(time_ns)}`).join("");
    chart.append(svg("path", { class: "cost", d: `M${x(0)} ${y(0)}${steps}V${y(0)}Z` }));
    chart.append(svg("path", { class: "mean", d: `M${x(0)} ${y(costs[0].cost)}L${means.join(" ")}` }));
    if (run.budget) chart.append(svg("path", { class: "budget", d: `M${x(0)} ${y(run.budget)}H${x(endNs)}` }));
    return chart;
}

/**
 * @param {ProfileData} data
 * @returns {View}
 */
export function costView(data) {
    const holder = html("div", { class: "clip" });
    /** @type {(colour: string, text: string) => HTMLElement} */
    const key = (colour, text) => html("span", { class: "key", style: `--key: var(${colour})` }, text);
    const { budget } = data.run;
    const element = card(
        "What measuring cost",
        html("p", { class: "lead" }, data.cost),
        holder,
        html(
            "div",
            { class: "legend" },
            key("--running", "each stretch"),
            key("--ink", "the run so far"),
            budget ? key("--bad", `the budget of ${formatPercent(budget)}`) : null,
        ),
        note(
            Boolean(budget) &&
                "A short stretch may go above the line: over any time T, sonde takes at most budget × T + 25 ms.",
        ),
    );
    return { element, update: () => refill(holder, costChart(data, holder.clientWidth)) };
}
