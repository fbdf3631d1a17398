#include "base/scoped.h"
#include "flow/trial.h"

enum {
    MOST_KEPT_FUNCTIONS = 32,
    MERIT_LEAVES = 1,
    MERIT_HAS_LINE = 8,
};

Judge judge_begin(const Observed *observed, const Names *names)
{
    return (Judge){observed, names, g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)values_free)};
}

void judge_clear(Judge *judge)
{
    g_hash_table_unref(judge->values);
}

Values *judge_values(const Judge *judge, const Routine *routine)
{
    if (!g_hash_table_contains(judge->values, routine))
        g_hash_table_insert(judge->values, (void *)routine, values_build(routine));
    return g_hash_table_lookup(judge->values, routine);
}

void judge_forget(const Judge *judge)
{
    if (g_hash_table_size(judge->values) > MOST_KEPT_FUNCTIONS)
        g_hash_table_remove_all(judge->values);
}

void trial_add_variable(Trial *trial, const LoopVariable *variable)
{
    g_array_append_vals(trial->found.variables, variable, 1);
}

bool trial_is_blocked(const Trial *trial)
{
    EACH_ITEM (DependenceRow, row, trial->found.dependences)
        if (row->is_blocking)
            return true;
    return false;
}

void trial_set_alibi(const Trial *trial, Place store, const Alibi *alibi)
{
    g_hash_table_insert(trial->alibis, place_to_key(store), g_memdup2(alibi, sizeof *alibi));
}

/* Reads after the loop don't matter, but a callee's can't be told from those. */
static bool is_read_unseen(const Trial *trial, const Values *values, const Step *store)
{
    int32_t offset = step_place(store).offset;
    EACH_ITEM (Contact, write, values->routine->writes) {
        if (write->offset != offset)
            continue;
        const Step *reader = values_step_at(values, write->other);
        bool is_outside = reader && values == trial->values && !loop_holds(trial->loop, reader->node);
        if (!is_outside && !(reader && reader->slot && reader->slot == store->slot))
            return true;
    }
    return false;
}

static bool has_fixed_address(const Trial *trial, const Step *store)
{
    if (store->slot || !trial->values || !loop_holds(trial->loop, store->node))
        return store->slot;
    EACH_USER (user, store->stored)
        if (user->origin == VALUE_OF_STORE && user->step == store)
            return !variance_of(&trial->variances, user->inputs[1]) && !variance_of(&trial->variances, user->inputs[2]);
    return false;
}

/* Whether something read what the store wrote, before the loop overwrote it. */
static bool is_consumed(const Trial *trial, const Step *store)
{
    EACH_ITEM (Link, link, trial->loop->links)
        if (link->kind != LINK_WAR && place_equals(link->from, step_place(store)) &&
            (link->kind != LINK_WAW || link->traits & TRAIT_CONSUMED))
            return true;
    return false;
}

bool trial_accept_reduction(const Trial *trial, const Values *values, const Reduction *reduction, uint16_t own_slot)
{
    bool is_in_loop = values == trial->values;
    EACH_POINTER (Step, echo, reduction->echoes) {
        if (own_slot && echo->slot == own_slot)
            continue;
        bool is_looked_at =
            (is_consumed(trial, echo) || !is_in_loop) && (!echo->slot || is_read_unseen(trial, values, echo));
        if (is_looked_at || !has_fixed_address(trial, echo))
            return false;
    }
    EACH_POINTER (Step, mark, reduction->marks)
        if (!has_fixed_address(trial, mark))
            return false;
    EACH_POINTER (Step, mark, reduction->marks)
        if (!is_consumed(trial, mark))
            trial_set_alibi(trial, step_place(mark),
                            &(Alibi){ROLE_REDUCTION, .operation = reduction_companion_operation(reduction)});
    EACH_POINTER (Step, echo, reduction->echoes)
        if (is_in_loop && !(own_slot && echo->slot == own_slot))
            trial_set_alibi(
                trial, step_place(echo),
                &(Alibi){ROLE_REDUCTION, reduction->operation, reduction->is_float, true, .slot = echo->slot});
    return true;
}

static bool leads_out(const MachineLoop *loop, uint64_t addr)
{
    const Routine *routine = loop->routine;
    const PlannedBlock *block = plan_block_at(routine->plan, routine_place(routine, addr).offset);
    return !function_holds(routine->function, addr) || !block ||
           !plan_loop_is_in(routine->plan, block->loop, loop->index);
}

static bool has_gone_to(const Node *node, uint64_t addr)
{
    for (const Arc *arc = node->out; arc; arc = arc->next_out)
        if (routine_addr(node->routine, arc->to->offset) == addr)
            return true;
    return node->calls && !function_holds(node->routine->function, addr);
}

