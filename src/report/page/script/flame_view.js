// The flame graph with its controls, for a profile or a diff.
import { choiceControl, menuControl, nameMatcher, searchControl, toolbar } from "./controls.js";
import { html, note, refill } from "./dom.js";
import { FlameCanvas } from "./flame_canvas.js";
import { frameColours, rankModules } from "./flame_colours.js";
import {
    formatAmount,
    formatDuration,
    formatPercent,
    formatSigned,
    formatWeight,
    shortName,
    sourceName,
} from "./format.js";
import { Frames, pathTo } from "./frames.js";
import { functionLink, navigate, routeLink } from "./route.js";
import { chosenWeights, phaseOf, rangeOf, Tree } from "./tree.js";

/** @import { Box, Frame } from "./frames.js" */

/** The keys of the route that decide which frames there are. */
const SHAPING_KEYS = ["invert", "state", "thread", "from", "to", "side", "phase"];

/** @param {PageData} data */
function flameToolbar(data) {
    const isDiff = "diff" in data;
    /** @type {[string, string][]} */
    const threads = data.threads.map(({ label }, index) => [String(index), label]);
    const reshapes = { zoom: null };
    return toolbar(
        choiceControl(
            "invert",
            "Direction",
            [
                ["", "Top down"],
                ["1", "Bottom up"],
            ],
            reshapes,
        ),
        isDiff &&
            choiceControl("side", "Widths", [
                ["", "New widths"],
                ["old", "Old widths"],
            ]),
        !isDiff &&
            data.tree.wait.some(Boolean) &&
            choiceControl("state", "State", [
                ["", "Running"],
                ["waiting", "Waiting"],
                ["all", "Both"],
            ]),
        threads.length > 1 &&
            menuControl(
                "thread",
                "Threads",
                [["", "All threads together"], ["each", "Each thread apart"], ...threads],
                reshapes,
            ),
        searchControl("search", "Search"),
    );
}

/**
 * @param {PageData} data
 * @param {Tree} tree
 * @param {Route} route
 */
function chosenFrames(data, tree, route) {
    const shape = { isInverted: route.has("invert"), isByThread: route.get("thread") === "each" };
    if (!("diff" in data)) return new Frames(tree, { self: chosenWeights(data, tree, route), other: null, ...shape });
    const sides = [data.tree.work, data.tree.wait];
    const [self, other] = route.get("side") === "old" ? sides.reverse() : sides;
    return new Frames(tree, { self, other, ...shape });
}

/**
 * @param {CommonData} data
 * @param {Frame} frame
 */
function frameName(data, { key }) {
    return key > 0 ? data.functions[key].name : key < 0 ? data.threads[-1 - key].label : "all";
}

/**
 * @param {string} name
 * @param {number} room in characters
 */
function fitName(name, room) {
    const short = name.length > room ? shortName(name) : sourceName(name);
    return short.length > room ? `${short.slice(0, room - 1)}…` : short;
}

/**
 * @param {PageData} data
 * @param {Frames} frames
 * @param {Frame} frame
 * @param {number} change
 */
function frameDetails(data, frames, frame, change) {
    const share = (/** @type {number} */ weight) => formatPercent(weight / frames.top.weight);
    const figures = [`${share(frame.weight)}, ${formatAmount(frame.weight, data.unit)}`];
    if ("diff" in data) figures.push(`change ${formatSigned(change, (size) => formatWeight(size, data.unit))}`);
    else if (frame.key > 0 && !frames.isInverted) figures.push(`${share(frames.ownWeight(frame))} in itself`);
    if (frame.key > 0 && data.functions[frame.key].module) figures.push(data.functions[frame.key].module);
    const link = frame.key > 0 && !("diff" in data) && functionLink(data, frame.key);
    return [link || html("span", { class: "code" }, frameName(data, frame)), html("span", {}, figures.join(" · "))];
}

/**
 * @param {PageData} data
 * @param {Route} route
 * @param {Frame} focus
 */
