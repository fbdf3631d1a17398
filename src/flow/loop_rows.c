#include "flow/loop_rows.h"

#include "base/scoped.h"
#include "flow/indices.h"
#include "flow/remainder.h"
#include "flow/tasks.h"

enum {
    MOST_DEPENDENCE_ROWS = 200 /* for one loop */
};

static bool is_remainder(const Judge *judge, const SourceLoop *loop, const MachineLoop *copy, int line)
{
    const Values *values = judge_values(judge, copy->routine);
    if (!values || (line && loop->point.spot.line && line != loop->point.spot.line))
        return false;
    EACH_POINTER (MachineLoop, other, loop->copies)
        if (remainder_joins(values, other, copy))
            return true;
    return false;
}

/* Among the loops from `first` on, or a new one. */
static SourceLoop *source_of(const Judge *judge, const MachineLoop *copy, SourcePoint point, GPtrArray *loops,
                             guint first)
{
    for (guint i = first; i < loops->len; i++)
        if (source_points_equal(((const SourceLoop *)g_ptr_array_index(loops, i))->point, point))
            return g_ptr_array_index(loops, i);
    for (guint i = first; i < loops->len; i++) {
        SourceLoop *loop = g_ptr_array_index(loops, i);
        if (!is_remainder(judge, loop, copy, point.spot.line))
            continue;
        if (!loop->point.spot.line)
            source_loop_place(loop, point);
        return loop;
    }
    g_ptr_array_add(loops, source_loop_new(point));
    return g_ptr_array_index(loops, loops->len - 1);
}

static void judge_routine(const Judge *judge, const Routine *routine, GPtrArray *loops)
{
    guint first = loops->len;
    for (size_t i = 0; i < routine->plan->loop_count; i++) {
        MachineLoop *copy = routine->loops[i];
        if (!copy || copy->totals.iterations == 0)
            continue;
        judge_forget(judge);
        Judgement judgement = judge_loop(judge, copy);
        SourcePoint point = names_point(judge->names, judgement.heading);
        source_loop_add(copy->source = source_of(judge, copy, point, loops, first), copy, judgement);
    }
}

static bool descends_from(const SourceLoop *loop, const SourceLoop *ancestor)
{
    while (loop && loop != ancestor)
        loop = loop->parent;
    return loop;
}

/* Through recursion, each of two loops may lie in the other. */
static void find_parent(SourceLoop *loop)
{
    uint64_t most_work = 0;
    EACH_POINTER (MachineLoop, copy, loop->copies) {
        SourceLoop *parent = copy->parent ? copy->parent->source : NULL;
        if (copy->work_in_parent >= most_work && !descends_from(parent, loop)) {
            loop->parent = parent;
            most_work = copy->work_in_parent;
        }
    }
}

static int compare_work(const void *a, const void *b)
{
    return COMPARE((*(SourceLoop *const *)b)->totals.work, (*(SourceLoop *const *)a)->totals.work);
}

static void add_after_parents(SourceLoop *loop, GPtrArray *ordered)
{
    if (!loop || loop->id)
        return;
    add_after_parents(loop->parent, ordered);
    g_ptr_array_add(ordered, loop);
    loop->id = ordered->len;
    loop->row.parent = loop->parent ? loop->parent->id : 0;
}

/* Returns whether some dependences were left out. */
static bool add_rows(Draft *draft, const SourceLoop *loop)
{
    static const char *const roles[] = {"induction", "private", "lastprivate", "reduction"};
    const GArray *dependences = loop->judgement.dependences;
    draft_add_loop(draft, &loop->row);
    for (guint i = 0; i < MIN(dependences->len, MOST_DEPENDENCE_ROWS); i++) {
        DependenceRow row = g_array_index(dependences, DependenceRow, i);
        row.loop = loop->id;
        draft_add_dependence(draft, &row);
    }
    EACH_ITEM (LoopVariable, variable, loop->judgement.variables)
        draft_add_loop_variable(
            draft, &(LoopVariableRow){loop->id, variable->name.text, roles[variable->role], variable->operation});
    return dependences->len > MOST_DEPENDENCE_ROWS || loop->totals.doubts & DOUBT_TOO_MANY;
}

static void add_all_rows(const Names *names, const GPtrArray *loops, const GArray *tasks)
{
    Draft *draft = catalog_draft(names->observed->catalog);
    unsigned cut_count = 0;
    EACH_POINTER (SourceLoop, loop, loops)
        cut_count += add_rows(draft, loop);
    if (cut_count)
        draft_add_skipped(draft,
                          names_format(names, "some dependences of %u loop%s", cut_count, cut_count == 1 ? "" : "s"),
                          names_format(names,
                                       "each has many already, so later ones were not all looked for, counts are at "
                                       "least what they say, and %d at most are listed",
                                       MOST_DEPENDENCE_ROWS));
    EACH_ITEM (TaskGroup, group, tasks) {
        group->row.loop = group->loop && group->loop->source ? group->loop->source->id : 0;
        draft_add_task(draft, &group->row);
    }
}

GPtrArray *loop_rows_add(const Observed *observed, const Names *names)
{
    g_auto(Judge) judge = judge_begin(observed, names);
    g_autoptr(GPtrArray) loops = g_ptr_array_new();
    EACH_ROUTINE (routine, observed)
        judge_routine(&judge, routine, loops);
    indices_add_private(loops, names);
    g_ptr_array_sort(loops, compare_work);
    EACH_POINTER (SourceLoop, loop, loops) {
        source_loop_conclude(loop, names);
        grain_of_loop(loop, observed->work);
    }
    for (guint i = loops->len; i-- > 0;)
        find_parent(g_ptr_array_index(loops, i));
    GPtrArray *ordered = g_ptr_array_new_with_free_func(source_loop_free);
    EACH_POINTER (SourceLoop, loop, loops)
        add_after_parents(loop, ordered);
    g_autoptr(GArray) tasks = tasks_find(&judge);
    grain_rank(ordered, tasks, observed->work);
    add_all_rows(names, ordered, tasks);
    return ordered;
}
