// What sonde puts in a page. Rows that come from a public table or from --json have the fields that the docs give.

type Unit = "instructions" | "bytecodes" | "calls" | "ns";

/** Indexed by node. Node 0 is the parent of all roots. In a diff, `work` is the new weight and `wait` the old. */
interface TreeColumns {
    back: Float64Array;
    function: Float64Array;
    work: Float64Array;
    wait: Float64Array;
}

interface NamedFunction {
    name: string;
    module: string;
    system?: boolean;
    changed?: boolean;
}

interface MeasuredFunction extends NamedFunction {
    file: string;
    line: number;
    self: number;
    total: number;
    total_is_estimate: boolean;
    calls: number;
    exact: boolean;
}

interface CommonData {
    title: string;
    unit: Unit;
    /** By id; the first is a blank. */
    functions: NamedFunction[];
    tree: TreeColumns;
    threads: { label: string; process: number; roots: number[] }[];
    folding: string | null;
}

/** Stretches of threads' time. `state` is 0 for running, 1 for runnable and 2 for blocked. */
interface TimelineColumns {
    start: Float64Array;
    ns: Float64Array;
    weight: Float64Array;
    node: Float64Array;
    state: Float64Array;
    /** How many samples each stands for. */
    stride: number;
}

interface Phase {
    phase: number;
    label: string | null;
    share: number;
    cpu_ns: number;
    intervals: number;
    intervals_profiled: number;
}

/** In a fleet, several phases have a row for the same stretch. */
interface IntervalColumns {
    start: Float64Array;
    ns: Float64Array;
    phase: Float64Array;
    cpu: Float64Array;
    profiled: Float64Array;
}

interface Finding {
    rank: number;
    kind: string;
    label: string;
    subject: string;
    function_id: number | null;
    share: number;
    share_error: number | null;
    explanation: string | null;
}

interface Wait {
    state: string;
    cause: string;
    function_id: number | null;
    object: string | null;
    weight_ns: number;
    share: number;
}

interface Experiment {
    id: number;
    parent: number | null;
    parents: number[];
    depth: number;
    hypothesis: string;
    focus: string;
    function_id: number | null;
    object: string | null;
    process: number | null;
    thread: number | null;
    loop: string | null;
    verdict: string;
    share: number | null;
    started_ns: number | null;
    ended_ns: number | null;
}

interface SourceLine {
    line: number;
    instructions?: number;
    self_ns?: number;
    text: string | null;
}

interface Source {
    function_id: number;
    files: { file: string; found: boolean; lines: SourceLine[] }[];
}

/** What a loop and a task have in common. */
interface Grain {
    id: number;
    function: string | null;
    function_id: number | null;
    file: string | null;
    line: number | null;
    share: number;
    instructions: number;
    unit_instructions: number | null;
    critical_instructions: number | null;
    speedup_2: number | null;
    speedup_8: number | null;
    speedup_64: number | null;
    rank: number | null;
    directive: string | null;
}

interface Loop extends Grain {
    inlined: string | null;
    offset: number;
    lanes: number;
    entries: number;
    iterations: number;
    most_iterations: number;
    verdict: string;
    reason: string | null;
}

interface NestedLoop extends Loop {
    depth: number;
    variables: { variable: string | null; role: string; operation: string | null }[];
    dependences: Dependence[];
    dependences_omitted: number;
}

interface Task extends Grain {
    calls: string | null;
    recursive: number;
}

interface Dependence {
    kind: string;
    from_function: string | null;
    from_file: string | null;
    from_line: number | null;
    to_function: string | null;
    to_file: string | null;
    to_line: number | null;
    variable: string | null;
    distance: number | null;
    count: number;
    through: string;
    blocking: number;
    exact: number;
}

interface ThreadPair {
    from_thread: number;
    to_thread: number;
    bytes: number;
}

interface ThreadFlow extends ThreadPair {
    from_function_id: number | null;
    to_function_id: number | null;
}

