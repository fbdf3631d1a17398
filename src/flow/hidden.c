/* An optimiser can take a dependence of the source out of the compiled loop. These are the traces that it leaves. */
#include "base/scoped.h"
#include "flow/linkage.h"
#include "flow/trial.h"

enum {
    MOST_TERMS = 32,
    NEAR_BYTES = 128, /* between the first element that is read and the first that is written */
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

/* A statement of the body may have become a call of memset or memcpy. */
static bool is_among_lines(const Trial *trial, const Step *call)
{
    const Names *names = trial->judge->names;
    SourceSpot spot = names_spot(names, step_place(call));
    if (spot.line < names_spot(names, trial->found.heading).line ||
        !g_str_has_prefix(linkage_system_name(call->node), "mem"))
        return false;
    EACH_ITEM (Step, step, trial->values->steps) {
        SourceSpot own = is_inside(trial, step) && step->stored ? names_spot(names, step_place(step)) : (SourceSpot){0};
        if (own.line >= spot.line && g_strcmp0(own.file, spot.file) == 0 &&
            names_point(names, step_place(step)).calls == names_point(names, step_place(call)).calls)
            return true;
    }
    return false;
}

/* Whether it is straight code beside the loop that has the source position of an access in it. */
static bool is_peeled(const Trial *trial, const Step *access)
{
    const Plan *plan = trial->loop->routine->plan;
    if (access->node->loop != plan_loops(plan)[trial->loop->index].parent ||
        !names_spot(trial->judge->names, step_place(access)).line)
        return false;
    if (access->operation.flow != FLOW_NEXT)
        return is_among_lines(trial, access);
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

/* Adds what a value is an offset from, or a copy of. */
static void add_terms(const Datum *datum, GPtrArray *terms)
{
    if (!datum || terms->len == MOST_TERMS || g_ptr_array_find(terms, datum, NULL))
        return;
    g_ptr_array_add(terms, (void *)datum);
    bool is_copy = datum->kind == OPERATION_SHUFFLE || datum->origin == VALUE_OF_MERGE;
    size_t count = is_copy ? datum->input_count : datum_term_count(datum);
    for (size_t i = 0; i < count; i++)
        add_terms(datum->inputs[i], terms);
}

static GPtrArray *terms_of_address(const Step *access)
{
    GPtrArray *terms = g_ptr_array_new();
    add_terms(access->base, terms);
    add_terms(access->operation.address.scale == 1 ? access->index : NULL, terms);
    return terms;
}

static bool is_near(int64_t a, int64_t b)
{
    return (uint64_t)a - (uint64_t)b + NEAR_BYTES <= 2 * (uint64_t)NEAR_BYTES;
}

static bool starts_near_global(const Step *store, int64_t addr)
{
    g_autoptr(GPtrArray) terms = terms_of_address(store);
    EACH_POINTER (Datum, term, terms)
        if (term->origin == VALUE_OF_CONSTANT && is_near((int64_t)term->number, addr))
            return true;
    return is_near(store->operation.address.offset, addr);
}

static bool share_pointer(const Step *store, const Step *load)
{
    g_autoptr(GPtrArray) terms = terms_of_address(store);
    g_autoptr(GPtrArray) others = terms_of_address(load);
    EACH_POINTER (Datum, term, terms)
        EACH_POINTER (Datum, other, others)
            if (term->number == other->number &&
                (term->origin == VALUE_OF_ENTRY || term->origin == VALUE_OF_LOAD || term->origin == VALUE_OF_CALL))
                return true;
    return false;
}

/* A scalar may lie just before an array. */
static bool is_scalar(const Trial *trial, const Step *store, int64_t addr)
{
    Name name = names_of_address(trial->judge->names, step_place(store),
                                 (Address){LOCATION_NONE, LOCATION_NONE, .offset = addr});
    return name.is_in_source && !name.variable.is_aggregate && name.variable.line;
}

static bool is_from_same_array(const Trial *trial, const Step *store, const Datum *datum)
{
    if (datum->origin == VALUE_OF_LOAD)
        return !is_inside(trial, datum->step) && share_pointer(store, datum->step);
    if (datum->origin != VALUE_OF_ENTRY || datum->variable < LOCATION_COUNT)
        return false;
    EACH_ITEM (Step, step, trial->values->steps)
        if (step->slot == datum->variable && is_inside(trial, step))
            return false; /* the run has seen those reads */
    const Slot *slot = &g_array_index(trial->values->slots, Slot, datum->variable - LOCATION_COUNT);
    return slot->base == LOCATION_NONE && starts_near_global(store, slot->offset) &&
           !is_scalar(trial, store, slot->offset);
}

/* a[i] = a[i - 1] + 1 becomes a counter that starts at a[0]. */
static bool may_be_recurrence(const Trial *trial, const Step *store)
{
    if (!store->stored || store->slot || !is_inside(trial, store) ||
        variance_of(&trial->variances, store->stored) == VARIANCE_DATA)
        return false;
    g_autoptr(GPtrArray) terms = g_ptr_array_new();
    add_terms(store->stored, terms);
    EACH_POINTER (Datum, term, terms)
        if (is_from_same_array(trial, store, term))
            return true;
    return false;
}

void trial_judge_hidden(Trial *trial)
{
    if (!trial->found.doubt && depends_on_peeled_iteration(trial))
        trial->found.doubt = "data passed between it and a part that the compiler seems to have taken out of it";
    EACH_ITEM (Step, step, trial->values->steps)
        if (!trial->found.doubt && may_be_recurrence(trial, step))
            trial->found.doubt =
                "it filled an array from one of its own elements, which may be the compiler's form of a recurrence";
}
