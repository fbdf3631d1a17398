#include "flow/values.h"

#include "base/scoped.h"
#include "flow/graph.h"
#include "flow/linkage.h"
#include "flow/liveness.h"
#include "flow/steps.h"

#include <string.h>

enum {
    MOST_NODES = 20000
};

typedef struct {
    Values *values;
    size_t variable_count;
    Datum **states; /* what each variable holds at each node's end */
    bool *is_done;  /* by node */
    GHashTable *constants;
    Datum *waste;
    Datum *stack_pointer;
} Builder;

static uint64_t mix(uint64_t number, uint64_t more)
{
    uint64_t mixed = (number ^ number >> 31) * 0x9e3779b97f4a7c15 + more + 1;
    return (mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9;
}

/* It has room for one more input, should it prove to be a select. */
static Datum *add_datum(const Builder *builder, Origin origin, const Step *step, Datum *const *inputs,
                        size_t input_count)
{
    Datum *datum = g_malloc0(sizeof *datum + (input_count + 1) * sizeof(Datum *));
    *datum = (Datum){origin,
                     .input_count = (uint32_t)input_count,
                     .inputs = (Datum **)(datum + 1),
                     .node = step ? step->node : NULL,
                     .step = step,
                     .number = mix(builder->values->data->len, origin)};
    for (size_t i = 0; inputs && i < input_count; i++)
        datum->inputs[i] = inputs[i];
    g_ptr_array_add(builder->values->data, datum);
    return datum;
}

static Datum *constant_of(const Builder *builder, int64_t constant)
{
    Datum *datum = g_hash_table_lookup(builder->constants, (void *)constant);
    if (!datum) {
        datum = add_datum(builder, VALUE_OF_CONSTANT, NULL, NULL, 0);
        datum->number = (uint64_t)constant;
        g_hash_table_insert(builder->constants, (void *)constant, datum);
    }
    return datum;
}

static Datum *value_in(const Builder *builder, Datum **state, const Step *step, Location location)
{
    if (location == LOCATION_CONSTANT)
        return constant_of(builder, step->operation.constant);
    if (location == LOCATION_STACK_POINTER)
        return builder->stack_pointer;
    return location == LOCATION_MEMORY ? step->loaded : location < LOCATION_COUNT ? state[location] : NULL;
}

static size_t add_inputs(Datum **inputs, size_t count, Datum **state, LocationSet locations)
{
    for (; locations; locations &= locations - 1)
        inputs[count++] = state[__builtin_ctzll(locations)];
    return count;
}

static void set_all(Datum **state, LocationSet locations, Datum *datum)
{
    for (; locations; locations &= locations - 1)
        state[__builtin_ctzll(locations)] = datum;
}

static Datum *compute(const Builder *builder, Datum **state, const Step *step)
{
    const Operation *operation = &step->operation;
    Datum *inputs[MOST_INPUTS + LOCATION_COUNT];
    size_t count = 0;
    for (; count < MOST_INPUTS && operation->inputs[count] != LOCATION_NONE; count++)
        inputs[count] = value_in(builder, state, step, operation->inputs[count]);
    if (operation->kind == OPERATION_COPY && count == 1 && !operation->other_inputs)
        return inputs[0];
    Datum *datum =
        add_datum(builder, VALUE_OF_OPERATION, step, inputs, add_inputs(inputs, count, state, operation->other_inputs));
    datum->kind = operation->kind;
    datum->is_live = !operation->swaps; /* what uses it may just not have run */
    return datum;
}

/* Compilers leave these as calls where they mind about NaN. */
static OperationKind kind_of_call(const Node *node)
{
    const char *name = linkage_system_name(node);
    return g_str_has_prefix(name, "fmax")   ? OPERATION_MAX
           : g_str_has_prefix(name, "fmin") ? OPERATION_MIN
                                            : OPERATION_OTHER;
}

/* Compilers know this of them, and use the result for the pointer. */
static bool returns_first_argument(const Node *node)
{
    static const char *const names[] = {"memcpy", "memmove", "memset", "strcpy", "strncpy", "strcat", "strncat"};
    const char *name = linkage_system_name(node);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (g_str_has_prefix(name, names[i]))
            return true;
    return false;
}

static void make_call(const Builder *builder, Datum **state, Step *step)
{
    Datum *inputs[LOCATION_COUNT];
    Datum *call = step->result =
        add_datum(builder, VALUE_OF_CALL, step, inputs, add_inputs(inputs, 0, state, step->node->arguments));
    call->kind = kind_of_call(step->node);
    call->origin = call->kind ? VALUE_OF_OPERATION : VALUE_OF_CALL;
    call->is_live = true;
    if (step->operation.flow == FLOW_BRANCH)
        return;
    Datum *first_argument = state[LOCATION_FIRST_ARGUMENT];
    LocationSet clobbered = liveness_clobbered(step->node);
    set_all(state, clobbered, builder->waste);
    set_all(state, clobbered & LOCATIONS_OF_RESULTS, call);
    if (returns_first_argument(step->node))
        state[LOCATION_RESULT] = first_argument;
}

static void set_outputs(const Builder *builder, Datum **state, const Step *step)
{
    const Operation *operation = &step->operation;
    Datum **stack = state + LOCATION_FLOAT_STACK;
    const size_t last = LOCATION_COUNT - LOCATION_FLOAT_STACK - 1;
    if (operation->swaps) {
        Datum *first = state[operation->inputs[0]];
        state[operation->inputs[0]] = state[operation->inputs[1]];
        state[operation->inputs[1]] = first;
        return;
    }
    if (operation->float_pushes > 0) {
        memmove(stack + 1, stack, last * sizeof(Datum *));
        stack[0] = step->result;
    }
    set_all(state, operation->other_outputs | (location_set(operation->output) & ~location_set(LOCATION_FLOAT_STACK)),
            step->result);
    if (operation->output >= LOCATION_FLOAT_STACK && operation->output < LOCATION_COUNT)
        state[operation->output] = step->result;
    for (int pops = -operation->float_pushes; pops > 0; pops--) {
        memmove(stack, stack + 1, last * sizeof(Datum *));
        stack[last] = builder->waste;
    }
}

static void take_step(const Builder *builder, Datum **state, Step *step)
{
    const Operation *operation = &step->operation;
    Datum *parts[LOCATION_COUNT] = {NULL, value_in(builder, state, step, operation->address.base),
                                    value_in(builder, state, step, operation->address.index)};
    step->base = parts[1];
    step->index = parts[2];
    if (operation->loads)
        step->loaded = step->slot ? state[step->slot] : add_datum(builder, VALUE_OF_LOAD, step, parts + 1, 2);
    parts[0] = step->result = compute(builder, state, step);
    if (operation->stores)
        step->stored = step->result;
    if (operation->stores && step->slot)
        state[step->slot] = step->result;
    else if (operation->stores)
        add_datum(builder, VALUE_OF_STORE, step, parts, 3)->is_live = true;
    set_outputs(builder, state, step);
    if (operation->flow == FLOW_RETURN)
        add_datum(builder, VALUE_OF_STORE, step, parts, add_inputs(parts, 0, state, step->node->routine->results))
            ->is_live = true;
}

static Datum **state_of(const Builder *builder, const Node *node)
{
    return builder->states + node->index * builder->variable_count;
}

/* What comes round a loop is not known yet, so there every variable gets a merge. The entry is an arc of its own. */
static void begin_node(const Builder *builder, const Node *node, Datum *const *entry_state)
{
    Datum **state = state_of(builder, node);
    size_t arc_count = 0;
    bool is_open = false;
    for (const Arc *arc = node->in; arc; arc = arc->next_in, arc_count++)
        is_open |= !builder->is_done[arc->from->index];
    bool is_entry = node->offset == 0 || !node->in;
    for (size_t variable = 0; variable < builder->variable_count; variable++) {
        state[variable] = is_entry ? entry_state[variable] : state_of(builder, node->in->from)[variable];
        bool differs = is_open;
        for (const Arc *arc = node->in; arc && !differs; arc = arc->next_in)
            differs = state_of(builder, arc->from)[variable] != state[variable];
        if (!differs)
            continue;
        Datum *merge = state[variable] = add_datum(builder, VALUE_OF_MERGE, NULL, NULL, arc_count + is_entry);
        merge->node = node;
        merge->variable = (uint16_t)variable;
        if (is_entry)
            merge->inputs[arc_count] = entry_state[variable];
    }
}

static Datum *resolved(Datum *datum)
{
    Datum *end = datum;
    while (end && end->same)
        end = end->same;
    if (datum != end)
        datum->same = end;
    return end;
}

/* Returns whether it has only one input besides itself. */
static bool collapse(Datum *merge)
{
    Datum *only = NULL;
    for (size_t i = 0; i < merge->input_count; i++) {
        Datum *input = resolved(merge->inputs[i]);
        if (input != merge && only && input != only)
            return false;
        only = input == merge ? only : input;
    }
    merge->same = only;
    return only;
}

static void close_merges(const Builder *builder)
{
    g_autoptr(GPtrArray) merges = g_ptr_array_new();
    EACH_POINTER (Datum, datum, builder->values->data) {
        if (datum->origin != VALUE_OF_MERGE)
            continue;
        size_t count = 0;
        for (const Arc *arc = datum->node->in; arc; arc = arc->next_in)
            datum->inputs[count++] = state_of(builder, arc->from)[datum->variable];
        g_ptr_array_add(merges, datum);
    }
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        EACH_POINTER (Datum, merge, merges)
            has_changed |= !merge->same && collapse(merge);
    }
}

