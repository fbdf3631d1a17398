// A lane for each thread, in which a range of time can be picked.
import { html, note, prepareCanvas, themeValue } from "./dom.js";
import { axisTicks, formatCount, formatDuration } from "./format.js";
import { navigate } from "./route.js";
import { rangeOf } from "./tree.js";

/** @import { Tree } from "./tree.js" */

const LANE_PIXELS = 20;
const MOST_LANES = 200;
const TICK_PIXELS = 90;
const LEAST_DRAG_PIXELS = 3;
const STATES = ["running", "runnable", "blocked"];

/** @typedef {{ thread: number, stretches: number[], runningNs: number }} Lane */

/**
 * The busiest first.
 * @param {ProfileData} data
 * @param {Tree} tree
 */
function findLanes({ threads, timeline }, tree) {
    /** @type {Lane[]} */
    const lanes = threads.map((_, thread) => ({ thread, stretches: [], runningNs: 0 }));
    timeline.node.forEach((node, i) => {
        lanes[tree.thread[node]].stretches.push(i);
        if (timeline.state[i] === 0) lanes[tree.thread[node]].runningNs += timeline.weight[i];
    });
    return lanes.sort((a, b) => b.runningNs - a.runningNs);
}

/**
 * For each state, the share that it has of each pixel's time.
 * @param {TimelineColumns} timeline
 * @param {Lane} lane
 * @param {number} width
 * @param {number} nsPerPixel
 */
