#include "report/diff/comparison.h"

#include "base/scoped.h"
#include "report/needs.h"
#include "report/sections.h"

static Measure measure_of(const json_t *overview)
{
    if (need_is_met(NEEDS_COUNTS, overview))
        return MEASURE_INSTRUCTIONS;
    return need_is_met(NEEDS_SAMPLES, overview) ? MEASURE_TIME : MEASURE_CALLS;
}

static bool check_fits(const Comparison *comparison, const json_t *overview, GError **error)
{
    const json_t *first = json_array_get(comparison->runs[SIDE_OLD], 0);
    return measure_of(overview) == measure_of(first) ||
           fail(error, SONDE_ERROR_USAGE,
                "%s is of sonde %s, and %s of sonde %s, so they measure different things; make both with one command",
                field_text(first, "profile", ""), field_text(document_run(first), "mode", "?"),
                field_text(overview, "profile", ""), field_text(document_run(overview), "mode", "?"));
}

/* The first look at a profile. */
static bool comparison_note(Comparison *comparison, Side side, const char *path, GError **error)
{
    g_autoptr(Profile) profile = profile_open(path, error);
    if (!profile)
        return false;
    if (profile_is_flow(profile))
        return fail(error, SONDE_ERROR_USAGE,
                    "%s is a profile of flow, which has no call paths to compare; run: sonde count -- CMD", path);
    json_t *overview = json_pack("{so}", "profile", document_string(path));
    json_array_append_new(comparison->runs[side], overview);
    overview_build(profile, overview);
    FunctionTable functions = function_table_read(profile);
    g_array_append_val(comparison->tables, functions);
    matcher_note(comparison->matcher, side, &functions);
    comparison->measure = measure_of(overview);
    comparison->is_exact &= comparison->measure != MEASURE_TIME;
    EACH_ITEM (FunctionFacts, function, functions.rows)
        comparison->is_exact &= function->calls_are_exact || function->calls == 0;
    g_autoptr(json_t) grain = document_select(profile, "SELECT avg(weight_ns) AS ns FROM samples"
                                                       " WHERE state = 'running' AND cause != 'unseen'");
    comparison->grain = fmax(comparison->grain, field_number(json_array_get(grain, 0), "ns"));
    return profile_check(profile, error) && check_fits(comparison, overview, error) &&
           (comparison->time == TIME_RUNNING ||
            need_check(NEEDS_THREADS, profile, overview, "--state", "option", error));
}

/* Each probed function as a root, weighed by its calls. */
static Stacks stacks_of_calls(const FunctionTable *functions)
{
    Stacks stacks = stacks_new();
    for (FunctionId id = 1; id <= function_table_last(functions); id++) {
        PathNode node = {.key.function = id, .self.work = function_table_at(functions, id)->calls};
        g_array_append_val(stacks.nodes, node);
    }
    return stacks;
}

typedef struct {
    Side side;
    unsigned number; /* on its side, from 1 */
    const FunctionTable *functions;
    const FunctionId *ids;
    const Stacks *stacks;
} Run;

static void add_paths(Comparison *comparison, const Run *run)
{
    g_free(stack_merger_add(&comparison->tree, run->stacks, run->ids));
    const Stacks *tree = &comparison->tree.stacks;
    g_array_set_size(comparison->paths, tree->nodes->len);
    g_autofree Weight *totals = stacks_totals(tree);
    for (StackId id = 1; id <= stacks_last(tree); id++) {
        PathFigures *figures = comparison_path(comparison, id);
        figure_add(&figures->self, run->side, run->number, (double)stacks_at(tree, id)->self.work);
        figure_add(&figures->total, run->side, run->number, (double)totals[id].work);
    }
}

