// The frames of a flame graph. Each gathers the nodes that share its path, and its children are found when first needed.

/** @import { Tree } from "./tree.js" */

/**
 * @typedef {object} Frame
 * @property {number} key a function's id; 0 at the top; or -1 - a thread's index
 * @property {Frame | null} parent
 * @property {number} depth
 * @property {number} weight
 * @property {number} other the weight on the other side of a diff
 * @property {number[]} nodes
 * @property {number[]} weighed for each of those, the node whose weight it brings: upside down, that of a leaf under it
 * @property {Frame[] | null} children
 */

/** @typedef {{ frame: Frame, x: number, width: number }} Box */

const NARROWEST_PIXELS = 1;
const DEEPEST_ROWS = 3000;

/**
 * @param {number} key
 * @param {Frame | null} parent
 * @returns {Frame}
 */
function newFrame(key, parent) {
    return {
        key,
        parent,
        depth: parent ? parent.depth + 1 : 0,
        weight: 0,
        other: 0,
        nodes: [],
        weighed: [],
        children: null,
    };
}

export class Frames {
    /**
     * @param {Tree} tree
     * @param {{ self: Float64Array, other: Float64Array | null, isInverted: boolean, isByThread: boolean }} choice
     */
    constructor(tree, { self, other, isInverted, isByThread }) {
        this.tree = tree;
        this.self = self;
        this.isInverted = isInverted;
        this.isByThread = isByThread;
        this.weights = isInverted ? self : tree.totals(self);
        this.others = other && (isInverted ? other : tree.totals(other));
        this.top = newFrame(0, null);
        for (let node = 1; node < tree.size; node++) {
            if (isInverted || !tree.parent[node]) this.join(this.top, node, node);
        }
    }

    /**
     * @param {Frame} frame
     * @param {number} node
     * @param {number} weighed
     */
    join(frame, node, weighed) {
        const other = this.others ? this.others[weighed] : 0;
        if (this.weights[weighed] === 0 && other === 0) return;
        frame.nodes.push(node);
        frame.weighed.push(weighed);
        frame.weight += this.weights[weighed];
        frame.other += other;
    }

    /**
     * The heaviest first.
     * @param {Frame} frame
     */
    childrenOf(frame) {
        if (frame.children) return frame.children;
        const { tree } = this;
        /** @type {Map<number, Frame>} */
        const children = new Map();
        /** @type {Frame | undefined} */
        let child;
        /** @type {(key: number, node: number, weighed: number) => void} */
        const add = (key, node, weighed) => {
            // Neighbours often go the same way.
            if (child?.key !== key) child = children.get(key);
            if (!child) children.set(key, (child = newFrame(key, frame)));
            this.join(child, node, weighed);
        };
        const { nodes, weighed } = frame;
        for (let i = 0; i < nodes.length; i++) {
            const node = nodes[i];
            if (frame.key <= 0) {
                add(
                    frame.key === 0 && this.isByThread ? -1 - tree.thread[node] : tree.function[node],
                    node,
                    weighed[i],
                );
            } else if (!this.isInverted) {
                for (let callee = tree.firstChild[node]; callee; callee = tree.nextSibling[callee]) {
                    add(tree.function[callee], callee, callee);
                }
            } else if (tree.parent[node]) {
                add(tree.function[tree.parent[node]], tree.parent[node], weighed[i]);
            }
        }
        // A frame may stand for very many nodes, and its children have taken them over.
        frame.nodes = frame.weighed = [];
        return (frame.children = [...children.values()].sort((a, b) => b.weight - a.weight));
    }

    /**
     * What none of its children has.
     * @param {Frame} frame
     */
    ownWeight(frame) {
        return Math.max(
            this.childrenOf(frame).reduce((rest, child) => rest - child.weight, frame.weight),
            0,
        );
    }

    /**
     * The frame at the end of a path from pathTo(), or as near to it as exists.
     * @param {string} path
     */
    find(path) {
        let frame = this.top;
        for (const key of path ? path.split(".") : []) {
            const child = this.childrenOf(frame).find((one) => one.key === Number(key) && one.weight > 0);
            if (!child) break;
            frame = child;
        }
        return frame;
    }

    /**
     * A row of boxes for each depth, with one frame and its callers at full width.
     * @param {Frame} focus
     * @param {number} width
     */
    layOut(focus, width) {
        const rows = lineage(focus).map((frame) => [{ frame, x: 0, width }]);
        const scale = width / focus.weight;
        while (rows.length < focus.depth + DEEPEST_ROWS) {
            /** @type {Box[]} */
            const row = [];
            for (const box of rows[rows.length - 1]) {
                let x = box.x;
                for (const frame of this.childrenOf(box.frame)) {
                    if (!(frame.weight * scale >= NARROWEST_PIXELS)) break;
                    row.push({ frame, x, width: frame.weight * scale });
                    x += frame.weight * scale;
                }
            }
            if (row.length === 0) break;
            rows.push(row);
        }
        return rows;
    }
}

/**
 * From the top down to the frame.
 * @param {Frame} frame
 */
function lineage(frame) {
    const frames = [frame];
    for (let above = frame.parent; above; above = above.parent) frames.push(above);
    return frames.reverse();
}

/** @param {Frame} frame */
export function pathTo(frame) {
    return lineage(frame)
        .slice(1)
        .map(({ key }) => key)
        .join(".");
}
