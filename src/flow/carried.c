#include "base/scoped.h"
#include "flow/trial.h"
#include "flow/value_names.h"

enum {
    MOST_HOPS = 16
};

static bool is_in_loop(const Trial *trial, const Datum *datum)
{
    return datum && datum->node && loop_holds(trial->loop, datum->node);
}

/* The instruction that looks at a value, or at what it is merged into; NULL if the loop has none. */
static const Step *first_reader(const Trial *trial, const Datum *datum, int hops)
{
    EACH_USER (user, datum)
        if (is_in_loop(trial, user) && user->step)
            return user->step;
    EACH_USER (user, datum) {
        if (!is_in_loop(trial, user) || user->visit == trial->values->visit || hops == 0)
            continue;
        user->visit = trial->values->visit;
        const Step *reader = first_reader(trial, user, hops - 1);
        if (reader)
            return reader;
    }
    return NULL;
}

static const Step *reader_of(const Trial *trial, const Datum *datum)
{
    trial->values->visit++;
    const Step *reader = first_reader(trial, datum, INT16_MAX);
    EACH_ITEM (Step, step, trial->values->steps)
        if (!reader && step->stored == datum && loop_holds(trial->loop, step->node))
            reader = step;
    return reader;
}

/* The instruction that last sets a carried register or slot. */
static const Step *writer_of(const Trial *trial, const Datum *merge)
{
    const Step *writer = NULL;
    EACH_POINTER (Node, node, trial->values->order) {
        if (!loop_holds(trial->loop, node))
            continue;
        EACH_STEP (step, trial->values, node) {
            bool is_result = node->calls && step == values_last_step(trial->values, node) &&
                             LOCATIONS_OF_RESULTS & location_set((Location)merge->variable);
            if (merge->variable >= LOCATION_COUNT
                    ? step->stored && step->slot == merge->variable
                    : operation_writes(&step->operation) & location_set((Location)merge->variable) || is_result)
                writer = step;
        }
    }
    return writer;
}

static Place head_of(const Datum *merge)
{
    return (Place){merge->node->routine->id, merge->node->offset};
}

/* Debug information often misses a value just at the head, and has it once it is set. */
static Name name_of(const Trial *trial, const Datum *merge, bool may_be_derived)
{
    const Names *names = trial->judge->names;
    Name name = names_of_register(names, head_of(merge), (Location)merge->variable, may_be_derived);
    const Step *writer = name.is_in_source ? NULL : writer_of(trial, merge);
    if (!writer)
        return name;
    Place after = step_place(writer);
    after.offset += writer->operation.length;
    return names_of_register(names, after, (Location)merge->variable, may_be_derived);
}

static void excuse_slot(const Trial *trial, uint16_t slot, Alibi alibi)
{
    alibi.slot = slot;
    EACH_ITEM (Step, step, trial->values->steps)
        if (step->stored && step->slot == slot && loop_holds(trial->loop, step->node))
            trial_set_alibi(trial, step_place(step), &alibi);
}

static void add_dependence(Trial *trial, const Datum *merge, const char *variable, bool is_blocking)
{
    const Names *names = trial->judge->names;
    const Datum *update = carried_update(trial->loop, merge);
    const Step *writer = is_in_loop(trial, update) && update->step ? update->step : writer_of(trial, merge);
    const Step *reader = reader_of(trial, merge);
    Place from = writer ? step_place(writer) : head_of(merge);
    const LoopRecord *totals = &trial->loop->totals;
    DependenceRow row = {
        0,
        reader ? DEPENDENCE_RAW : DEPENDENCE_WAW,
        names_spot(names, from),
        names_spot(names, reader ? step_place(reader) : from),
        variable,
        1,
        MAX(totals->iterations - MIN(totals->iterations, totals->entries), totals->most_iterations - 1),
        THROUGH_REGISTER,
        is_blocking,
        update && reader};
    g_array_append_val(trial->found.dependences, row);
}

/* A slot is named, and has its dependences listed, from its links. */
static void settle(Trial *trial, Datum *merge, Alibi alibi)
{
    if (merge->variable >= LOCATION_COUNT) {
        excuse_slot(trial, merge->variable, alibi);
        return;
    }
    Name name = name_of(trial, merge, false);
    if (!name.is_in_source && alibi.role == ROLE_INDUCTION) {
        name = name_of(trial, merge, true);
        alibi.step = 0;
    }
    if (!name.is_in_source && alibi.role == ROLE_REDUCTION) {
        Name destination = value_names_of_destination(trial->judge->names, trial->values, trial->loop, merge);
        name = destination.is_in_source ? destination : name;
    }
    trial_add_variable(trial,
                       &(LoopVariable){name, alibi.role, alibi.operation, alibi.step, false, alibi.is_float, true});
    if (alibi.role == ROLE_REDUCTION)
        add_dependence(trial, merge, name.text, false);
}

