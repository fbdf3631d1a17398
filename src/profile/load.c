#include "profile/load.h"

#include "profile/count_reader.h"
#include "profile/draft_rows.h"

enum {
    MOST_RUN_KEYS = 1000 /* a draft seeks each among all the others */
};

/* The columns of a row are taken one after another. */
typedef struct {
    Profile *profile;
    Draft *draft;
    Query *query;
    int64_t *weight_ns; /* of the samples so far */
    int column;
} Row;

static bool next_is_null(const Row *row)
{
    return sqlite3_column_type(row->query, row->column) == SQLITE_NULL;
}

static int64_t take_integer(Row *row)
{
    return sqlite3_column_int64(row->query, row->column++);
}

static double take_real(Row *row)
{
    double real = next_is_null(row) ? UNMEASURED : sqlite3_column_double(row->query, row->column);
    row->column++;
    return real;
}

static const char *take_text(Row *row)
{
    return draft_intern(row->draft, (const char *)sqlite3_column_text(row->query, row->column++));
}

static const char *take_name(Row *row)
{
    return take_text(row) ?: draft_intern(row->draft, "");
}

static int64_t take_between(Row *row, int64_t least, int64_t most)
{
    int64_t number = take_integer(row);
    if (number >= least && number <= most)
        return number;
    profile_mark_damaged(row->profile, "a row refers to one that is not there, or holds an impossible number");
    return 0;
}

/* So that a sum of a few can't overflow. */
static int64_t take_time(Row *row)
{
    return take_between(row, 0, INT64_C(1) << 56);
}

static uint32_t take_id(Row *row, const GArray *table)
{
    return (uint32_t)take_between(row, 1, table->len);
}

static uint32_t take_optional_id(Row *row, const GArray *table)
{
    return (uint32_t)take_between(row, 0, table->len);
}

/* Ids count from 1 without gaps, so a row keeps its id by being added in its turn. */
static void take_own_id(Row *row, const GArray *table)
{
    take_between(row, table->len + 1, table->len + 1);
}

static bool is_sound(const Row *row)
{
    return profile_check(row->profile, NULL);
}

static void load_run(Row *row)
{
    if (row->draft->run->len == MOST_RUN_KEYS)
        profile_mark_damaged(row->profile, "its table run has too many keys");
    const char *key = take_name(row);
    int type = sqlite3_column_type(row->query, row->column);
    draft_set(row->draft, key,
              type == SQLITE_INTEGER ? value_integer(take_integer(row))
              : type == SQLITE_FLOAT ? value_real(take_real(row))
                                     : value_text(take_text(row)));
}

static void load_skipped(Row *row)
{
    const char *what = take_name(row);
    draft_add_skipped(row->draft, what, take_name(row));
}

static void load_module(Row *row)
{
    take_own_id(row, row->draft->modules);
    const char *path = take_name(row);
    draft_add_module(row->draft, path, take_text(row));
}

static CallFigures take_call_figures(Row *row)
{
    CallFigures figures = {.inlined_too = take_integer(row)};
    figures.exact = take_integer(row);
    double *reals[] = {&figures.calls,    &figures.calls_seen, &figures.coverage, &figures.calls_timed,
                       &figures.total_ns, &figures.mean_ns,    &figures.min_ns,   &figures.p50_ns,
                       &figures.p90_ns,   &figures.p99_ns,     &figures.max_ns};
    for (size_t i = 0; i < G_N_ELEMENTS(reals); i++)
        *reals[i] = take_real(row);
    return figures;
}

static void load_function(Row *row)
{
    Draft *draft = row->draft;
    take_own_id(row, draft->functions);
    ModuleId module = take_optional_id(row, draft->modules);
    const char *name = take_name(row);
    FunctionId id = draft_add_function(draft, module, name, (uint64_t)take_integer(row));
    const char *file = take_text(row);
    draft_set_function_source(draft, id, file, (int)take_integer(row));
    if (take_integer(row))
        draft_mark_system_function(draft, id);
    draft_function_row(draft, id)->is_bytecode = take_integer(row);
    draft_function_row(draft, id)->unseen_calls = (uint64_t)take_between(row, 0, INT64_MAX);
    if (next_is_null(row))
        return;
    CallFigures figures = take_call_figures(row);
    draft_set_function_calls(draft, id, &figures);
}

