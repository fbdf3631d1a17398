// The tree of call paths in flat arrays, and its weights under a choice of state, thread, time and phase.

export class Tree {
    /** @param {CommonData} data */
    constructor({ tree, threads }) {
        this.size = tree.back.length;
        this.function = new Int32Array(tree.function);
        this.parent = new Int32Array(this.size);
        this.thread = new Int32Array(this.size);
        this.firstChild = new Int32Array(this.size);
        this.nextSibling = new Int32Array(this.size);
        threads.forEach(({ roots }, index) => roots.forEach((root) => (this.thread[root] = index)));
        for (let node = 1; node < this.size; node++) {
            const parent = (this.parent[node] = node - tree.back[node]);
            if (parent) this.thread[node] = this.thread[parent];
            this.nextSibling[node] = this.firstChild[parent];
            this.firstChild[parent] = node;
        }
    }

    /**
     * A parent comes before its children, so one pass backwards does it.
     * @param {Float64Array} self
     */
    totals(self) {
        const totals = self.slice();
        for (let node = this.size - 1; node > 0; node--) totals[this.parent[node]] += totals[node];
        return totals;
    }

    /**
     * The weight in or under any function that is marked.
     * @param {Float64Array} self
     * @param {Uint8Array} marks by function
     */
    weightUnder(self, marks) {
        const isUnder = new Uint8Array(this.size);
        let weight = 0;
        for (let node = 1; node < this.size; node++) {
            isUnder[node] = marks[this.function[node]] | isUnder[this.parent[node]];
            weight += isUnder[node] * self[node];
        }
        return weight;
    }
}

/**
 * The chosen stretch of time, in nanoseconds; the route has it in seconds.
 * @param {Route} route
 */
export function rangeOf(route) {
    const from = Number(route.get("from")) || 0;
    const to = Number(route.get("to")) || Infinity;
    return from > 0 || to < Infinity ? { from: from * 1e9, to: to * 1e9 } : null;
}

/**
 * @param {ProfileData} data
 * @param {Route} route
 * @returns {Phase | undefined}
 */
export function phaseOf(data, route) {
    return data.phases[Number(route.get("phase")) - 1];
}

/**
 * Each node's own weight.
 * @param {ProfileData} data
 * @param {Tree} tree
 * @param {Route} route
 */
export function chosenWeights(data, tree, route) {
    const state = data.unit === "ns" ? route.get("state") : null;
    const running = state === "waiting" ? 0 : 1;
    const waiting = state === "waiting" || state === "all" ? 1 : 0;
    const range = data.timeline.ns.length > 0 && rangeOf(route);
    const self = new Float64Array(tree.size);
    const phase = phaseOf(data, route)?.phase;
    if (phase) {
        const { phased } = data;
        phased.node.forEach((node, i) => (self[node] += phased.phase[i] === phase ? phased.weight[i] : 0));
    } else if (range) {
        const { start, ns, weight, node, state: states } = data.timeline;
        for (let i = 0; i < ns.length; i++) {
            const overlap = Math.min(start[i] + ns[i], range.to) - Math.max(start[i], range.from);
            if (overlap > 0) self[node[i]] += (overlap / ns[i]) * weight[i] * (states[i] ? waiting : running);
        }
    } else {
        const { work, wait } = data.tree;
        for (let node = 1; node < tree.size; node++) self[node] = running * work[node] + waiting * wait[node];
    }
    const thread = parseInt(route.get("thread") ?? "");
    return data.threads[thread] ? self.map((weight, node) => (tree.thread[node] === thread ? weight : 0)) : self;
}
