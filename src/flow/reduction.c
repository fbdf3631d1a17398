/* The chain is all that is computed from the source. Each link must be the one operation, or a choice among links.
 * A minimum or maximum may also be spelt as a comparison with a candidate, and a branch or select that takes the
 * candidate. Then the direction follows from which value is kept on which outcome. */
#include "flow/reduction.h"

#include "base/scoped.h"

typedef enum {
    NOTE_CHAIN = 1,
    NOTE_DECISION, /* a comparison of a link with a candidate */
    NOTE_COMPANION,
} Note;

/* What is known on one outcome of a decision. */
typedef struct {
    const Datum *decision; /* NULL if nothing is */
    Relation relation;     /* of its first input to its second */
} Guard;

typedef struct {
    const Accumulation *of;
    Reduction *found;
    GPtrArray *chain;
    GHashTable *arc_guards; /* each guarded Arc's Guard */
    OperationKind kind;
    guint choice_count;
} Search;

static bool is_inside(const Search *search, const Node *node)
{
    return node && plan_loop_is_in(node->routine->plan, node->loop, search->of->loop);
}

static Note note_of(const Search *search, const Datum *datum)
{
    return datum && datum->visit == search->of->values->visit ? datum->note : 0;
}

static bool is_link(const Search *search, const Datum *datum)
{
    return note_of(search, datum) == NOTE_CHAIN;
}

static void set_note(const Search *search, Datum *datum, Note note)
{
    datum->visit = search->of->values->visit;
    datum->note = note;
    g_ptr_array_add(search->chain, datum);
}

static bool agree(Search *search, OperationKind kind)
{
    search->kind = search->kind ?: kind;
    return search->kind == kind;
}

static bool has_input(const Datum *datum, const Datum *input, size_t count)
{
    for (size_t i = 0; i < MIN(count, datum->input_count); i++)
        if (datum->inputs[i] == input)
            return true;
    return false;
}

/* A select that only a decision leads to is a companion, unless it proves to be a link. */
static void gather_chain(const Search *search)
{
    set_note(search, search->of->source, NOTE_CHAIN);
    for (guint next = 0; next < search->chain->len; next++) {
        const Datum *link = g_ptr_array_index(search->chain, next);
        if (!is_link(search, link))
            continue;
        EACH_USER (user, link)
            if (is_inside(search, user->node) && !note_of(search, user))
                set_note(search, user,
                         user->kind == OPERATION_COMPARE || user->kind == OPERATION_MASK ? NOTE_DECISION : NOTE_CHAIN);
    }
}

/* The value is what the accumulator becomes under the guard. */
static bool check_outcome(Search *search, Guard guard, const Datum *value)
{
    bool is_link_first = is_link(search, guard.decision->inputs[0]);
    bool is_link_less = (guard.relation == RELATION_LESS) == is_link_first;
    bool is_ordered = guard.relation == RELATION_LESS || guard.relation == RELATION_GREATER;
    bool is_candidate = value->number == guard.decision->inputs[is_link_first]->number;
    if (!is_ordered || (!is_candidate && value != guard.decision->inputs[!is_link_first]))
        return false;
    search->found->is_float |= guard.decision->step->operation.is_float;
    return agree(search, is_candidate == is_link_less ? OPERATION_MAX : OPERATION_MIN);
}

static Guard guard_of_select(const Datum *select, bool holds)
{
    const Datum *decision = select->inputs[2];
    Relation relation = (decision->kind == OPERATION_MASK ? decision : select)->step->operation.relation;
    return (Guard){decision, holds ? relation : relation_negated(relation)};
}

/* A flag is set, or cleared, and never goes back. */
static bool check_flag(Search *search, const Datum *value)
{
    if (!value || value->origin != VALUE_OF_CONSTANT || (value->number != 0 && value->number != 1))
        return false;
    return search->chain->len == search->choice_count && agree(search, value->number ? OPERATION_OR : OPERATION_AND);
}

static bool check_select(Search *search, const Datum *select)
{
    if (select->input_count != 3 || is_link(search, select->inputs[2]))
        return false;
    if (note_of(search, select->inputs[2]) != NOTE_DECISION)
        return (is_link(search, select->inputs[0]) || check_flag(search, select->inputs[0])) &&
               (is_link(search, select->inputs[1]) || check_flag(search, select->inputs[1]));
    return check_outcome(search, guard_of_select(select, false), select->inputs[0]) &&
           check_outcome(search, guard_of_select(select, true), select->inputs[1]);
}