static void load_latency(Row *row)
{
    FunctionId function = take_id(row, row->draft->functions);
    double from_ns = take_real(row);
    double to_ns = take_real(row);
    draft_add_latency(row->draft, function, from_ns, to_ns, take_real(row));
}

static void load_location(Row *row)
{
    LocationRow location = {.function = take_id(row, row->draft->functions)};
    location.offset = (int32_t)take_integer(row);
    location.depth = (int)take_integer(row);
    location.inlined = take_text(row);
    location.file = take_text(row);
    location.line = (int)take_integer(row);
    draft_add_location(row->draft, &location);
}

static void load_thread(Row *row)
{
    int32_t process = (int32_t)take_integer(row);
    ThreadRow *thread = draft_thread(row->draft, process, (int32_t)take_integer(row));
    thread->name = take_text(row);
    thread->program = take_text(row);
    thread->rank = (int)take_integer(row);
    thread->started_ns = take_time(row);
    for (int state = 0; state < THREAD_STATE_COUNT; state++)
        thread->ns[state] = take_time(row);
    thread->throttled_ns = take_time(row);
    thread->wakeups = (uint64_t)take_integer(row);
    thread->faults_per_s = take_real(row);
    thread->transfers_per_s = take_real(row);
    thread->bytes_per_s = take_real(row);
    thread->is_idle = take_integer(row);
}

static void load_object(Row *row)
{
    ObjectId id = (ObjectId)take_integer(row);
    ObjectKind kind = (ObjectKind)take_between(row, 0, OBJECT_KIND_COUNT - 1);
    if (draft_object(row->draft, kind, take_name(row)) != id)
        profile_mark_damaged(row->profile, "its objects are out of order");
}

static void load_context(Row *row)
{
    ContextId id = (ContextId)take_integer(row);
    ContextKey key = {.parent = take_optional_id(row, row->draft->contexts)};
    key.function = take_id(row, row->draft->functions);
    key.site = (int32_t)take_integer(row);
    key.process = (int32_t)take_integer(row);
    key.thread = (int32_t)take_integer(row);
    if (is_sound(row) && draft_context(row->draft, &key) != id)
        profile_mark_damaged(row->profile, "its contexts are no tree");
}

static void load_phase(Row *row)
{
    take_own_id(row, row->draft->phases);
    PhaseRow phase = {.cpu_ns = take_between(row, 0, INT64_MAX)};
    phase.intervals = (uint64_t)take_between(row, 0, INT64_MAX);
    phase.intervals_profiled = (uint64_t)take_between(row, 0, INT64_MAX);
    phase.samples = (uint64_t)take_between(row, 0, INT64_MAX);
    phase.label = take_name(row);
    phase.function = take_optional_id(row, row->draft->functions);
    draft_add_phase(row->draft, &phase);
}

static void load_interval(Row *row)
{
    take_own_id(row, row->draft->intervals);
    IntervalRow interval = {.start_ns = take_integer(row)};
    interval.end_ns = take_integer(row);
    interval.phase = take_optional_id(row, row->draft->phases);
    interval.cpu_ns = take_between(row, 0, INT64_MAX);
    interval.profiled = (uint32_t)take_between(row, 0, UINT32_MAX);
    draft_add_interval(row->draft, &interval);
}

static void load_hits(Row *row)
{
    HitsRow hits = {.interval = take_id(row, row->draft->intervals)};
    hits.bucket = (uint32_t)take_between(row, 0, UINT32_MAX);
    hits.hits = (uint64_t)take_between(row, 0, INT64_MAX);
    draft_add_hits(row->draft, &hits);
}