static const Datum *other_than(const Datum *datum, const Datum *input)
{
    return datum->inputs[datum->inputs[0] == input];
}

/* Without SSE4, a select is spelt (mask & a) | (~mask & b). */
static void recognise_select(Datum *datum)
{
    for (size_t i = 0; datum->kind == OPERATION_OR && datum->input_count == 2 && i < 2; i++) {
        Datum *kept = datum->inputs[i];
        Datum *rest = datum->inputs[!i];
        if (kept->kind != OPERATION_AND || rest->kind != OPERATION_AND_NOT || kept->input_count != 2 ||
            (kept->inputs[0] != rest->inputs[0] && kept->inputs[1] != rest->inputs[0]))
            continue;
        kept->is_live = rest->is_live = false;
        datum->kind = OPERATION_SELECT;
        datum->input_count = 3;
        datum->inputs[0] = rest->inputs[1];
        datum->inputs[1] = (Datum *)other_than(kept, rest->inputs[0]);
        datum->inputs[2] = rest->inputs[0];
    }
}

static uint64_t number_of_merge(const Datum *merge)
{
    for (size_t i = 1; i < merge->input_count; i++)
        if (merge->inputs[i]->number != merge->inputs[0]->number)
            return merge->number;
    return merge->input_count > 0 ? merge->inputs[0]->number : merge->number;
}