function laneShares(timeline, lane, width, nsPerPixel) {
    const shares = STATES.map(() => new Float32Array(width));
    for (const i of lane.stretches) {
        const from = timeline.start[i] / nsPerPixel;
        const to = from + timeline.ns[i] / nsPerPixel;
        const density = timeline.weight[i] / timeline.ns[i];
        for (let x = Math.floor(from); x < Math.min(to, width); x++) {
            shares[timeline.state[i]][x] += density * (Math.min(to, x + 1) - Math.max(from, x));
        }
    }
    for (let x = 0; x < width; x++) {
        const whole = shares.reduce((sum, state) => sum + state[x], 0);
        for (const state of shares) state[x] /= Math.max(whole, 1);
    }
    return shares;
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {TimelineColumns} timeline
 * @param {Lane[]} lanes
 * @param {number} width
 * @param {number} endNs
 */
function drawLanes(canvas, timeline, lanes, width, endNs) {
    const context = prepareCanvas(canvas, width, lanes.length * LANE_PIXELS);
    const colours = STATES.map((state) => themeValue(`--${state}`));
    lanes.forEach((lane, row) => {
        const bottoms = new Float32Array(width).fill((row + 1) * LANE_PIXELS - 2);
        laneShares(timeline, lane, width, endNs / width).forEach((shares, state) => {
            context.fillStyle = colours[state];
            shares.forEach((share, x) => {
                const height = share * (LANE_PIXELS - 4);
                if (height > 0) context.fillRect(x, (bottoms[x] -= height), 1, height);
            });
        });
    });
}

/**
 * The marks of an axis that is so many pixels wide.
 * @param {number} endNs
 * @param {number} width
 */
export function timeTicks(endNs, width) {
    return axisTicks(endNs, width / TICK_PIXELS)
        .filter((ns) => ns < endNs * (1 - TICK_PIXELS / 2 / width))
        .map((ns) => html("span", { style: `left: ${(ns / endNs) * 100}%` }, ns ? formatDuration(ns) : "0"));
}

/**
 * The keyboard's way to pick a range.
 * @param {"from" | "to"} key
 * @param {number} endNs
 */
function secondsInput(key, endNs) {
    const placeholder = key === "from" ? "0" : (endNs / 1e9).toFixed(3);
    const input = html("input", { type: "number", name: key, min: 0, step: "any", placeholder });
    input.addEventListener("change", () => navigate({ [key]: input.value }));
    return input;
}

/**
 * @param {HTMLElement} track
 * @param {number} endNs
 * @param {(fromNs: number, toNs: number) => void} preview
 */
function pickByDragging(track, endNs, preview) {
    let startX = NaN;
    /** @param {PointerEvent} event */
    const dragged = (event) => {
        const { left, width } = track.getBoundingClientRect();
        return [startX, event.clientX]
            .map((x) => Math.min(Math.max((x - left) / width, 0), 1) * endNs)
            .sort((a, b) => a - b);
    };
    track.addEventListener("pointerdown", (event) => {
        startX = event.clientX;
        track.setPointerCapture(event.pointerId);
    });
    track.addEventListener("pointermove", (event) => {
        const [from, to] = dragged(event);
        if (track.hasPointerCapture(event.pointerId)) preview(from, to);
    });
    track.addEventListener("pointerup", (event) => {
        const [from, to] = dragged(event).map((ns) => Number((ns / 1e9).toPrecision(4)));
        navigate(Math.abs(event.clientX - startX) >= LEAST_DRAG_PIXELS ? { from, to } : { from: null, to: null });
    });
}

/**
 * @param {ProfileData} data
 * @param {Tree} tree
 * @returns {View}
 */
export function timelineView(data, tree) {
    const { timeline } = data;
    const lanes = findLanes(data, tree).slice(0, MOST_LANES);
    const endNs = timeline.start.reduce((end, start, i) => Math.max(end, start + timeline.ns[i]), 1);
    const percent = (/** @type {number} */ ns) => `${(Math.min(ns, endNs) / endNs) * 100}%`;
    const labels = lanes.map(({ thread }) => {
        const button = html("button", { type: "button", title: "Show only this thread" }, data.threads[thread].label);
        button.addEventListener("click", () =>
            navigate({ thread: button.ariaPressed === "true" ? null : thread, zoom: null }),
        );
        return button;
    });
    const canvas = html("canvas", { role: "img", "aria-label": "Each thread's state over time" });
    const picked = html("div", { class: "picked" });
    const track = html("div", { class: "track" }, canvas, picked);
    const axis = html("div", { class: "axis" });
    const inputs = [secondsInput("from", endNs), secondsInput("to", endNs)];
    /** @type {(fromNs: number, toNs: number) => void} */
    const showRange = (fromNs, toNs) => {
        picked.hidden = !(toNs > fromNs);
        picked.style.left = percent(fromNs);
        picked.style.width = percent(Math.min(toNs, endNs) - fromNs);
    };
    pickByDragging(track, endNs, showRange);

    const remarks = ["Drag to pick a range. A gap had no sample."];
    if (data.threads.length > lanes.length)
        remarks.push(`These are the busiest of ${formatCount(data.threads.length)} threads.`);
    if (timeline.stride > 1) remarks.push(`A range rests on one sample in ${timeline.stride}.`);
    const legend = html(
        "div",
        { class: "legend" },
        ...STATES.map((state) => html("span", { class: "key", style: `--key: var(--${state})` }, state)),
        note(remarks.join(" ")),
        html(
            "span",
            { class: "range" },
            html("label", {}, "From ", inputs[0]),
            html("label", {}, " to ", inputs[1]),
            " s",
        ),
    );
    let drawn = "";
    return {
        element: html(
            "div",
            { class: "timeline" },
            html("div", { class: "lanes" }, axis, html("div", { class: "labels" }, ...labels), track),
            legend,
        ),
        update(route) {
            const range = rangeOf(route);
            showRange(range?.from ?? 0, range?.to ?? 0);
            for (const input of inputs) input.value = route.get(input.name) ?? "";
            labels.forEach(
                (label, row) => (label.ariaPressed = String(route.get("thread") === String(lanes[row].thread))),
            );
            const width = Math.max(track.clientWidth, 1);
            const look = `${width} ${themeValue("--blocked")}`;
            if (look === drawn) return;
            drawn = look;
            drawLanes(canvas, timeline, lanes, width, endNs);
            axis.replaceChildren(...timeTicks(endNs, width));
        },
    };
}
