/* An optimiser can take a dependence of the source out of the compiled loop. These are the traces that it leaves. */
#include "base/scoped.h"
#include "flow/trial.h"

enum {
    MOST_HOPS = 4
};

static bool is_inside(const Trial *trial, const Step *step)
{
    return loop_holds(trial->loop, step->node);
}

static bool is_copy_of(const Trial *trial, Place place, const Step *step)
{
    const Names *names = trial->judge->names;
    return names_spot(names, place).line == names_spot(names, step_place(step)).line &&
           source_points_equal(names_point(names, place), names_point(names, step_place(step)));
}

/* Whether it is straight code beside the loop that has the source position of an access in it. */
static bool is_peeled(const Trial *trial, const Step *access)
{
    const Plan *plan = trial->loop->routine->plan;
    if (access->node->loop != plan_loops(plan)[trial->loop->index].parent ||
        !names_spot(trial->judge->names, step_place(access)).line)
        return false;
    EACH_ITEM (Step, step, trial->values->steps)
        if (is_inside(trial, step) && !step->slot && step->operation.stores == access->operation.stores &&
            step->operation.loads == access->operation.loads && is_copy_of(trial, step_place(access), step))
            return true;
    return false;
}

/* Where the loop itself reads what it wrote, that may be from an earlier call, and so may a peeled iteration's. */
static bool depends_on_peeled_iteration(const Trial *trial)
{
    bool is_linked = false;
    EACH_ITEM (Contact, flow, trial->loop->routine->plain_flows) {
        const Step *reader = values_step_at(trial->values, (Place){trial->loop->routine->id, flow->offset});
        const Step *writer = values_step_at(trial->values, flow->other);
        if (!reader || !writer || (reader->slot && writer->slot) ||
            !(is_inside(trial, reader) || is_inside(trial, writer)))
            continue;
        if (is_inside(trial, reader) && is_inside(trial, writer))
            return false;
        is_linked = is_linked || is_peeled(trial, is_inside(trial, reader) ? writer : reader);
    }
    return is_linked;
}

static bool is_stored_with_offset(const Trial *trial, const Datum *datum, int hops)
{
    EACH_USER (user, datum) {
        bool is_offset = user->kind == OPERATION_ADD || user->kind == OPERATION_SUBTRACT;
        if (loop_holds(trial->loop, user->node) &&
            (user->origin == VALUE_OF_STORE ? user->inputs[0] == datum
                                            : is_offset && hops > 0 && is_stored_with_offset(trial, user, hops - 1)))
            return true;
    }
    return false;
}

static bool is_writable(const Module *module, uint64_t addr)
{
    size_t count = 0;
    const Segment *segments = module_segments(module, &count);
    for (size_t i = 0; i < count; i++)
        if (range_holds((Range){segments[i].addrs.start, segments[i].memory_end}, addr))
            return segments[i].writable;
    return false;
}

static bool is_from_memory(const Trial *trial, const Datum *datum)
{
    if (datum->origin != VALUE_OF_ENTRY || datum->variable < LOCATION_COUNT)
        return datum->origin == VALUE_OF_LOAD;
    const Slot *slot = &g_array_index(trial->values->slots, Slot, datum->variable - LOCATION_COUNT);
    return slot->base == LOCATION_NONE && is_writable(trial->loop->routine->function->module, (uint64_t)slot->offset);
}

/* a[i] = a[i - 1] + 1 becomes a counter that starts at a[0]. */
bool trial_may_be_recurrence(const Trial *trial, const Datum *induction)
{
    const Datum *first = carried_start(trial->loop, induction);
    return first && is_from_memory(trial, first) && is_stored_with_offset(trial, induction, MOST_HOPS);
}

void trial_judge_peeled(Trial *trial)
{
    if (!trial->found.doubt && depends_on_peeled_iteration(trial))
        trial->found.doubt = "data passed between it and an iteration that the compiler seems to have taken out of it";
}