static uint64_t number_of(const Datum *datum)
{
    if (datum->origin == VALUE_OF_MERGE)
        return number_of_merge(datum);
    if (datum->origin != VALUE_OF_LOAD && datum->origin != VALUE_OF_OPERATION && datum->origin != VALUE_OF_CALL)
        return datum->number;
    const Operation *operation = &datum->step->operation;
    bool is_linear = (datum->kind == OPERATION_ADD || datum->kind == OPERATION_SUBTRACT) && !operation->is_float;
    uint64_t number = is_linear ? 0
                      : datum->origin == VALUE_OF_LOAD
                          ? mix((uint64_t)operation->address.offset, operation->address.scale)
                      : datum->origin == VALUE_OF_CALL ? mix(operation->target, 0)
                                                       : mix(operation->name, (uint64_t)operation->constant);
    for (size_t i = 0; i < datum->input_count; i++) {
        uint64_t term = datum->inputs[i] ? datum->inputs[i]->number : 0;
        number = !is_linear                                   ? mix(number, term)
                 : datum->kind == OPERATION_SUBTRACT && i > 0 ? number - term
                                                              : number + term;
    }
    return number;
}

static void settle(const Values *values)
{
    EACH_POINTER (Datum, datum, values->data) {
        if (datum->same)
            continue;
        for (size_t i = 0; i < datum->input_count; i++)
            datum->inputs[i] = resolved(datum->inputs[i]);
        recognise_select(datum);
        datum->number = number_of(datum);
    }
    EACH_ITEM (Step, step, values->steps) {
        step->loaded = resolved(step->loaded);
        step->stored = resolved(step->stored);
        step->result = resolved(step->result);
        step->base = resolved(step->base);
        step->index = resolved(step->index);
    }
}

