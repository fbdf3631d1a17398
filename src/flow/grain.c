#include "flow/grain.h"

#include "base/scoped.h"

/* To start a team and wait for it, in instructions' worth of time: about 1.5, 3 and 8 µs, as OpenMP runtimes take. */
static const double team_work[CORE_COUNTS] = {5000, 10000, 25000};

#define LEAST_GAIN 0.01      /* of the whole run, to be worth advising */
#define INNER_ADVANTAGE 1.05 /* that inner loops need over the one around them, which has fewer risks */

enum {
    RANKING_CORES = 1
};

static Grain grain_of_work(double work, double units, uint64_t program_work)
{
    return (Grain){(uint64_t)work, MIN(1, work / (double)MAX(program_work, 1)), work / MAX(units, 1),
                   UNMEASURED,     {UNMEASURED, UNMEASURED, UNMEASURED},        0};
}

static void estimate(Grain *grain, double *gains, size_t cores, double parallel_work, double teams,
                     uint64_t program_work)
{
    double work = (double)grain->instructions;
    double whole = MAX((double)program_work, work);
    gains[cores] = work - parallel_work - teams * team_work[cores];
    grain->speedups[cores] = whole / MAX(whole - gains[cores], 1);
}

void grain_of_loop(SourceLoop *loop, uint64_t program_work)
{
    const LoopRecord *totals = &loop->totals;
    Grain *grain = &loop->row.grain;
    *grain = grain_of_work((double)totals->work, (double)totals->outer_iterations, program_work);
    if (loop->row.verdict == VERDICT_SERIAL)
        grain->critical_instructions = (double)totals->work;
    if (loop->row.verdict > VERDICT_REDUCTION)
        return;
    grain->critical_instructions = (double)totals->critical_work;
    for (size_t i = 0; i < CORE_COUNTS; i++)
        estimate(grain, loop->gains, i, (double)totals->shared_work[i], (double)totals->outer_entries, program_work);
}

void grain_of_tasks(TaskGroup *group, double work, double critical_work, double rounds, uint64_t program_work)
{
    Grain *grain = &group->row.grain;
    *grain = grain_of_work(work, rounds * group->row.call_count, program_work);
    grain->critical_instructions = critical_work;
    for (size_t i = 0; i < CORE_COUNTS; i++) {
        /* The top of a recursion runs before or after its tasks, not beside them. */
        double shared_work = group->row.is_recursive ? critical_work + (work - critical_work) / CORES_AT(i)
                                                     : MAX(critical_work, work / CORES_AT(i));
        estimate(grain, group->gains, i, shared_work, rounds, program_work);
    }
}

static bool beats_inner_loops(const SourceLoop *loop)
{
    return loop->gains[RANKING_CORES] > 0 && loop->gains[RANKING_CORES] * INNER_ADVANTAGE >= loop->best_gain_inside;
}

static bool is_inside_chosen(const SourceLoop *loop)
{
    for (; loop; loop = loop->parent)
        if (beats_inner_loops(loop))
            return true;
    return false;
}

typedef struct {
    Grain *grain;
    double gain;
} Choice;

static int compare_choices(const void *a, const void *b)
{
    return COMPARE(((const Choice *)b)->gain, ((const Choice *)a)->gain);
}

/* The gain of the chosen loops that lie directly in the group's callees. */
static double gain_inside(const TaskGroup *group, const GPtrArray *loops)
{
    double gain = 0;
    EACH_POINTER (SourceLoop, loop, loops) {
        const MachineLoop *copy = g_ptr_array_index(loop->copies, 0);
        if (beats_inner_loops(loop) && !is_inside_chosen(loop->parent) &&
            g_ptr_array_find(group->callees, copy->routine, NULL))
            gain += loop->gains[RANKING_CORES];
    }
    return gain;
}

void grain_rank(const GPtrArray *loops, GArray *tasks, uint64_t program_work)
{
    g_autoptr(GArray) choices = g_array_new(FALSE, FALSE, sizeof(Choice));
    double least_gain = LEAST_GAIN * (double)program_work;
    for (guint i = loops->len; i-- > 0;) {
        const SourceLoop *loop = g_ptr_array_index(loops, i);
        if (loop->parent)
            loop->parent->best_gain_inside +=
                beats_inner_loops(loop) ? loop->gains[RANKING_CORES] : loop->best_gain_inside;
    }
    EACH_POINTER (SourceLoop, loop, loops)
        if (loop->gains[RANKING_CORES] > least_gain && beats_inner_loops(loop) && !is_inside_chosen(loop->parent))
            g_array_append_vals(choices, &(Choice){&loop->row.grain, loop->gains[RANKING_CORES]}, 1);
    EACH_ITEM (TaskGroup, group, tasks) {
        double gain = group->gains[RANKING_CORES];
        if (gain > least_gain && !is_inside_chosen(group->loop ? group->loop->source : NULL) &&
            gain > gain_inside(group, loops))
            g_array_append_vals(choices, &(Choice){&group->row.grain, gain}, 1);
    }
    g_array_sort(choices, compare_choices);
    for (guint i = 0; i < choices->len; i++)
        g_array_index(choices, Choice, i).grain->rank = i + 1;
}
