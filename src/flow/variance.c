#include "flow/variance.h"

#include "base/scoped.h"

enum {
    MOST_DEPTH = 200
};

static bool is_written_by_loop(const Variances *variances, Place writer)
{
    return g_hash_table_contains(variances->writers, place_to_key(writer));
}

/* A place that two iterations write has a link, and so has one that is written once and read by another iteration. */
static void find_disturbed(const Variances *variances)
{
    EACH_ITEM (Contact, read, variances->loop->routine->reads) {
        if (!is_written_by_loop(variances, read->other))
            continue;
        const Step *reader = values_step_at(variances->values, (Place){variances->loop->routine->id, read->offset});
        const Step *writer = values_step_at(variances->values, read->other);
        if (reader && reader->loaded && loop_holds(variances->loop, reader->node) &&
            !(reader->slot && writer && writer->slot == reader->slot))
            g_hash_table_add(variances->disturbed, reader->loaded);
    }
}

Variances variances_begin(const Observed *observed, const MachineLoop *loop, const Values *values)
{
    Variances variances = {observed,
                           loop,
                           values,
                           g_hash_table_new(pair_hash, NULL),
                           g_hash_table_new(NULL, NULL),
                           .disturbed = g_hash_table_new(NULL, NULL)};
    EACH_ITEM (Link, link, loop->links) {
        g_hash_table_add(variances.writers, place_to_key(link_writer(link)));
        if (link->kind == LINK_WAW)
            g_hash_table_add(variances.writers, place_to_key(link->to));
    }
    find_disturbed(&variances);
    return variances;
}

void variances_clear(Variances *variances)
{
    g_clear_pointer(&variances->writers, g_hash_table_unref);
    g_clear_pointer(&variances->known, g_hash_table_unref);
    g_clear_pointer(&variances->disturbed, g_hash_table_unref);
}

bool datum_is_carried(const MachineLoop *loop, const Datum *datum)
{
    if (datum->origin != VALUE_OF_MERGE || datum->node->loop != loop->index)
        return false;
    const PlannedBlock *block = plan_block_at(loop->routine->plan, datum->node->offset);
    return block->is_head && block->offset == datum->node->offset;
}

static const Datum *common_input(const MachineLoop *loop, const Datum *merge, bool is_from_inside)
{
    const Datum *common = NULL;
    const Arc *arc = merge->node->in;
    for (size_t i = 0; i < merge->input_count; i++, arc = arc ? arc->next_in : NULL) {
        if ((arc && loop_holds(loop, arc->from)) != is_from_inside)
            continue;
        if (common && common->number != merge->inputs[i]->number)
            return NULL;
        common = merge->inputs[i];
    }
    return common;
}

const Datum *carried_start(const MachineLoop *loop, const Datum *merge)
{
    return common_input(loop, merge, false);
}

static bool is_constant(const Datum *datum)
{
    return datum && datum->origin == VALUE_OF_CONSTANT;
}

/* The constant that a value is known to equal, on an arc that only a test of that leads to; or NULL. */
static const Datum *constant_on(const Arc *arc, const Datum *datum)
{
    for (int hops = 0; arc && hops < MOST_INPUTS; hops++, arc = arc->from->in->next_in ? NULL : arc->from->in) {
        EACH_USER (test, datum) {
            if (test->kind != OPERATION_COMPARE || test->node != arc->from || !is_constant(test->inputs[1]))
                continue;
            EACH_USER (branch, test)
                if (branch->node == arc->from && branch->step &&
                    relation_on(arc, &branch->step->operation) == RELATION_EQUAL)
                    return test->inputs[1];
        }
        if (!arc->from->in)
            break;
    }
    return NULL;
}

/* Where a path is taken only if i is 1, the compiler sets i to 2 on it. */
const Datum *carried_update(const MachineLoop *loop, const Datum *merge)
{
    const Datum *update = NULL;
    uint64_t step = 0;
    bool has_step = false;
    Datum *const *input = merge->inputs;
    for (const Arc *arc = merge->node->in; arc; arc = arc->next_in, input++) {
        if (!loop_holds(loop, arc->from))
            continue;
        const Datum *known = is_constant(*input) ? constant_on(arc, merge) : NULL;
        uint64_t own_step = (*input)->number - (known ?: merge)->number;
        if (has_step && own_step != step)
            return common_input(loop, merge, true);
        step = own_step;
        has_step = true;
        update = known && update ? update : *input;
    }
    return update;
}

static bool has_equal_inputs(const Datum *merge)
{
    return merge->origin == VALUE_OF_MERGE && merge->input_count > 0 && merge->number == merge->inputs[0]->number;
}

/* An inner loop that counts up to a limit leaves its counter equal to that, and compilers use the one for the other. */
static const Datum *limit_reached_by(const Variances *variances, const Datum *counter)
{
    if (!counter->node || counter->node->loop == variances->loop->index)
        return NULL;
    EACH_USER (test, counter) {
        if (test->kind != OPERATION_COMPARE || test->input_count != 2 || test->node->loop != counter->node->loop)
            continue;
        const Step *branch = values_last_step(variances->values, test->node);
        const Datum *limit = test->inputs[test->inputs[0] == counter];
        bool is_fixed =
            !limit->node || !plan_loop_is_in(variances->loop->routine->plan, limit->node->loop, counter->node->loop);
        for (const Arc *arc = test->node->out;
             arc && is_fixed && branch->result->input_count == 1 && branch->result->inputs[0] == test;
             arc = arc->next_out) {
            if (relation_on(arc, &branch->operation) == RELATION_EQUAL && arc->to->loop != test->node->loop)
                return limit;
        }
    }
    return NULL;
}

