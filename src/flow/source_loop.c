#include "flow/source_loop.h"

#include "base/scoped.h"
#include "flow/wording.h"

void source_loop_place(SourceLoop *loop, SourcePoint point)
{
    loop->point = point;
    loop->row.spot = point.spot;
    loop->row.inlined = point.inlined;
}

SourceLoop *source_loop_new(SourcePoint point)
{
    SourceLoop *loop = g_new0(SourceLoop, 1);
    source_loop_place(loop, point);
    loop->copies = g_ptr_array_new();
    loop->judgement = (Judgement){g_array_new(FALSE, FALSE, sizeof(LoopVariable)),
                                  .dependences = g_array_new(FALSE, FALSE, sizeof(DependenceRow))};
    return loop;
}

void source_loop_free(void *data)
{
    SourceLoop *loop = data;
    g_ptr_array_unref(loop->copies);
    judgement_clear(&loop->judgement);
    g_free(loop);
}

/* Outer loops come first. One inside another copy is the same loop, which the compiler has split by its paths. */
static bool is_inside_copy(const SourceLoop *loop, const MachineLoop *copy)
{
    EACH_POINTER (MachineLoop, other, loop->copies)
        if (plan_loop_is_in(copy->routine->plan, copy->index, other->index))
            return true;
    return false;
}

static void add_totals(SourceLoop *loop, const MachineLoop *copy)
{
    LoopRecord totals = copy->totals;
    if (is_inside_copy(loop, copy)) {
        uint64_t iterations = totals.iterations - MIN(totals.iterations, totals.entries);
        totals = (LoopRecord){.iterations = iterations,
                              .outer_iterations = iterations,
                              .most_iterations = totals.most_iterations,
                              .most_tracked_iterations = totals.most_tracked_iterations};
    }
    loop_record_add(&loop->totals, &totals);
}

void source_loop_add(SourceLoop *loop, MachineLoop *copy, Judgement judgement)
{
    Judgement *all = &loop->judgement;
    if (copy->totals.work >= loop->busiest_work) {
        loop->busiest_work = copy->totals.work;
        loop->row.offset = plan_loops(copy->routine->plan)[copy->index].head_offset;
        loop->row.lanes = judgement.lanes;
    }
    add_totals(loop, copy);
    g_ptr_array_add(loop->copies, copy);
    g_array_append_vals(all->variables, judgement.variables->data, judgement.variables->len);
    g_array_append_vals(all->dependences, judgement.dependences->data, judgement.dependences->len);
    all->early_exit = all->early_exit.function ? all->early_exit : judgement.early_exit;
    all->unused_exit = all->unused_exit.function ? all->unused_exit : judgement.unused_exit;
    all->doubt = all->doubt ?: judgement.doubt;
    all->has_unused_code |= judgement.has_unused_code;
    judgement_clear(&judgement);
}

static int compare_ends(const void *a, const void *b)
{
    const DependenceRow *left = a;
    const DependenceRow *right = b;
    return COMPARE(left->kind, right->kind) ?: spot_compare(left->from, right->from) ?: spot_compare(left->to, right->to)
               ?: COMPARE(left->is_blocking, right->is_blocking) ?: COMPARE(left->medium, right->medium) ?: g_strcmp0(left->variable, right->variable);
}

static bool is_nameless(const DependenceRow *row)
{
    return g_str_has_prefix(row->variable, NAMELESS_REGISTER);
}

/* What most needs explaining comes first. */
static int compare_weights(const void *a, const void *b)
{
    const DependenceRow *left = a;
    const DependenceRow *right = b;
    return COMPARE(right->is_blocking, left->is_blocking) ?: COMPARE(left->kind, right->kind) ?: COMPARE(is_nameless(left), is_nameless(right)) ?: COMPARE(left->distance, right->distance) ?: COMPARE(right->count, left->count);
}

