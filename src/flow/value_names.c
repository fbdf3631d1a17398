#include "flow/value_names.h"

#include "base/scoped.h"

enum {
    MOST_SUMS = 5,        /* between a pointer and an address */
    MOST_STEPS_BACK = 64, /* to the load of a pointer */
    MOST_DESTINATIONS = 64,
};

typedef struct {
    const Names *names;
    const Values *values;
    const Step *access;
} Inquiry;

static Name name_after(const Names *names, const Step *step)
{
    Place after = step_place(step);
    after.offset += step->operation.length;
    return step->operation.output < LOCATION_FLAGS ? names_of_register(names, after, step->operation.output, false)
                                                   : (Name){0};
}

static Name if_pointer(Name name)
{
    return name.is_in_source && (name.variable.is_pointer || name.variable.is_indirect) ? name : (Name){0};
}

/* Copies make no new value, so the variable is the one that was read last. */
static Name name_of_slot_read(const Inquiry *inquiry, const Datum *pointer)
{
    const Step *first = &g_array_index(inquiry->values->steps, Step, 0);
    for (ptrdiff_t back = 0; back <= MIN(inquiry->access - first, MOST_STEPS_BACK); back++) {
        const Step *step = inquiry->access - back;
        if (step->slot && step->loaded == pointer)
            return if_pointer(names_of_address(inquiry->names, step_place(step), step->operation.address));
    }
    return (Name){0};
}

static Name name_where_made(const Inquiry *inquiry, const Datum *pointer)
{
    if (pointer->step)
        return if_pointer(name_after(inquiry->names, pointer->step));
    if ((pointer->origin != VALUE_OF_ENTRY && pointer->origin != VALUE_OF_MERGE) || pointer->variable >= LOCATION_FLAGS)
        return (Name){0};
    Place place = {inquiry->values->routine->id, pointer->node ? pointer->node->offset : 0};
    return if_pointer(names_of_register(inquiry->names, place, (Location)pointer->variable, !pointer->node));
}

static Name name_of_pointer(const Inquiry *inquiry, const Datum *pointer, int sums_left)
{
    if (!pointer || sums_left < 0)
        return (Name){0};
    Name name = name_of_slot_read(inquiry, pointer);
    name = name.is_in_source ? name : name_where_made(inquiry, pointer);
    bool is_small_merge = pointer->origin == VALUE_OF_MERGE && pointer->input_count <= MOST_INPUTS;
    size_t count = is_small_merge ? pointer->input_count : datum_term_count(pointer);
    for (size_t i = 0; i < count && !name.is_in_source; i++)
        name = name_of_pointer(inquiry, pointer->inputs[i], sums_left - 1);
    return name;
}

Name value_names_of_address(const Names *names, const Values *values, const Step *access)
{
    Address address = access->operation.address;
    Name name = names_of_address(names, step_place(access), address);
    if (name.is_in_source || access->slot)
        return name;
    if (address.base < LOCATION_FLAGS)
        name = if_pointer(names_of_register(names, step_place(access), address.base, false));
    Inquiry inquiry = {names, values, access};
    name = name.is_in_source ? name : name_of_pointer(&inquiry, access->base, MOST_SUMS);
    return name.is_in_source || address.scale > 1 ? name : name_of_pointer(&inquiry, access->index, MOST_SUMS);
}

static Name name_of_holder(const Names *names, const Values *values, const Datum *datum)
{
    Name name = datum->step ? name_after(names, datum->step) : (Name){0};
    EACH_ITEM (Step, step, values->steps)
        if (!name.is_in_source && step->stored == datum && step->operation.address.index == LOCATION_NONE)
            name = value_names_of_address(names, values, step);
    return name;
}

/* An element or a member is no variable that a clause could name. */
Name value_names_of_destination(const Names *names, Values *values, const MachineLoop *loop, Datum *merge)
{
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    g_ptr_array_add(pending, merge);
    merge->visit = ++values->visit;
    OperationKind kind = OPERATION_OTHER;
    for (guint next = 0; next < MIN(pending->len, MOST_DESTINATIONS); next++) {
        const Datum *datum = g_ptr_array_index(pending, next);
        Name name = name_of_holder(names, values, datum);
        if (name.is_in_source && !name.variable.is_aggregate && !name.variable.is_pointer)
            return name;
        EACH_USER (user, datum) {
            bool is_arithmetic = user->kind >= OPERATION_ADD && user->kind <= OPERATION_MAX;
            OperationKind own =
                user->kind == OPERATION_MULTIPLY_ADD || user->kind == OPERATION_SUBTRACT ? OPERATION_ADD : user->kind;
            kind = is_arithmetic && loop_holds(loop, user->node) ? own : kind;
            if (user->visit != values->visit &&
                (user->origin == VALUE_OF_MERGE || own == OPERATION_SHUFFLE || (is_arithmetic && own == kind))) {
                user->visit = values->visit;
                g_ptr_array_add(pending, user);
            }
        }
    }
    return (Name){0};
}