/* The ends of a vector are folded together by shuffling it. */
static bool check_arithmetic(Search *search, const Datum *link)
{
    size_t link_count = 0;
    bool has_shuffled = false;
    for (size_t i = 0; i < link->input_count; i++) {
        link_count += is_link(search, link->inputs[i]);
        has_shuffled |= is_link(search, link->inputs[i]) && link->inputs[i]->kind == OPERATION_SHUFFLE;
    }
    bool is_sum = link->kind == OPERATION_SUBTRACT || link->kind == OPERATION_MULTIPLY_ADD;
    bool is_idempotent = link->kind == OPERATION_AND || link->kind == OPERATION_OR || link->kind == OPERATION_MIN ||
                         link->kind == OPERATION_MAX;
    search->found->is_float |=
        link->step->operation.is_float && (link->kind < OPERATION_AND || link->kind > OPERATION_XOR);
    return (link_count == 1 || has_shuffled || is_idempotent) && (!is_sum || is_link(search, link->inputs[0])) &&
           agree(search, is_sum ? OPERATION_ADD : link->kind);
}

static bool is_sink(const Search *search, const Step *step)
{
    return search->of->sinks && g_ptr_array_find((GPtrArray *)search->of->sinks, step, NULL);
}

static bool check_store(const Search *search, const Datum *store)
{
    if (store->step->operation.flow == FLOW_RETURN || is_link(search, store->inputs[1]) ||
        is_link(search, store->inputs[2]))
        return false;
    if (!is_sink(search, store->step))
        g_ptr_array_add(search->found->echoes, (void *)store->step);
    return true;
}

static bool check_merge(Search *search, const Datum *merge)
{
    Datum *const *input = merge->inputs;
    for (const Arc *arc = merge->node->in; arc; arc = arc->next_in, input++) {
        const Guard *guard = g_hash_table_lookup(search->arc_guards, arc);
        if (merge == search->of->source && (search->of->sinks || !is_inside(search, arc->from)))
            continue;
        if (guard ? !check_outcome(search, *guard, *input) : !is_link(search, *input) && !check_flag(search, *input))
            return false;
    }
    return true;
}

static bool check_link(Search *search, const Datum *link)
{
    if (link->origin == VALUE_OF_MERGE)
        return check_merge(search, link);
    if (link == search->of->source || link->kind == OPERATION_SHUFFLE)
        return true;
    if (link->origin == VALUE_OF_STORE)
        return check_store(search, link);
    if (link->kind == OPERATION_SELECT)
        return check_select(search, link);
    return link->kind >= OPERATION_ADD && link->kind != OPERATION_AND_NOT && check_arithmetic(search, link);
}

/* It and the merges that it leads to may only be passed on, or chosen among. */
static bool check_companion(const Search *search, Datum *datum)
{
    if (note_of(search, datum))
        return true;
    set_note(search, datum, NOTE_COMPANION);
    if (datum->origin == VALUE_OF_MERGE)
        g_ptr_array_add(search->found->companions, datum);
    EACH_USER (user, datum) {
        bool is_choice =
            user->origin == VALUE_OF_MERGE || (user->kind == OPERATION_SELECT && has_input(user, datum, 2));
        if (is_inside(search, user->node) && !(is_choice && check_companion(search, user)))
            return false;
    }
    return true;
}

static void guard_arc(const Search *search, const Arc *arc, Guard guard)
{
    g_hash_table_insert(search->arc_guards, (void *)arc, g_memdup2(&guard, sizeof guard));
}

/* The node is guarded if all its ways in have the same guard. */
static Guard guard_of_node(const Search *search, const Node *node)
{
    const Guard *first = node->in ? g_hash_table_lookup(search->arc_guards, node->in) : NULL;
    for (const Arc *arc = node->in; arc && first; arc = arc->next_in) {
        const Guard *guard = g_hash_table_lookup(search->arc_guards, arc);
        if (!guard || guard->decision != first->decision || guard->relation != first->relation)
            return (Guard){0};
    }
    return first ? *first : (Guard){0};
}

static bool check_guarded_node(Search *search, const Node *node, Guard guard)
{
    EACH_STEP (step, search->of->values, node) {
        if (step->stored && is_sink(search, step) && !check_outcome(search, guard, step->stored))
            return false;
        if (step->stored && !is_sink(search, step))
            g_ptr_array_add(search->found->marks, step);
    }
    return !node->calls;
}

static bool check_join(const Search *search, const Node *join)
{
    EACH_POINTER (Datum, merge, search->of->values->merges) {
        if (merge->node != join)
            continue;
        const Datum *first = NULL;
        bool is_decided = false;
        Datum *const *input = merge->inputs;
        for (const Arc *arc = join->in; arc; arc = arc->next_in, input++) {
            first = first ?: g_hash_table_contains(search->arc_guards, arc) ? *input : NULL;
            is_decided |= first && g_hash_table_contains(search->arc_guards, arc) && (*input)->number != first->number;
        }
        if (is_decided && !check_companion(search, merge))
            return false;
    }
    return true;
}