/* The machine has several instructions for what the source says once. */
static void merge_dependences(GArray *rows)
{
    g_array_sort(rows, compare_ends);
    guint count = 0;
    EACH_ITEM (DependenceRow, row, rows) {
        DependenceRow *kept = &g_array_index(rows, DependenceRow, count - (count > 0));
        if (count == 0 || compare_ends(kept, row) != 0) {
            g_array_index(rows, DependenceRow, count++) = *row;
            continue;
        }
        kept->count += row->count;
        kept->distance = MIN(kept->distance, row->distance);
        kept->is_exact &= row->is_exact;
    }
    g_array_sort(g_array_set_size(rows, count), compare_weights);
}

static int compare_variables(const void *a, const void *b)
{
    static const int precedence[] = {
        [ROLE_REDUCTION] = 0, [ROLE_INDUCTION] = 1, [ROLE_LAST_PRIVATE] = 2, [ROLE_PRIVATE] = 3};
    const LoopVariable *left = a;
    const LoopVariable *right = b;
    return g_strcmp0(left->name.text, right->name.text) ?: COMPARE(precedence[left->role], precedence[right->role]) ?: g_strcmp0(left->operation, right->operation) ?: COMPARE(ABS(left->step), ABS(right->step));
}

static bool is_blocking(const SourceLoop *loop, const char *variable)
{
    EACH_ITEM (DependenceRow, row, loop->judgement.dependences)
        if (row->is_blocking && g_str_equal(row->variable, variable))
            return true;
    return false;
}

/* A nameless register is worth a mention only where no name has its role. */
static bool is_needless(const GArray *variables, const LoopVariable *variable)
{
    EACH_ITEM (LoopVariable, other, variables)
        if (variable->is_in_register && !variable->name.is_in_source && other->role == variable->role &&
            g_strcmp0(other->operation, variable->operation) == 0 &&
            (other->name.is_in_source || !other->is_in_register))
            return true;
    return false;
}

/* One description, such as "the frame of main", may stand for several things. */
static bool is_same_variable(const LoopVariable *a, const LoopVariable *b)
{
    bool are_nameless_reductions = !a->name.is_in_source && a->role == ROLE_REDUCTION && b->role == ROLE_REDUCTION;
    return g_str_equal(a->name.text, b->name.text) &&
           (!are_nameless_reductions || g_str_equal(a->operation, b->operation));
}

static void merge_variables(const SourceLoop *loop)
{
    g_autoptr(GArray) all = g_array_copy(loop->judgement.variables);
    GArray *kept = g_array_set_size(loop->judgement.variables, 0);
    g_array_sort(all, compare_variables);
    const LoopVariable *previous = NULL;
    EACH_ITEM (LoopVariable, variable, all) {
        bool is_new = !previous || !is_same_variable(variable, previous);
        if (is_new && !is_needless(all, variable) &&
            (variable->role == ROLE_REDUCTION || !is_blocking(loop, variable->name.text)))
            g_array_append_val(kept, *variable);
        previous = variable;
    }
}

static LoopVerdict verdict_of(const SourceLoop *loop)
{
    const Judgement *judgement = &loop->judgement;
    bool is_blocked =
        judgement->dependences->len > 0 && g_array_index(judgement->dependences, DependenceRow, 0).is_blocking;
    if (loop->totals.most_tracked_iterations < 2)
        return VERDICT_UNKNOWN;
    if (is_blocked || judgement->early_exit.function)
        return VERDICT_SERIAL;
    if (judgement->doubt)
        return VERDICT_UNKNOWN;
    EACH_ITEM (LoopVariable, variable, judgement->variables)
        if (variable->role == ROLE_REDUCTION)
            return VERDICT_REDUCTION;
    return judgement->dependences->len > 0 ? VERDICT_REDUCTION : VERDICT_PARALLEL;
}

void source_loop_conclude(SourceLoop *loop, const Names *names)
{
    LoopRow *row = &loop->row;
    merge_dependences(loop->judgement.dependences);
    merge_variables(loop);
    row->copies = loop->copies->len;
    row->entries = loop->totals.entries;
    row->iterations = loop->totals.iterations;
    row->most_iterations = loop->totals.most_iterations;
    row->verdict = verdict_of(loop);
    row->reason = wording_reason(loop, names);
    row->clause = row->verdict <= VERDICT_REDUCTION ? wording_clause(loop, names) : NULL;
}