static void load_sample(Row *row)
{
    SampleRow sample = {.time_ns = take_time(row)};
    sample.weight_ns = take_between(row, 0, DRAFT_MOST_WEIGHT_NS - *row->weight_ns);
    *row->weight_ns += sample.weight_ns;
    sample.context = take_id(row, row->draft->contexts);
    sample.offset = (int32_t)take_integer(row);
    sample.state = (ThreadState)take_between(row, 0, THREAD_STATE_COUNT - 1);
    sample.cause = (Cause)take_between(row, 0, CAUSE_COUNT - 1);
    sample.scope = (Scope)take_between(row, 0, SCOPE_OUTSIDE);
    sample.owner = take_optional_id(row, row->draft->contexts);
    sample.object = take_optional_id(row, row->draft->objects);
    sample.bytes = (uint32_t)take_integer(row);
    sample.phase = take_optional_id(row, row->draft->phases);
    if (is_sound(row))
        draft_add_sample(row->draft, &sample);
}

static void load_holder(Row *row)
{
    HolderRow holder = {.lock = take_id(row, row->draft->objects)};
    holder.context = take_id(row, row->draft->contexts);
    holder.offset = (int32_t)take_integer(row);
    holder.owner = take_optional_id(row, row->draft->contexts);
    holder.is_inferred = take_integer(row);
    draft_add_holder(row->draft, &holder);
}

static void load_finding(Row *row)
{
    FindingRow finding = {.kind = take_name(row)};
    finding.function = take_optional_id(row, row->draft->functions);
    finding.object = take_text(row);
    finding.share = take_real(row);
    finding.share_error = take_real(row);
    finding.calls_per_s = take_real(row);
    finding.ns_per_call = take_real(row);
    finding.found_at_ns = take_integer(row);
    finding.file = take_text(row);
    finding.line = (int)take_integer(row);
    finding.process = (int32_t)take_integer(row);
    finding.thread = (int32_t)take_integer(row);
    finding.loop = take_text(row);
    finding.holder = take_text(row);
    finding.explanation = take_name(row);
    draft_add_finding(row->draft, &finding);
}

static void load_experiment(Row *row)
{
    ExperimentRow experiment = {.id = (uint32_t)take_integer(row)};
    experiment.parent = (uint32_t)take_integer(row);
    experiment.hypothesis = take_name(row);
    experiment.focus = take_optional_id(row, row->draft->functions);
    experiment.priority = take_name(row);
    experiment.verdict = take_name(row);
    double *reals[] = {&experiment.started_ns, &experiment.ended_ns, &experiment.cost_predicted,
                       &experiment.cost_observed, &experiment.share};
    for (size_t i = 0; i < G_N_ELEMENTS(reals); i++)
        *reals[i] = take_real(row);
    experiment.object = take_text(row);
    experiment.process = (int32_t)take_integer(row);
    experiment.thread = (int32_t)take_integer(row);
    experiment.loop = take_text(row);
    draft_add_experiment(row->draft, &experiment);
}

static void load_refinement(Row *row)
{
    uint32_t parent = (uint32_t)take_integer(row);
    draft_add_refinement(row->draft, parent, (uint32_t)take_integer(row));
}

static void load_cost(Row *row)
{
    int64_t time_ns = take_integer(row);
    draft_add_cost(row->draft, time_ns, take_real(row));
}

static void load_syscalls(Row *row)
{
    SyscallRow syscalls = {.name = take_text(row)};
    syscalls.number = (unsigned)take_between(row, 0, UINT32_MAX);
    syscalls.count = (uint64_t)take_between(row, 0, INT64_MAX);
    counts_add_syscalls(row->draft->counts, &syscalls);
}

static void load_site(Row *row)
{
    SiteRow site = {.function = take_id(row, row->draft->functions)};
    site.offset = (int32_t)take_between(row, 0, UINT16_MAX);
    site.opcode = take_name(row);
    site.target = take_name(row);
    site.count = (uint64_t)take_between(row, 0, INT64_MAX);
    counts_add_site(row->draft->counts, &site);
}

/* Writing a draft works these out anew. */
#define KEYS_OF_TOTALS "('instructions', 'calls', 'contexts', 'folded_calls', 'bytecodes', 'intrinsic_calls')"