/* Both arms must meet at one node, so that nothing beyond it depends on the outcome. */
static bool check_branch(Search *search, const Datum *branch)
{
    const Operation *operation = &branch->step->operation;
    const Node *join = NULL;
    for (const Arc *arc = branch->node->out; arc; arc = arc->next_out) {
        guard_arc(search, arc, (Guard){branch->inputs[0], relation_on(arc, operation)});
        if (!is_inside(search, arc->to))
            return false;
    }
    EACH_POINTER (Node, node, search->of->values->order) {
        Guard guard = is_inside(search, node) ? guard_of_node(search, node) : (Guard){0};
        if (guard.decision && guard.decision == branch->inputs[0] && !check_guarded_node(search, node, guard))
            return false;
        for (const Arc *arc = node->out; arc && guard.decision == branch->inputs[0]; arc = arc->next_out)
            guard_arc(search, arc, guard);
    }
    GHashTableIter arcs;
    g_hash_table_iter_init(&arcs, search->arc_guards);
    for (void *key, *value; g_hash_table_iter_next(&arcs, &key, &value);) {
        const Node *to = ((const Arc *)key)->to;
        if (((const Guard *)value)->decision != branch->inputs[0] || !is_inside(search, to) ||
            guard_of_node(search, to).decision)
            continue;
        if (join && join != to)
            return false;
        join = to;
    }
    return !join || check_join(search, join);
}

static bool check_decision(Search *search, const Datum *decision)
{
    if (decision->input_count != 2 || is_link(search, decision->inputs[0]) == is_link(search, decision->inputs[1]))
        return false;
    EACH_USER (user, decision) {
        bool is_branch = user->origin == VALUE_OF_OPERATION && user->step->operation.flow == FLOW_BRANCH;
        bool is_select = user->kind == OPERATION_SELECT && !has_input(user, decision, 2);
        if (is_inside(search, user->node) &&
            !(is_branch ? check_branch(search, user) : is_select && check_companion(search, user)))
            return false;
    }
    return true;
}

static bool check_sinks(const Search *search)
{
    EACH_POINTER (Step, sink, search->of->sinks)
        if (!is_link(search, sink->stored) && !guard_of_node(search, sink->node).decision)
            return false;
    return true;
}

/* A spill is read back by name, and so is part of the chain already. */
static void note_slot_stores(const Search *search)
{
    EACH_ITEM (Step, step, search->of->values->steps)
        if (step->slot && is_link(search, step->stored) && is_inside(search, step->node) && !is_sink(search, step))
            g_ptr_array_add(search->found->echoes, step);
}

/* A narrow sum is cut after each step. One that is cut before it is wider, and loses bits on the way. */
static bool is_cut_first(const Search *search)
{
    EACH_ITEM (Step, step, search->of->values->steps)
        if (step->operation.narrows && step->result == search->of->source && is_inside(search, step->node))
            return search->of->source->origin == VALUE_OF_MERGE && search->kind == OPERATION_ADD;
    return false;
}

static bool check_chain(Search *search)
{
    guint count = search->chain->len;
    EACH_POINTER (Datum, link, search->chain)
        search->choice_count += link->origin == VALUE_OF_MERGE || link->kind == OPERATION_SELECT;
    for (Note note = NOTE_DECISION; note >= NOTE_CHAIN; note--)
        for (guint i = 0; i < count; i++) {
            const Datum *datum = g_ptr_array_index(search->chain, i);
            if (datum->note == note && !(note == NOTE_CHAIN ? check_link : check_decision)(search, datum))
                return false;
        }
    note_slot_stores(search);
    return (!search->of->sinks || check_sinks(search)) && search->kind && !is_cut_first(search);
}

bool reduction_find(const Accumulation *accumulation, Reduction *reduction)
{
    static const char *const names[] = {
        [OPERATION_ADD] = "+", [OPERATION_MULTIPLY] = "*", [OPERATION_AND] = "&",  [OPERATION_OR] = "|",
        [OPERATION_XOR] = "^", [OPERATION_MIN] = "min",    [OPERATION_MAX] = "max"};
    g_autoptr(GPtrArray) chain = g_ptr_array_new();
    g_autoptr(GHashTable) arc_guards = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    *reduction = (Reduction){NULL, false, g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new()};
    Search search = {accumulation, reduction, chain, .arc_guards = arc_guards};
    accumulation->values->visit++;
    gather_chain(&search);
    if (!check_chain(&search))
        return false;
    reduction->operation = names[search.kind];
    return true;
}

void reduction_clear(Reduction *reduction)
{
    g_clear_pointer(&reduction->companions, g_ptr_array_unref);
    g_clear_pointer(&reduction->echoes, g_ptr_array_unref);
    g_clear_pointer(&reduction->marks, g_ptr_array_unref);
}
