// A frame's hue tells its module, or in a diff its change. How light it is comes from the theme.
import { themeValue } from "./dom.js";

/** @import { Frame } from "./frames.js" */

const RUNNING_HUES = [52, 88, 140, 24, 112, 170];
const WAITING_HUES = [245, 205, 280, 185];
const SYSTEM_CHROMA = 0.025;
const MARK_HUE = 328;
const RISE_HUE = 27;
const FALL_HUE = 245;

/** @param {string} name */
function nameHash(name) {
    let hash = 0;
    for (let i = 0; i < name.length; i++) hash = (Math.imul(hash, 31) + name.charCodeAt(i)) >>> 0;
    return hash;
}

/**
 * Each module's place, with those that do the most work first.
 * @param {CommonData} data
 */
export function rankModules({ tree, functions }) {
    const byFunction = new Float64Array(functions.length);
    for (let node = 1; node < tree.work.length; node++) byFunction[tree.function[node]] += tree.work[node];
    /** @type {Map<string, number>} */
    const work = new Map();
    functions.forEach(({ module, system }, id) => system || work.set(module, (work.get(module) ?? 0) + byFunction[id]));
    return new Map([...work].sort((a, b) => b[1] - a[1]).map(([module], rank) => [module, rank]));
}

/**
 * @param {CommonData} data
 * @param {{ ranks: Map<string, number>, isWaiting: boolean, marks: Uint8Array | null,
 *           strength: ((frame: Frame) => number) | null }} choice `strength` is a diff's, from -1 to 1
 * @returns {(frame: Frame) => string}
 */
export function frameColours(data, { ranks, isWaiting, marks, strength }) {
    const [light, chroma, vivid] = ["--frame-light", "--frame-chroma", "--frame-vivid-light"].map((name) =>
        Number(themeValue(name)),
    );
    const hues = isWaiting ? WAITING_HUES : RUNNING_HUES;
    const plain = themeValue("--frame-plain");
    /** @type {string[]} */
    const known = [];
    return (frame) => {
        if (frame.key <= 0) return plain;
        if (marks?.[frame.key]) return `oklch(${vivid} 0.17 ${MARK_HUE})`;
        if (strength) {
            const size = Math.abs(strength(frame));
            const hue = strength(frame) > 0 ? RISE_HUE : FALL_HUE;
            return size === 0 ? plain : `oklch(${light + (vivid - light) * size} ${0.02 + 0.15 * size} ${hue})`;
        }
        const { name, module, system } = data.functions[frame.key];
        if (!known[frame.key]) {
            const jitter = (nameHash(name) % 101) / 100 - 0.5;
            const hue = system ? 75 : hues[(ranks.get(module) ?? 0) % hues.length] + 22 * jitter;
            known[frame.key] =
                `oklch(${light + 0.05 * jitter} ${(system ? SYSTEM_CHROMA : chroma) * (marks ? 0.3 : 1)} ${hue})`;
        }
        return known[frame.key];
    };
}