/* What is put in a slot is live, since a pointer may lead there. */
static void find_users(const Values *values)
{
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    EACH_ITEM (Step, step, values->steps)
        if (step->stored)
            step->stored->is_live = true;
    EACH_POINTER (Datum, datum, values->data)
        if (datum->is_live)
            g_ptr_array_add(pending, datum);
    for (guint next = 0; next < pending->len; next++) {
        Datum *user = g_ptr_array_index(pending, next);
        if (user->origin == VALUE_OF_MERGE)
            g_ptr_array_add(values->merges, user);
        for (Datum **input = user->inputs; input < user->inputs + user->input_count; input++) {
            if (!*input)
                continue;
            g_ptr_array_add((*input)->users = (*input)->users ?: g_ptr_array_new(), user);
            if (!(*input)->is_live)
                g_ptr_array_add(pending, *input);
            (*input)->is_live = true;
        }
    }
}

static void follow_nodes(Values *values)
{
    size_t variable_count = LOCATION_COUNT + values->slots->len;
    g_autofree Datum **states = g_new0(Datum *, variable_count * values->order->len);
    g_autofree Datum **entry_state = g_new(Datum *, variable_count);
    g_autofree bool *is_done = g_new0(bool, values->order->len);
    g_autoptr(GHashTable) constants = g_hash_table_new(NULL, NULL);
    Builder builder = {values, variable_count, states, is_done, .constants = constants};
    builder.waste = add_datum(&builder, VALUE_OF_WASTE, NULL, NULL, 0);
    builder.stack_pointer = add_datum(&builder, VALUE_OF_ENTRY, NULL, NULL, 0);
    for (size_t i = 0; i < variable_count; i++) {
        entry_state[i] = add_datum(&builder, VALUE_OF_ENTRY, NULL, NULL, 0);
        entry_state[i]->variable = (uint16_t)i;
    }
    builder.stack_pointer->variable = LOCATION_STACK_POINTER;
    EACH_POINTER (Node, node, values->order) {
        begin_node(&builder, node, entry_state);
        EACH_STEP (step, values, node)
            take_step(&builder, state_of(&builder, node), step);
        if (node->calls)
            make_call(&builder, state_of(&builder, node), values_last_step(values, node));
        is_done[node->index] = true;
    }
    close_merges(&builder);
}

static void datum_free(void *data)
{
    g_clear_pointer(&((Datum *)data)->users, g_ptr_array_unref);
    g_free(data);
}

Values *values_build(const Routine *routine)
{
    Values *values = g_new(Values, 1);
    *values = (Values){routine,
                       g_array_new(FALSE, FALSE, sizeof(Step)),
                       g_new0(uint32_t, routine->nodes->len + 1),
                       g_array_new(FALSE, FALSE, sizeof(Slot)),
                       g_ptr_array_new_with_free_func(datum_free),
                       g_ptr_array_new(),
                       .merges = g_ptr_array_new()};
    if (routine->nodes->len > MOST_NODES || !values_read_steps(values)) {
        values_free(values);
        return NULL;
    }
    follow_nodes(values);
    settle(values);
    find_users(values);
    return values;
}

void values_free(Values *values)
{
    if (!values)
        return;
    g_array_unref(values->steps);
    g_free(values->first_steps);
    g_array_unref(values->slots);
    g_ptr_array_unref(values->data);
    g_ptr_array_unref(values->order);
    g_ptr_array_unref(values->merges);
    g_free(values);
}

const Step *values_step_at(const Values *values, Place place)
{
    const Node *node = place.function == values->routine->id ? graph_node_at(values->routine, place.offset) : NULL;
    for (const Step *step = node ? values_first_step(values, node) : NULL;
         step && step <= values_last_step(values, node); step++)
        if (step_place(step).offset == place.offset)
            return step;
    return NULL;
}