/* The tree holds this run's weights alone. A profile of counts knows better totals, where calls are folded. */
static void add_functions(Comparison *comparison, const Run *run)
{
    guint count = g_array_set_size(comparison->functions, matcher_last(comparison->matcher) + 1)->len;
    g_autofree FunctionWeights *weights = stacks_by_function(&comparison->tree.stacks, count);
    g_autofree uint64_t *calls = g_new0(uint64_t, count);
    g_autofree bool *is_probed = g_new0(bool, count);
    for (FunctionId id = 1; id <= function_table_last(run->functions); id++) {
        const FunctionFacts *function = function_table_at(run->functions, id);
        FunctionId common = run->ids[id];
        calls[common] += function->calls;
        is_probed[common] |= function->calls_are_exact || function->calls > 0;
        comparison_function(comparison, common)->total_is_estimate |= function->total_is_estimate;
        if (comparison->measure == MEASURE_INSTRUCTIONS)
            weights[common].total = MAX(weights[common].total, function->total);
    }
    uint64_t whole = 0;
    for (FunctionId id = 1; id < count; id++) {
        FunctionFigures *figures = comparison_function(comparison, id);
        figure_add(&figures->self, run->side, run->number, (double)weights[id].self);
        figure_add(&figures->total, run->side, run->number, (double)weights[id].total);
        figure_add(&figures->calls, run->side, run->number, (double)calls[id]);
        figures->probed_runs += is_probed[id];
        whole += weights[id].self;
    }
    figure_add(&comparison->whole, run->side, run->number, (double)whole);
}

static bool comparison_add(Comparison *comparison, Run run, const char *path, GError **error)
{
    g_autoptr(Profile) profile = profile_open(path, error);
    if (!profile)
        return false;
    g_auto(Stacks) stacks =
        comparison->measure == MEASURE_CALLS ? stacks_of_calls(run.functions) : stacks_read(profile);
    EACH_ITEM (PathNode, node, stacks.nodes)
        if (node->key.function > function_table_last(run.functions))
            profile_mark_damaged(profile, "it changed while it was read");
    if (!profile_check(profile, error))
        return false;
    g_autofree FunctionId *ids = matcher_match(comparison->matcher, run.functions);
    stacks_weigh_by(&stacks, comparison->time);
    run.ids = ids;
    run.stacks = &stacks;
    EACH_ITEM (PathNode, node, comparison->tree.stacks.nodes)
        node->self = (Weight){0};
    add_paths(comparison, &run);
    add_functions(comparison, &run);
    const json_t *overview = json_array_get(comparison->runs[run.side], run.number - 1);
    figure_add(&comparison->wall_ns, run.side, run.number, (double)field_count(document_run(overview), "wall_ns"));
    return true;
}

Comparison *comparison_read(char *const *const paths[SIDES], TimeKind time, GError **error)
{
    g_autoptr(Comparison) comparison = g_new(Comparison, 1);
    *comparison = (Comparison){
        .time = time,
        .is_exact = true,
        .runs = {json_array(), json_array()},
        .matcher = matcher_new(),
        .functions = g_array_new(FALSE, TRUE, sizeof(FunctionFigures)),
        .tree = stack_merger_new(false),
        .paths = g_array_new(FALSE, TRUE, sizeof(PathFigures)),
        .tables = g_array_new(FALSE, FALSE, sizeof(FunctionTable)),
    };
    for (Side side = 0; side < SIDES; side++)
        for (unsigned i = 0; paths[side][i]; i++)
            if (!comparison_note(comparison, side, paths[side][i], error))
                return NULL;
    const FunctionTable *functions = &g_array_index(comparison->tables, FunctionTable, 0);
    for (Side side = 0; side < SIDES; side++)
        for (unsigned i = 0; paths[side][i]; i++)
            if (!comparison_add(comparison, (Run){side, i + 1, .functions = functions++}, paths[side][i], error))
                return NULL;
    return g_steal_pointer(&comparison);
}

void comparison_free(Comparison *comparison)
{
    matcher_free(comparison->matcher);
    EACH_ITEM (FunctionTable, table, comparison->tables)
        function_table_clear(table);
    for (Side side = 0; side < SIDES; side++)
        json_decref(comparison->runs[side]);
    stack_merger_clear(&comparison->tree);
    g_array_unref(comparison->functions);
    g_array_unref(comparison->paths);
    g_array_unref(comparison->tables);
    g_free(comparison);
}