function flameChips(data, route, focus) {
    const range = rangeOf(route);
    const until = range && (range.to < Infinity ? formatDuration(range.to) : "the end");
    const phase = !("diff" in data) && phaseOf(data, route);
    return [
        phase && routeLink({ phase: null, zoom: null }, { class: "chip" }, `Phase ${phase.phase} ✕`),
        focus.parent &&
            routeLink({ zoom: null }, { class: "chip" }, `Zoomed to ${shortName(frameName(data, focus))} ✕`),
        range &&
            routeLink({ from: null, to: null }, { class: "chip" }, `From ${formatDuration(range.from)} to ${until} ✕`),
    ];
}

/** @param {PageData} data */
function flameLegend(data) {
    if ("diff" in data)
        return `Red rose and blue fell, each with its callees. Grey ${data.diff.exact ? "did not change" : "did not change, beyond any known noise"}.`;
    const basis =
        data.unit === "ns"
            ? "Widths are estimates, from samples."
            : "A recursive call's work is at the outermost call.";
    return `${basis} Each module has its own hue, and the system's libraries are grey.`;
}

/**
 * @param {PageData} data
 * @param {(tree: Tree) => View} [makeAbove] what goes between the controls and the graph
 * @returns {View}
 */
export function flameView(data, makeAbove) {
    const tree = new Tree(data);
    const ranks = rankModules(data);
    const controls = flameToolbar(data);
    const above = makeAbove?.(tree);
    const status = html("div", { class: "status", role: "status" });
    const details = html("div", { class: "details", "aria-live": "polite" });
    /** @type {Frames} */
    let frames;
    let shape = "";
    let isOldSide = false;
    let colour = (/** @type {Frame} */ frame) => String(frame.key);
    const changeOf = (/** @type {Frame} */ frame) => (frame.weight - frame.other) * (isOldSide ? -1 : 1);
    const canvas = new FlameCanvas({
        label: (frame, room) => fitName(frameName(data, frame), room),
        colour: (frame) => colour(frame),
        point: (frame) => refill(details, ...frameDetails(data, frames, frame, changeOf(frame))),
        zoom: (frame) => navigate({ zoom: pathTo(frame) }),
    });

    /** @param {Box[][]} rows */
    const changeStrength = (rows) => {
        const shown = (/** @type {Frame} */ frame) => (data.functions[frame.key]?.changed ? changeOf(frame) : 0);
        const greatest = rows.flat().reduce((most, { frame }) => Math.max(most, Math.abs(shown(frame))), 1);
        return (/** @type {Frame} */ frame) => Math.sign(shown(frame)) * Math.sqrt(Math.abs(shown(frame)) / greatest);
    };

    const element = html(
        "div",
        { class: "flame-view" },
        controls.element,
        above?.element,
        status,
        canvas.element,
        details,
    );
    element.append(html("p", { class: "note" }, flameLegend(data), data.folding && ` ${data.folding}`));
    return {
        element,
        update(route) {
            controls.update(route);
            above?.update(route);
            const newShape = JSON.stringify(SHAPING_KEYS.map((key) => route.get(key)));
            if (newShape !== shape) frames = chosenFrames(data, tree, route);
            shape = newShape;
            isOldSide = route.get("side") === "old";

            const matches = nameMatcher(route.get("search") ?? "");
            const marks = route.has("search")
                ? Uint8Array.from(data.functions, ({ name }) => Number(matches(name)))
                : null;
            const matched = marks && formatPercent(tree.weightUnder(frames.self, marks) / frames.top.weight);
            const focus = frames.find(route.get("zoom") ?? "");
            const hint =
                frames.top.weight > 0
                    ? "Click a frame to zoom in, or use the arrow keys and Enter."
                    : "Nothing was measured here.";
            refill(status, ...flameChips(data, route, focus), note(matched ? `The matches hold ${matched}.` : hint));

            const rows = frames.layOut(focus, canvas.width);
            const strength = "diff" in data ? changeStrength(rows) : null;
            colour = frameColours(data, { ranks, isWaiting: route.get("state") === "waiting", marks, strength });
            canvas.show(rows, focus);
        },
    };
}