static bool try_reduction(Trial *trial, Datum *merge, GHashTable *settled)
{
    g_auto(Reduction) reduction = {0};
    uint16_t slot = merge->variable >= LOCATION_COUNT ? merge->variable : 0;
    if (!reduction_find(&(Accumulation){trial->values, trial->loop->index, merge, NULL}, &reduction) ||
        !trial_accept_reduction(trial, trial->values, &reduction, slot))
        return false;
    settle(trial, merge, (Alibi){ROLE_REDUCTION, reduction.operation, .is_float = reduction.is_float});
    EACH_POINTER (Datum, companion, reduction.companions)
        if (datum_is_carried(trial->loop, companion) && g_hash_table_add(settled, companion))
            settle(trial, companion, (Alibi){ROLE_REDUCTION, .operation = reduction_companion_operation(&reduction)});
    return true;
}

/* A counter that is only stored as it goes is an induction variable all the same. */
static bool is_only_added_to(const Trial *trial, const Datum *datum, const Datum *merge, int hops)
{
    EACH_USER (user, datum)
        if (is_in_loop(trial, user) && user != merge &&
            (user->origin == VALUE_OF_STORE || hops == 0 || !is_only_added_to(trial, user, merge, hops - 1)))
            return false;
    return datum == merge || datum->kind == OPERATION_ADD || datum->kind == OPERATION_SUBTRACT;
}

static bool is_used_afterwards(const Trial *trial, const Datum *datum)
{
    EACH_USER (user, datum)
        if (!is_in_loop(trial, user))
            return true;
    return false;
}

static bool is_own_index(const Trial *trial, const Datum *merge, int64_t step)
{
    const Names *names = trial->judge->names;
    const Datum *update = carried_update(trial->loop, merge);
    const Step *branch = values_step_at(trial->values, trial->found.test);
    const Datum *test = branch && branch->operation.flow == FLOW_BRANCH ? branch->result->inputs[0] : NULL;
    for (size_t i = 0; test && ABS(step) == 1 && i < test->input_count; i++)
        if (test->inputs[i] == merge || test->inputs[i] == update)
            return true;
    return !update->step ||
           names_spot(names, step_place(update->step)).line == names_spot(names, trial->found.test).line;
}

static bool try_induction(Trial *trial, Datum *merge, GHashTable *settled)
{
    int64_t step;
    if (!carried_is_induction(&trial->variances, merge, &step))
        return false;
    const Datum *update = carried_update(trial->loop, merge);
    bool is_result = is_used_afterwards(trial, merge) || is_used_afterwards(trial, update);
    if (is_result && is_only_added_to(trial, merge, merge, MOST_INPUTS) && try_reduction(trial, merge, settled))
        return true;
    settle(trial, merge, (Alibi){ROLE_INDUCTION, .step = is_own_index(trial, merge, step) ? 0 : step});
    return true;
}

/* Whether it is just what an earlier iteration loaded from a place that follows from its number. */
static bool is_kept_load(const Trial *trial, const Datum *datum, int hops)
{
    if (!datum || hops == 0 || !is_in_loop(trial, datum) || g_hash_table_contains(trial->variances.disturbed, datum))
        return false;
    if (datum_is_carried(trial->loop, datum))
        return is_kept_load(trial, carried_update(trial->loop, datum), hops - 1);
    if (datum->origin == VALUE_OF_LOAD)
        return variance_of(&trial->variances, datum->inputs[0]) != VARIANCE_DATA &&
               variance_of(&trial->variances, datum->inputs[1]) != VARIANCE_DATA;
    return datum->kind == OPERATION_SHUFFLE && is_kept_load(trial, datum->inputs[datum->input_count - 1], hops - 1);
}

static bool needs_no_earlier_iteration(const Trial *trial, const Datum *datum, int hops)
{
    if (variance_of(&trial->variances, datum) != VARIANCE_DATA)
        return true;
    for (size_t i = 0; i < datum->input_count; i++)
        if (hops == 0 || datum->origin == VALUE_OF_MERGE ||
            !needs_no_earlier_iteration(trial, datum->inputs[i], hops - 1))
            return false;
    return true;
}