/* Each comes after those that it refers to. */
static const struct {
    void (*load)(Row *row);
    const char *sql;
} tables[] = {
    {load_run, "SELECT key, value FROM run WHERE key NOT IN " KEYS_OF_TOTALS},
    {load_skipped, "SELECT what, reason FROM skipped"},
    {load_module, "SELECT module_id, path, build_id FROM modules ORDER BY module_id"},
    {load_function, "SELECT id, module_id, function, address, file, line, system, bytecode,"
                    " coalesce(bytecode * (calls - calls_seen), 0), inlined_too, exact, calls, calls_seen, coverage,"
                    " calls_timed, total_ns, mean_ns, min_ns, p50_ns, p90_ns, p99_ns, max_ns"
                    " FROM functions ORDER BY id"},
    {load_latency, "SELECT function_id, from_ns, to_ns, calls FROM latencies"},
    {load_location, "SELECT function_id, offset, depth, inlined, file, line FROM _locations"},
    {load_thread, "SELECT process, thread, name, program, coalesce(rank, -1), started_ns, running_ns, runnable_ns,"
                  " blocked_ns, throttled_ns, wakeups, faults_per_s, transfers_per_s, bytes_per_s, idle FROM threads"},
    {load_object, "SELECT id, kind, name FROM _objects ORDER BY id"},
    {load_context, "SELECT id, parent, function_id, site, process, thread FROM _contexts ORDER BY id"},
    {load_phase, "SELECT phase, cpu_ns, intervals, intervals_profiled, samples, label, function_id FROM phases"
                 " ORDER BY phase"},
    {load_interval, "SELECT id, start_ns, end_ns, phase, cpu_ns, profiled FROM intervals ORDER BY id"},
    {load_hits, "SELECT interval, bucket, hits FROM _hits"},
    {load_sample, "SELECT time_ns, weight_ns, context, offset, state, cause, scope, owner, object_id, bytes, phase"
                  " FROM _samples"},
    {load_holder, "SELECT object_id, context, offset, owner, inferred FROM _holders"},
    {load_finding,
     "SELECT kind, function_id, object, share, share_error, calls_per_s, ns_per_call, found_at_ns,"
     " hottest_file, hottest_line, process, thread, loop, holder, explanation FROM findings ORDER BY rank"},
    {load_experiment, "SELECT id, parent, hypothesis, function_id, priority, verdict, started_ns, ended_ns,"
                      " cost_predicted, cost_observed, share, object, process, thread, loop FROM experiments"},
    {load_refinement, "SELECT parent, child FROM refinements"},
    {load_cost, "SELECT time_ns, cost FROM costs"},
    {load_syscalls, "SELECT name, number, count FROM syscalls"},
    {load_site, "SELECT function_id, offset, opcode, target, count FROM sites"},
};

Draft *draft_read(Profile *profile, GError **error)
{
    if (profile_is_flow(profile)) {
        fail(error, SONDE_ERROR_USAGE,
             "%s is a profile of flow, whose verdicts rest on one run and its names, so it can't be merged or "
             "symbolized; run sonde flow again, on the whole job or with the debug information in place",
             profile_name(profile));
        return NULL;
    }
    g_autoptr(Draft) draft = draft_new();
    if (profile_is_counted(profile)) {
        counts_free(draft->counts);
        draft->counts = count_reader_take_all(profile);
    }
    int64_t weight_ns = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++) {
        g_autoptr(Query) query = profile_query(profile, tables[i].sql);
        while (profile_check(profile, NULL) && profile_next_row(profile, query))
            tables[i].load(&(Row){profile, draft, query, &weight_ns, 0});
    }
    profile_expect_mode(profile, value_string(draft_get(draft, "mode")));
    return profile_check(profile, error) ? g_steal_pointer(&draft) : NULL;
}

Draft *draft_load(const char *path, GError **error)
{
    g_autoptr(Profile) profile = profile_open(path, error);
    return profile ? draft_read(profile, error) : NULL;
}