static bool comes_first(const Trial *trial, Place place, Place other)
{
    SourcePoint a = names_point(trial->judge->names, place);
    SourcePoint b = names_point(trial->judge->names, other);
    return (COMPARE(a.depth, b.depth) ?: COMPARE(a.spot.line, b.spot.line) ?: COMPARE(a.column, b.column)) < 0;
}

/* Of the ways out, a counted one that was taken is most likely the heading's; and then the first in the source. */
static void consider_as_test(Trial *trial, Place place, int merit)
{
    int line = names_spot(trial->judge->names, place).line;
    merit += line ? MERIT_HAS_LINE : 0;
    if (merit > trial->test_merit ||
        (merit == trial->test_merit && line && comes_first(trial, place, trial->found.test))) {
        trial->found.test = place;
        trial->test_merit = merit;
    }
}

static void judge_branch(Trial *trial, const Step *branch)
{
    const Operation *operation = &branch->operation;
    const uint64_t targets[] = {operation->target, operation->addr + operation->length};
    bool is_own = branch->node->loop == trial->loop->index;
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++) {
        bool is_used = has_gone_to(branch->node, targets[i]);
        if (!leads_out(trial->loop, targets[i])) {
            trial->found.has_unused_code |= !is_used;
            continue;
        }
        bool is_counted = is_own && variance_of(&trial->variances, branch->result) != VARIANCE_DATA;
        if (!is_counted)
            *(is_used ? &trial->found.early_exit : &trial->found.unused_exit) = step_place(branch);
        consider_as_test(trial, step_place(branch), !is_own ? 0 : MERIT_LEAVES + (is_counted && is_used));
    }
}

static void judge_control(Trial *trial, const Node *node)
{
    const Step *last = values_last_step(trial->values, node);
    EACH_STEP (step, trial->values, node)
        if (node->loop == trial->loop->index)
            trial->found.lanes = MAX(trial->found.lanes, step->operation.lanes);
    if (last->operation.flow == FLOW_BRANCH) {
        judge_branch(trial, last);
        return;
    }
    for (const Arc *arc = node->out; arc; arc = arc->next_out)
        if (!loop_holds(trial->loop, arc->to))
            trial->found.early_exit = step_place(last);
}

static const char *doubt_of(const MachineLoop *loop)
{
    static const struct {
        Doubt doubt;
        const char *reason;
    } reasons[] = {
        {DOUBT_DROPPED, "shadow memory reached --max-memory and was dropped while it ran"},
        {DOUBT_THREADS, "other threads used the same memory while it ran"},
        {DOUBT_MIDWAY, "control came into it past its head, as a coroutine's does"},
        {DOUBT_TOO_DEEP, "it is nested too deeply for all its reads to be remembered"},
        {DOUBT_TOO_MANY, "it has too many dependences for all to be kept"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(reasons); i++)
        if (loop->totals.doubts & reasons[i].doubt)
            return reasons[i].reason;
    return NULL;
}

Judgement judge_loop(const Judge *judge, const MachineLoop *loop)
{
    g_autoptr(GHashTable) alibis = g_hash_table_new_full(pair_hash, NULL, NULL, g_free);
    Place head = {loop->routine->id, plan_loops(loop->routine->plan)[loop->index].head_offset};
    Trial trial = {judge, loop, judge_values(judge, loop->routine), .alibis = alibis,
                   .found = {g_array_new(FALSE, FALSE, sizeof(LoopVariable)),
                             g_array_new(FALSE, FALSE, sizeof(DependenceRow)), head, head, .doubt = doubt_of(loop),
                             .lanes = 1}};
    if (trial.values) {
        trial.variances = variances_begin(judge->observed, loop, trial.values);
        EACH_POINTER (Node, node, loop->routine->nodes)
            if (loop_holds(loop, node))
                judge_control(&trial, node);
        trial.found.heading = trial_find_heading(&trial);
        if (loop->totals.most_iterations > 1)
            trial_judge_carried(&trial);
    } else {
        trial.found.doubt = "its function is too large, or its code can't be read";
    }
    if (loop->totals.doubts & DOUBT_ABANDONED && !trial.found.early_exit.function)
        trial.found.early_exit = trial.found.test;
    /* A test at the top runs once more, and what it reads of a lone iteration is no dependence. */
    if (loop->totals.most_iterations > 1)
        trial_judge_links(&trial);
    if (trial.values && !trial_is_blocked(&trial))
        trial_judge_hidden(&trial);
    variances_clear(&trial.variances);
    return trial.found;
}

void judgement_clear(Judgement *judgement)
{
    g_array_unref(judgement->variables);
    g_array_unref(judgement->dependences);
}