/* The compiler has peeled the start of the first iteration, and enters the loop past it. */
static bool is_from_rotated_start(const Trial *trial, const Datum *merge, const Datum *update)
{
    return is_in_loop(trial, update) && update->node->offset < merge->node->offset &&
           merge->node->loop == update->node->loop &&
           (merge->variable >= LOCATION_COUNT ||
            !plan_block_at(trial->loop->routine->plan, merge->node->offset)->is_test) &&
           needs_no_earlier_iteration(trial, update, MOST_HOPS);
}

static bool is_stored_as_it_is(const Trial *trial, const Datum *datum)
{
    EACH_USER (user, datum)
        if (user->origin == VALUE_OF_STORE && user->inputs[0] == datum && is_in_loop(trial, user))
            return true;
    return false;
}

static bool is_left_in_memory(const Trial *trial, const Datum *datum)
{
    EACH_ITEM (Step, step, trial->values->steps) {
        bool is_spill = step->operation.stack_change || (step->slot && step->operation.address.base != LOCATION_NONE);
        const Datum *stored = is_spill ? NULL : step->stored;
        for (size_t i = 0; stored && stored->origin == VALUE_OF_MERGE && i < stored->input_count; i++)
            if (stored->inputs[i] == datum)
                return true;
        if (stored == datum)
            return true;
    }
    return false;
}

static Name name_of_slot(const Trial *trial, const Datum *merge)
{
    const Step *writer = writer_of(trial, merge);
    EACH_ITEM (Link, link, trial->loop->links)
        if (writer && place_equals(link_writer(link), step_place(writer)) && link->kind != LINK_USE)
            return names_of_home(trial->judge->names, link->homes[0], step_place(writer));
    return (Name){0};
}

/* Clang may name it only once it has been set again. */
static Name name_of_kept(const Trial *trial, const Datum *merge)
{
    const Names *names = trial->judge->names;
    Name name = names_of_register(names, head_of(merge), (Location)merge->variable, false);
    const Step *writer = name.is_in_source ? NULL : writer_of(trial, merge);
    return writer && !writer->operation.loads ? name_of(trial, merge, false) : name;
}

/* A copy that lags behind a counter is the compiler's only if it starts where the counter would have been. */
static bool starts_out_of_step(const Trial *trial, const Datum *merge, const Datum *update)
{
    const Datum *start = carried_start(trial->loop, merge);
    EACH_POINTER (Datum, counter, trial->values->merges) {
        int64_t lag = (int64_t)(update->number - counter->number), step = 0;
        const Datum *first = start && lag == (int32_t)lag && datum_is_carried(trial->loop, counter)
                                 ? carried_start(trial->loop, counter)
                                 : NULL;
        if (first && carried_is_induction(&trial->variances, counter, &step) && step)
            return (uint32_t)start->number != (uint32_t)(first->number + (uint64_t)(lag - step));
    }
    return false;
}

static bool has_named_induction(const Trial *trial, const char *other_than)
{
    EACH_ITEM (LoopVariable, variable, trial->found.variables)
        if (variable->role == ROLE_INDUCTION && variable->name.is_in_source &&
            !g_str_equal(variable->name.text, other_than))
            return true;
    return false;
}

/* The compiler keeps a[i + 1] for the next iteration's a[i], say. A variable of the source that does the same is a real
 * dependence, and only debug information tells the two apart. */
static bool try_recomputed(Trial *trial, const Datum *merge)
{
    const Datum *update = carried_update(trial->loop, merge);
    bool is_counted = variance_of(&trial->variances, merge) == VARIANCE_COUNTED;
    bool is_kept = is_kept_load(trial, update, MOST_HOPS) || is_from_rotated_start(trial, merge, update);
    if (!is_counted && (!is_kept || is_stored_as_it_is(trial, update) || is_left_in_memory(trial, update)))
        return false;
    if (is_counted && update && starts_out_of_step(trial, merge, update))
        return false;
    bool is_slot = merge->variable >= LOCATION_COUNT;
    Name name = is_slot      ? name_of_slot(trial, merge)
                : is_counted ? names_of_register(trial->judge->names, head_of(merge), (Location)merge->variable, false)
                             : name_of_kept(trial, merge);
    const Routine *routine = trial->loop->routine;
    bool is_described = variables_are_described(routine->function->module, routine_addr(routine, merge->node->offset));
    bool is_counter = is_counted && !is_slot && variance_of(&trial->variances, update) == VARIANCE_COUNTED;
    bool is_outer = name.is_in_source &&
                    name.variable.line <= names_spot(trial->judge->names, trial->found.heading).line &&
                    !name.variable.is_in_inlined;
    if (is_outer ? !is_counter || has_named_induction(trial, name.text)
                 : !is_described && (is_slot || update->origin == VALUE_OF_CONSTANT))
        return false;
    if (!is_described && !is_counted)
        trial->found.doubt = "it keeps a loaded value for the next iteration, and without debug information that may "
                             "be the source's doing or the compiler's";
    if (is_slot)
        excuse_slot(trial, merge->variable, (Alibi){.role = ROLE_RECOMPUTED});
    else if (is_outer)
        trial_add_variable(trial, &(LoopVariable){name, .role = ROLE_INDUCTION});
    return true;
}

