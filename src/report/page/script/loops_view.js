// What could run in parallel: the advice, the loop nest with one loop in detail, tasks, and what threads share.
import { choiceControl } from "./controls.js";
import { card, html, meter, note, refill } from "./dom.js";
import { formatCount, formatPercent } from "./format.js";
import { directiveLine, formatSpeedup, grainFacts, omittedNote, placeName, verdictBadge } from "./grain.js";
import { loopPanel } from "./loop_panel.js";
import { functionLink, routeLink } from "./route.js";
import { table } from "./table.js";

const ADVICE_SHOWN = 3;
const LIGHTEST_LOOP_SHOWN = 0.001;
const DEEPEST_LOOP_INDENT = 10;

/** @param {Flow["advice"][number]} row */
function adviceCard(row) {
    const verdict = row.kind === "loop" ? row.verdict : "tasks";
    const place = placeName(row);
    return html(
        "article",
        { class: "card finding", "data-verdict": verdict },
        html("div", { class: "share" }, formatPercent(row.share), html("small", {}, `rank ${row.rank}`)),
        html(
            "div",
            {},
            html(
                "h2",
                {},
                verdictBadge(verdict),
                row.kind === "loop"
                    ? routeLink({ loop: row.id }, { class: "code" }, place)
                    : html("span", { class: "code" }, place),
            ),
            directiveLine(row),
            html("p", {}, row.kind === "loop" ? row.reason : `These calls were independent: ${row.calls}`),
            note(grainFacts(row)),
        ),
    );
}

/** @returns {Column<Grain>[]} */
function gainColumns() {
    return [
        { title: "Share", cell: ({ share }) => meter(share, formatPercent(share)) },
        { title: "Rank", kind: "number minor", cell: ({ rank }) => rank !== null && String(rank) },
        { title: "On 8 cores", kind: "number minor", cell: (row) => formatSpeedup(row.speedup_8) },
    ];
}

/** @returns {Column<NestedLoop>[]} */
function nestColumns() {
    /** @param {NestedLoop} loop */
    const link = (loop) =>
        routeLink(
            { loop: loop.id },
            {
                class: "code",
                title: placeName(loop),
                style: `margin-left: ${Math.min(loop.depth, DEEPEST_LOOP_INDENT)}em`,
            },
            placeName(loop),
        );
    return [
        ...gainColumns(),
        { title: "Iterations", kind: "number minor", cell: (loop) => formatCount(loop.iterations) },
        { title: "Verdict", kind: "text", cell: (loop) => verdictBadge(loop.verdict) },
        { title: "Loop", kind: "name", cell: link },
    ];
}

/** @param {Flow} flow */
function tasksCard({ tasks, tasks_omitted }) {
    /** @type {Column<Task>[]} */
    const columns = [
        ...gainColumns(),
        { title: "In a call", kind: "number minor", cell: (task) => `~${formatCount(task.unit_instructions ?? 0)}` },
        { title: "Place", kind: "text", cell: placeName },
        {
            title: "Calls that were independent",
            kind: "name",
            cell: ({ calls, recursive }) =>
                html("span", { class: "code", title: calls }, calls, recursive > 0 && " (recursive)"),
        },
    ];
    return tasks.length > 0 && card("Tasks", table(columns, tasks), omittedNote(tasks_omitted));
}

/**
 * @param {ProfileData} data
 * @param {Flow} flow
 */
function sharingCard(data, flow) {
    /** @type {Column<ThreadPair>[]} */
    const pair = [
        { title: "Bytes", cell: ({ bytes }) => meter(bytes / flow.bytes_between_threads, formatCount(bytes), "cool") },
        { title: "Threads", kind: "text", cell: (row) => `${row.from_thread} → ${row.to_thread}` },
    ];
    /** @type {Column<ThreadFlow>[]} */
    const functions = [
        { title: "Written in", kind: "name", cell: (row) => functionLink(data, row.from_function_id) },
        { title: "Read in", kind: "name", cell: (row) => functionLink(data, row.to_function_id) },
    ];
    return (
        flow.thread_flows.length > 0 &&
        card(
            "Bytes that one thread wrote and another read",
            table([...pair, { title: "", kind: "name", cell: () => null }], flow.thread_pairs),
            omittedNote(flow.thread_pairs_omitted),
            table([...pair, ...functions], flow.thread_flows),
            omittedNote(flow.thread_flows_omitted),
        )
    );
}

/**
 * With those around them. Going backwards, a loop's parent is the next that lies less deep.
 * @param {NestedLoop[]} loops
 */
function heavyLoops(loops) {
    let depth = 0;
    const kept = [...loops].reverse().filter((loop) => {
        if (loop.share < LIGHTEST_LOOP_SHOWN && loop.depth >= depth) return false;
        depth = loop.depth;
        return true;
    });
    return kept.reverse();
}

/**
 * The table is kept while another loop is chosen, so that it stays as long as it was made to grow.
 * @param {Flow} flow
 * @returns {View}
 */
function nestView({ loops, loops_omitted }) {
    const heavy = heavyLoops(loops);
    const choice = choiceControl("loops", "Loops shown", [
        ["", `${formatPercent(LIGHTEST_LOOP_SHOWN)} or more`],
        ["all", `All ${formatCount(loops.length)}`],
    ]);
    const list = html("div");
    const panel = html("aside", { class: "card panel" });
    const title = html("div", { class: "toolbar" }, html("h2", {}, "The loop nest"), choice.element);
    /** @type {NestedLoop[]} */
    let listed = [];
    /** @type {NestedLoop | undefined} */
    let chosen;
    return {
        element: html(
            "div",
            { class: "split" },
            html("div", { class: "card nest" }, title, list, omittedNote(loops_omitted)),
            panel,
        ),
        update(route) {
            choice.update(route);
            const wanted = route.get("loops") === "all" ? loops : heavy;
            if (wanted !== listed) refill(list, table(nestColumns(), wanted));
            listed = wanted;
            const named = loops.find(({ id }) => id === Number(route.get("loop")));
            const isNew = named !== undefined && named !== chosen;
            chosen = named ?? loops.find(({ rank }) => rank === 1) ?? loops[0];
            list.querySelector("tr[aria-current]")?.removeAttribute("aria-current");
            list.querySelectorAll("tbody tr")[listed.indexOf(chosen)]?.setAttribute("aria-current", "true");
            refill(panel, ...loopPanel(chosen));
            if (isNew) panel.scrollIntoView({ block: "nearest" });
        },
    };
}

/**
 * @param {ProfileData} data
 * @param {Flow} flow
 * @returns {View}
 */
export function loopsView(data, flow) {
    const nest = flow.loops.length > 0 && nestView(flow);
    const more = flow.advice.length + flow.advice_omitted - ADVICE_SHOWN;
    const element = html(
        "div",
        { class: "stack wide" },
        ...flow.advice.slice(0, ADVICE_SHOWN).map(adviceCard),
        flow.advice.length === 0 &&
            html("p", { class: "card lead" }, "This run showed nothing that would pay to run in parallel."),
        note(
            (more > 0 ? `The tables below rank ${formatCount(more)} more. ` : "") +
                "This is what one run showed; another input may bring other dependences. " +
                "Shares are of all instructions, and ~ marks an estimate.",
        ),
        note(data.losses),
        nest && nest.element,
        tasksCard(flow),
        sharingCard(data, flow),
    );
    return { element, update: (route) => void (nest && nest.update(route)) };
}
