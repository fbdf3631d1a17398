/* A vectoriser makes a new test for its loop, which then has the line of whatever comes before it. The heading's own
 * line survives on the branches that guard the loop, just above the first line of its body. */
#include "base/scoped.h"
#include "flow/trial.h"

enum {
    MOST_LINES_ABOVE = 3
};

/* No heading does this. */
static bool is_work(const Step *step)
{
    const Operation *operation = &step->operation;
    bool is_arithmetic = operation->kind >= OPERATION_ADD && operation->kind <= OPERATION_MULTIPLY;
    return (operation->stores && !step->slot && !operation->stack_change) ||
           (is_arithmetic && (operation->is_float || (operation->lanes > 1 && operation->loads)));
}

/* 0 in another file. */
static int line_of(const Trial *trial, const Step *step)
{
    SourceSpot spot = names_spot(trial->judge->names, step_place(step));
    return g_strcmp0(spot.file, names_spot(trial->judge->names, trial->found.test).file) == 0 ? spot.line : 0;
}

/* 0 if the test has a line of its own, or there are loops inside. */
static int first_line_of_body(const Trial *trial)
{
    int test_line = names_spot(trial->judge->names, trial->found.test).line;
    int first = test_line;
    bool is_borrowed = false;
    EACH_ITEM (Step, step, trial->values->steps) {
        if (!loop_holds(trial->loop, step->node))
            continue;
        if (step->node->loop != trial->loop->index)
            return 0;
        int line = is_work(step) ? line_of(trial, step) : 0;
        is_borrowed |=
            line == test_line || (step->operation.kind == OPERATION_MASK && line_of(trial, step) == test_line);
        first = line && line < first && line + MOST_LINES_ABOVE >= first ? line : first;
    }
    return is_borrowed ? first : 0;
}

static bool leaves_outer_loop(const Trial *trial, const Node *node)
{
    const Plan *plan = node->routine->plan;
    if (node->loop < 0 || node->loop == trial->loop->index || !plan_loop_is_in(plan, trial->loop->index, node->loop))
        return false;
    for (const Arc *arc = node->out; arc; arc = arc->next_out)
        if (!plan_loop_is_in(plan, arc->to->loop, node->loop))
            return true;
    return false;
}

/* Returns false if the line is another statement's or an outer loop's. */
static bool find_guard(const Trial *trial, int line, Place *guard)
{
    const Names *names = trial->judge->names;
    EACH_ITEM (Step, step, trial->values->steps) {
        bool is_branch = step->operation.flow == FLOW_BRANCH;
        if ((!is_branch && !is_work(step)) || line_of(trial, step) != line)
            continue;
        if (!is_branch || leaves_outer_loop(trial, step->node))
            return false;
        if (!loop_holds(trial->loop, step->node) &&
            names_point(names, step_place(step)).calls == names_point(names, trial->found.test).calls)
            *guard = step_place(step);
    }
    return true;
}

/* Whether a branch comes before all the work on a line, as where a whole loop is written on one. */
static bool starts_with_branch(const Trial *trial, int line)
{
    int branch_column = INT_MAX, work_column = INT_MAX;
    EACH_ITEM (Step, step, trial->values->steps) {
        bool is_branch = step->operation.flow == FLOW_BRANCH;
        int *first = is_branch ? &branch_column : &work_column;
        int column = (is_branch || is_work(step)) && line_of(trial, step) == line
                         ? names_point(trial->judge->names, step_place(step)).column
                         : INT_MAX;
        *first = MIN(*first, column);
    }
    return branch_column < work_column;
}

Place trial_find_heading(const Trial *trial)
{
    int first = trial->found.lanes > 1 ? first_line_of_body(trial) : 0;
    if (first == 0 || starts_with_branch(trial, first))
        return trial->found.test;
    Place guard = {0};
    for (int line = first - 1; line > 0 && line >= first - MOST_LINES_ABOVE && find_guard(trial, line, &guard); line--)
        if (guard.function)
            return guard;
    return trial->found.test;
}
