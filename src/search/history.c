#include "search/history.h"

#include "base/scoped.h"
#include "profile/draft_rows.h"

const char *const hypothesis_names[HYPOTHESIS_COUNT] = {
    "slow", "many_calls", "cpu", "lock", "io", "small_io", "wait", "imbalance", "throttled", "runqueue", "faults",
};

static void experiment_free(void *experiment)
{
    g_free(((Experiment *)experiment)->study);
    g_free(experiment);
}

History history_new(void)
{
    History history = {
        .experiments = g_ptr_array_new_with_free_func(experiment_free),
        .refinements = g_array_new(FALSE, FALSE, sizeof(Refinement)),
        .known_refinements = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
    };
    history_add(&history,
                &(Experiment){.priority = PRIORITY_MEDIUM, .verdict = VERDICT_TRUE, .ended_ns = NEVER, .share = 1});
    return history;
}

void history_clear(History *history)
{
    g_ptr_array_unref(history->experiments);
    g_array_unref(history->refinements);
    g_hash_table_unref(history->known_refinements);
}

/* An edge leads only to a later experiment, so recursion in the program makes no cycle here. */
static void add_refinement(const History *history, Refinement refinement)
{
    if (refinement.parent && refinement.parent < refinement.child &&
        g_hash_table_add(history->known_refinements, g_memdup2(&refinement, sizeof refinement)))
        g_array_append_val(history->refinements, refinement);
}

Experiment *history_add(const History *history, const Experiment *experiment)
{
    Experiment *added = g_memdup2(experiment, sizeof *experiment);
    g_ptr_array_add(history->experiments, added);
    added->id = history->experiments->len;
    add_refinement(history, (Refinement){added->parent, added->id});
    return added;
}

void history_link(const History *history, const Experiment *parent, const Experiment *child)
{
    add_refinement(history, (Refinement){parent->id, child->id});
}

void history_add_to_draft(const History *history, Draft *draft, int64_t end_ns)
{
    static const char *const priorities[] = {
        [PRIORITY_HIGH] = "high", [PRIORITY_MEDIUM] = "medium", [PRIORITY_LOW] = "low"};
    static const char *const verdicts[] = {
        [VERDICT_UNKNOWN] = "unknown", [VERDICT_TRUE] = "true", [VERDICT_FALSE] = "false"};
    EACH_POINTER (Experiment, experiment, history->experiments) {
        int64_t ended_ns = MIN(experiment->ended_ns, end_ns);
        double duration_ns = (double)MAX(ended_ns - experiment->started_ns, 1);
        ProbeTotals probe = experiment->study ? experiment->study->totals : (ProbeTotals){0};
        ExperimentRow row = {
            .id = experiment->id,
            .parent = experiment->parent,
            .hypothesis = hypothesis_names[experiment->hypothesis],
            .focus = experiment->focus,
            .priority = priorities[experiment->priority],
            .verdict = verdicts[experiment->verdict],
            .started_ns = (double)experiment->started_ns,
            .ended_ns = (double)ended_ns,
            .cost_predicted = probe.predicted_ns / duration_ns,
            .cost_observed = probe.cost_ns / duration_ns,
            .share = experiment->share,
            .object = experiment->object ? draft_object_row(draft, experiment->object)->name : NULL,
            .process = experiment->process,
            .thread = experiment->thread,
            .loop = experiment->loop,
        };
        draft_add_experiment(draft, &row);
    }
    EACH_ITEM (Refinement, refinement, history->refinements)
        draft_add_refinement(draft, refinement->parent, refinement->child);
}