/* Whether some path through an iteration leaves it as it was. */
static bool may_survive(const Trial *trial, const Datum *datum, const Datum *merge)
{
    EACH_USER (user, datum) {
        if (user->origin != VALUE_OF_MERGE || !is_in_loop(trial, user) || user->visit == trial->values->visit)
            continue;
        user->visit = trial->values->visit;
        if (user == merge || may_survive(trial, user, merge))
            return true;
    }
    return false;
}

/* What a call destroys on any way round the loop can't be meant for the next iteration. */
static bool is_waste(const Trial *trial, Datum *datum)
{
    if (datum->origin != VALUE_OF_MERGE || !is_in_loop(trial, datum) || datum->visit == trial->values->visit)
        return datum->origin == VALUE_OF_WASTE;
    datum->visit = trial->values->visit;
    Datum **input = datum->inputs;
    for (const Arc *arc = datum->node->in; arc; arc = arc->next_in, input++)
        if (loop_holds(trial->loop, arc->from) && is_waste(trial, *input))
            return true;
    return false;
}

static void judge_leftover(Trial *trial, Datum *merge)
{
    trial->values->visit++;
    if (merge->variable >= LOCATION_COUNT || is_waste(trial, merge))
        return;
    bool is_read = reader_of(trial, merge);
    trial->values->visit++;
    if (is_read || may_survive(trial, merge, merge))
        add_dependence(trial, merge, name_of(trial, merge, false).text, true);
}

static bool is_index(const Trial *trial, const Datum *datum)
{
    if (variance_of(&trial->variances, datum) != VARIANCE_COUNTED)
        return false;
    EACH_USER (user, datum)
        if (datum_is_carried(trial->loop, user))
            return true;
    return datum_is_carried(trial->loop, datum);
}

/* A variable from outside the loop needs a clause, even if it never leaves its register. */
static void find_private_registers(Trial *trial)
{
    EACH_ITEM (Step, step, trial->values->steps) {
        const Operation *operation = &step->operation;
        if (operation->output >= LOCATION_FLAGS || !loop_holds(trial->loop, step->node) ||
            variance_of(&trial->variances, step->result) == VARIANCE_NONE || is_index(trial, step->result))
            continue;
        Place after = routine_place(trial->loop->routine, operation->addr + operation->length);
        Name name = names_of_register(trial->judge->names, after, operation->output, false);
        if (name.is_in_source)
            trial_add_variable(trial,
                               &(LoopVariable){name, .role = is_used_afterwards(trial, step->result) ? ROLE_LAST_PRIVATE
                                                                                                     : ROLE_PRIVATE});
    }
}

void trial_judge_carried(Trial *trial)
{
    g_autoptr(GPtrArray) carried = g_ptr_array_new();
    g_autoptr(GHashTable) settled = g_hash_table_new(NULL, NULL);
    EACH_POINTER (Datum, merge, trial->values->merges)
        if (datum_is_carried(trial->loop, merge))
            g_ptr_array_add(carried, merge);
    EACH_POINTER (Datum, merge, carried) {
        if (variance_of(&trial->variances, merge) == VARIANCE_NONE && merge->variable >= LOCATION_COUNT)
            excuse_slot(trial, merge->variable, (Alibi){.role = ROLE_RECOMPUTED});
        if (variance_of(&trial->variances, merge) == VARIANCE_NONE || try_induction(trial, merge, settled))
            g_hash_table_add(settled, merge);
    }
    EACH_POINTER (Datum, merge, carried)
        if (!g_hash_table_contains(settled, merge) &&
            (try_reduction(trial, merge, settled) || try_recomputed(trial, merge)))
            g_hash_table_add(settled, merge);
    EACH_POINTER (Datum, merge, carried)
        if (!g_hash_table_contains(settled, merge))
            judge_leftover(trial, merge);
    if (!trial_is_blocked(trial))
        find_private_registers(trial);
}