static bool is_offset_from(const Variances *variances, const Datum *datum, const Datum *base, int depth)
{
    if (datum == base || depth == MOST_DEPTH || !datum->node || !loop_holds(variances->loop, datum->node))
        return datum == base;
    const Datum *same = has_equal_inputs(datum) ? datum->inputs[0] : limit_reached_by(variances, datum);
    if (same)
        return is_offset_from(variances, same, base, depth + 1);
    size_t term_count = datum_term_count(datum);
    if (term_count == 0 || datum->step->operation.is_float)
        return false;
    const Datum *varying = NULL;
    for (size_t i = 0; i < datum->input_count; i++) {
        if (variance_of(variances, datum->inputs[i]) == VARIANCE_NONE)
            continue;
        if (varying || i >= term_count)
            return false;
        varying = datum->inputs[i];
    }
    return varying && is_offset_from(variances, varying, base, depth + 1);
}

bool carried_is_induction(const Variances *variances, const Datum *merge, int64_t *step)
{
    const Datum *update = carried_update(variances->loop, merge);
    if (!update || g_hash_table_contains(variances->disturbed, merge))
        return false;
    /* The values on the way are looked at while this one is still open, so what is found of them is not kept. */
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    Variances trial = *variances;
    trial.known = known;
    trial.is_trial = true;
    *step = (int64_t)(update->number - merge->number);
    *step = *step == (int32_t)*step ? *step : 0;
    return is_offset_from(&trial, update, merge, 0);
}

/* Compilers reload what a call may have changed, on the path that has the call. */
static bool only_becomes(const Variances *variances, const Datum *datum, const Datum *merge, uint64_t number, int depth)
{
    if (datum == merge || (datum->number == number && variance_of(variances, datum) == VARIANCE_NONE))
        return true;
    if (datum->origin != VALUE_OF_MERGE || depth == MOST_INPUTS || !loop_holds(variances->loop, datum->node))
        return false;
    for (size_t i = 0; i < datum->input_count; i++)
        if (datum->inputs[i] != datum && !only_becomes(variances, datum->inputs[i], merge, number, depth + 1))
            return false;
    return true;
}

static bool is_steady(const Variances *variances, const Datum *merge)
{
    const Datum *first = carried_start(variances->loop, merge);
    for (size_t i = 0; first && i < merge->input_count; i++)
        if (!only_becomes(variances, merge->inputs[i], merge, first->number, 0))
            return false;
    return first;
}

static Variance variance_of_carried(const Variances *variances, const Datum *merge)
{
    int64_t step;
    if (is_steady(variances, merge))
        return VARIANCE_NONE;
    if (variances->is_trial)
        return VARIANCE_DATA;
    const Datum *update = carried_update(variances->loop, merge);
    return carried_is_induction(variances, merge, &step) || (update && variance_of(variances, update) != VARIANCE_DATA)
               ? VARIANCE_COUNTED
               : VARIANCE_DATA;
}

/* A compiler may keep the counter's last value, which is a step short of the limit. */
static const Datum *limit_neared_by(const Variances *variances, const Datum *counter)
{
    EACH_USER (next, counter) {
        bool is_step = (next->kind == OPERATION_ADD || next->kind == OPERATION_SUBTRACT) &&
                       next->node->loop == counter->node->loop && !next->step->operation.is_float;
        for (size_t i = 0; i < next->input_count && is_step; i++)
            is_step = next->inputs[i] == counter || is_constant(next->inputs[i]);
        const Datum *limit = is_step ? limit_reached_by(variances, next) : NULL;
        if (limit)
            return limit;
    }
    return NULL;
}

/* Something that varies as the value does. */
static const Datum *as_seen_by(const Variances *variances, const Datum *datum, const Datum *user)
{
    bool is_past_its_loop = datum && datum->node && loop_holds(variances->loop, datum->node) &&
                            !plan_loop_is_in(variances->loop->routine->plan, user->node->loop, datum->node->loop);
    return is_past_its_loop ? limit_reached_by(variances, datum) ?: limit_neared_by(variances, datum) ?: datum : datum;
}

static Variance work_out(const Variances *variances, const Datum *datum)
{
    if (datum_is_carried(variances->loop, datum))
        return variance_of_carried(variances, datum);
    if (datum->origin == VALUE_OF_MERGE)
        return has_equal_inputs(datum) ? variance_of(variances, datum->inputs[0]) : VARIANCE_DATA;
    Variance most = VARIANCE_NONE;
    for (size_t i = 0; i < datum->input_count && most != VARIANCE_DATA; i++) {
        Variance variance = variance_of(variances, as_seen_by(variances, datum->inputs[i], datum));
        most = MAX(most, variance);
    }
    if (datum->origin == VALUE_OF_CALL)
        return most == VARIANCE_NONE ? VARIANCE_COUNTED : VARIANCE_DATA;
    bool may_be_disturbed = variances->observed->has_lost_flows && g_hash_table_size(variances->writers) > 0;
    return datum->origin == VALUE_OF_LOAD && (most != VARIANCE_NONE || may_be_disturbed) ? VARIANCE_DATA : most;
}

/* A value that depends on itself is data. */
Variance variance_of(const Variances *variances, const Datum *datum)
{
    if (datum && g_hash_table_contains(variances->disturbed, datum))
        return VARIANCE_DATA;
    if (!datum || !datum->node || !loop_holds(variances->loop, datum->node))
        return VARIANCE_NONE;
    void *known;
    if (g_hash_table_lookup_extended(variances->known, datum, NULL, &known))
        return GPOINTER_TO_UINT(known);
    g_hash_table_insert(variances->known, (void *)datum, GUINT_TO_POINTER(VARIANCE_DATA));
    Variance variance = work_out(variances, datum);
    g_hash_table_insert(variances->known, (void *)datum, GUINT_TO_POINTER(variance));
    return variance;
}