interface Flow {
    advice: ((Loop & { kind: "loop" }) | (Task & { kind: "task" }))[];
    advice_omitted: number;
    loops: NestedLoop[];
    loops_omitted: number;
    tasks: Task[];
    tasks_omitted: number;
    bytes_between_threads: number;
    thread_pairs: ThreadPair[];
    thread_pairs_omitted: number;
    thread_flows: ThreadFlow[];
    thread_flows_omitted: number;
}

interface Site {
    function_id: number;
    offset?: number;
    file: string | null;
    line: number | null;
}

interface SiteTally {
    count: number;
    sites: number;
    top: (Site & { what: string; count: number; share: number })[];
}

interface Metrics {
    instructions: number;
    calls: number;
    past_limit_share: number;
    modules: { module: string }[];
    mix: {
        categories: { category: string; instructions: number; share: number }[];
        mnemonics: { mnemonic: string; instructions: number; share: number }[];
        memory_reads: number;
        memory_writes: number;
    };
    hotness: { share: number; functions: number; blocks: number; instructions: number }[];
    blocks: {
        count: number;
        mean_length: number | null;
        lengths: { from: number; to: number; count: number; share: number }[];
    };
    dispatch: {
        sites: number;
        calls: number;
        by_targets: { targets: number; sites: number; calls: number; share: number | null }[];
        top: (Site & { calls: number; targets: number; callees: { function_id: number; calls: number }[] })[];
    };
    depth: { mean: number | null; median: number; max: number };
    recursion: { calls: number; share: number | null; functions: number; top: (Site & { calls: number })[] };
    allocation: SiteTally;
    boxing: SiteTally | null;
}

interface Timing {
    function_id: number;
    calls_timed: number;
    mean_ns: number;
    p50_ns: number;
    p99_ns: number;
    max_ns: number;
}

interface ProfileData extends CommonData {
    functions: MeasuredFunction[];
    run: { mode?: string; command?: string; wall_ns?: number; budget?: number };
    /** These three are text, as a report prints it. */
    header: string;
    losses: string;
    cost: string;
    findings: Finding[];
    division?: { kind: string; words: string; share: number }[];
    remarks?: string;
    waits: Wait[];
    experiments: Experiment[];
    edges: {
        caller: Float64Array;
        callee: Float64Array;
        hits: Float64Array;
        work: Float64Array;
        wait: Float64Array;
        omitted: number;
    };
    timeline: TimelineColumns;
    phases: Phase[];
    intervals: IntervalColumns;
    /** Each node's own weight in each phase. */
    phased: { phase: Float64Array; node: Float64Array; weight: Float64Array };
    timed: Timing[];
    latencies: { function_id: number; from_ns: number; to_ns: number; calls: number }[];
    sources: Source[];
    costs: { time_ns: number; cost: number }[];
    flow?: Flow;
    metrics?: { all: Metrics; own: Metrics };
}

interface Change {
    old: number;
    new: number;
    change: number;
    share: number | null;
    noise: number | null;
}

interface DiffData extends CommonData {
    diff: {
        exact: boolean;
        old: { profile: string }[];
        new: { profile: string }[];
        warnings: { message: string; old: string | null; new: string | null }[];
        total: Change;
        wall_ns?: Change;
        gate: { fail_above: number; verdict: string } | null;
        functions: (Change & { function: string; module: string })[];
        functions_omitted: number;
        contexts: (Change & { path: string[] })[];
        contexts_omitted: number;
    };
}

type PageData = ProfileData | DiffData;

// The page's own.

/** The state of the page, which its address holds. */
type Route = URLSearchParams;
/** Null or an empty text removes a key. */
type RouteChanges = Record<string, string | number | null>;

/** It is made once, and told of each change of the route or of the window while it shows. */
interface View {
    element: HTMLElement;
    update(route: Route): void;
}

type Content = Node | string | null | undefined | false;

interface Column<Row> {
    title: string;
    cell(row: Row): Content;
    /** Makes the column one to sort by. */
    key?(row: Row): number | string;
    /** "number" aligns on the right, and "name" takes the room that is left. A narrow window hides a "minor" one. */
    kind?: "number" | "number minor" | "name" | "text";
}
