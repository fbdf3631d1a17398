#include "base/scoped.h"
#include "flow/graph.h"
#include "flow/trial.h"
#include "flow/value_names.h"

#include <string.h>

static Alibi *alibi_of(const Trial *trial, Place store)
{
    static Alibi none = {.role = ROLE_NONE};
    return g_hash_table_lookup(trial->alibis, place_to_key(store)) ?: &none;
}

/* Without optimisation, an iterator over an array is advanced by a call. */
static bool advances_iterator(const Trial *trial, Place store)
{
    const Node *node =
        store.function == trial->loop->routine->id ? graph_node_at(trial->loop->routine, store.offset) : NULL;
    const Routine *callee = node && place_equals(node_last_place(node), store) ? graph_callee(node) : NULL;
    const char *name = callee && callee->function ? function_name(callee->function) : "";
    return callee && g_str_has_prefix(name, "__gnu_cxx::__normal_iterator<") && strstr(name, ">::operator++") &&
           node->loop == trial->loop->index &&
           node->count + trial->loop->totals.entries >= trial->loop->totals.iterations &&
           node->count <= trial->loop->totals.iterations;
}

/* The stores that share the link's partner may be one update, of an array or through a pointer. */
static void try_update(const Trial *trial, const Link *link)
{
    const Routine *routine = observed_routine(trial->judge->observed, link->partner.function);
    Values *values = routine && routine->id == link->from.function ? judge_values(trial->judge, routine) : NULL;
    const Step *load = values ? values_step_at(values, link->partner) : NULL;
    if (!load || !load->loaded)
        return;
    g_autoptr(GPtrArray) sinks = g_ptr_array_new();
    EACH_ITEM (Link, other, trial->loop->links) {
        const Step *sink =
            place_equals(other->partner, link->partner) ? values_step_at(values, link_writer(other)) : NULL;
        if (sink && sink->stored && !g_ptr_array_find(sinks, sink, NULL))
            g_ptr_array_add(sinks, (void *)sink);
    }
    bool is_in_loop = loop_holds(trial->loop, load->node);
    g_auto(Reduction) reduction = {0};
    if (sinks->len == 0 ||
        !reduction_find(&(Accumulation){values, is_in_loop ? trial->loop->index : -1, load->loaded, sinks},
                        &reduction) ||
        !trial_accept_reduction(trial, values, &reduction, 0))
        return;
    EACH_POINTER (Step, sink, sinks)
        trial_set_alibi(trial, step_place(sink),
                        &(Alibi){ROLE_REDUCTION, reduction.operation, reduction.is_float, .reader = link->partner});
}

static void find_updates(const Trial *trial)
{
    g_autoptr(GHashTable) tried = g_hash_table_new(pair_hash, NULL);
    EACH_ITEM (Link, link, trial->loop->links) {
        if (link->kind != LINK_RAW || alibi_of(trial, link->from)->role != ROLE_NONE)
            continue;
        if (advances_iterator(trial, link->from))
            trial_set_alibi(trial, link->from, &(Alibi){.role = ROLE_INDUCTION});
        else if (link->partner.function && g_hash_table_add(tried, place_to_key(link->partner)))
            try_update(trial, link);
    }
}

/* Whether the read is part of an update with the same operation as the store's. */
static bool is_part_of_update(const Trial *trial, const Alibi *alibi, Place reader)
{
    const Step *step = alibi->slot ? values_step_at(trial->values, reader) : NULL;
    if (step && step->slot == alibi->slot)
        return true;
    GHashTableIter alibis;
    g_hash_table_iter_init(&alibis, trial->alibis);
    for (void *value; g_hash_table_iter_next(&alibis, NULL, &value);) {
        const Alibi *other = value;
        if (other->role == ROLE_REDUCTION && reader.function && place_equals(other->reader, reader) &&
            g_str_equal(other->operation, alibi->operation))
            return true;
    }
    return false;
}

/* Returns whether a reduction has lost its alibi, since something else reads it as the loop runs. */
static bool expose_watched_update(const Trial *trial, const Link *link)
{
    Alibi *alibi = alibi_of(trial, link->from);
    if ((link->kind != LINK_RAW && link->kind != LINK_USE) || alibi->role != ROLE_REDUCTION ||
        is_part_of_update(trial, alibi, link->to))
        return false;
    alibi->role = ROLE_NONE;
    return true;
}

static bool moves_about(const Link *link)
{
    return link->homes[0].addr != link->homes[1].addr;
}

static bool is_in_library(const Trial *trial, Place place, Home home)
{
    const Module *module = home.kind == HOME_MODULE ? atlas_module(trial->judge->observed->atlas, home.owner) : NULL;
    const Routine *routine = observed_routine(trial->judge->observed, place.function);
    return module && module_is_system(module) &&
           (!routine || !routine->function || routine->function->module != module);
}

/* A variable that every iteration writes before it reads can be private, if its last value is the last iteration's.
 * An array that is only overwritten is output, not scratch. */
static bool can_be_private(const Trial *trial, const Link *link)
{
    bool is_local = link->homes[0].kind == HOME_FRAME;
    bool is_output = link->traits & TRAIT_SKIPS || (!(link->traits & TRAIT_CONSUMED) && moves_about(link));
    return !(link->traits & TRAIT_LIVE_EARLY) && link->homes[0].kind != HOME_KERNEL &&
           !is_in_library(trial, link->to, link->homes[0]) &&
           (!is_output || (is_local && !(link->traits & TRAIT_LIVE)));
}

static bool have_same_alibi(const Alibi *a, const Alibi *b)
{
    return a->role == b->role && (a->role != ROLE_REDUCTION || a->slot || g_str_equal(a->operation, b->operation));
}

static bool blocks(const Trial *trial, const Link *link)
{
    const Alibi *alibi = alibi_of(trial, link_writer(link));
    if (link->kind == LINK_RAW)
        return alibi->role == ROLE_NONE;
    if (link->kind == LINK_WAR)
        return link->traits & TRAIT_EXPOSED &&
               (alibi->role == ROLE_NONE ||
                (alibi->role == ROLE_REDUCTION && !is_part_of_update(trial, alibi, link->from)));
    if (!have_same_alibi(alibi, alibi_of(trial, link->to)))
        return !(alibi->slot || alibi_of(trial, link->to)->slot) || !can_be_private(trial, link) ||
               alibi_of(trial, link->to)->role == ROLE_NONE;
    return alibi->role == ROLE_NONE && !can_be_private(trial, link);
}

/* A block has no name of its own, but the pointer that an access goes through may. */
static Name name_by_address(const Trial *trial, Place access)
{
    const Step *step = trial->values ? values_step_at(trial->values, access) : NULL;
    bool is_direct = step && (step->loaded || step->stored) && step->operation.flow == FLOW_NEXT;
    return is_direct ? value_names_of_address(trial->judge->names, trial->values, step) : (Name){0};
}

static Name name_of_place(const Trial *trial, Home home, Place store)
{
    const Names *names = trial->judge->names;
    Name name = names_of_home(names, home, store);
    Name reached = name.is_in_source || (home.kind != HOME_HEAP && home.kind != HOME_FRAME)
                       ? (Name){0}
                       : name_by_address(trial, store);
    if (reached.is_in_source && home.kind == HOME_HEAP)
        return (Name){.text = names_format(names, "%s, a %s", reached.text, name.text)};
    return reached.is_in_source && !reached.variable.is_pointer ? reached : name;
}

static void add_dependence(Trial *trial, const Link *link, bool is_blocking)
{
    const Names *names = trial->judge->names;
    bool is_guessed = link->traits & TRAIT_GUESSED || !link->from.function;
    DependenceRow row = {0,
                         (DependenceKind)link->kind,
                         names_spot(names, link->from),
                         names_spot(names, link->to),
                         name_of_place(trial, link->homes[0], link_writer(link)).text,
                         link->distance,
                         link->count,
                         link->homes[0].kind == HOME_KERNEL ? THROUGH_KERNEL : THROUGH_MEMORY,
                         is_blocking,
                         !is_guessed && !(link->traits & TRAIT_FAR) && !(trial->loop->totals.doubts & DOUBT_TOO_MANY)};
    g_array_append_val(trial->found.dependences, row);
}

/* A reduction clause must name the pointer that the loop's own code stores through, not what that points to. */
static bool is_loops_own_pointer(const Trial *trial, Name pointer, Place store)
{
    SourcePoint heading = names_point(trial->judge->names, trial->found.heading);
    return (pointer.variable.is_pointer || pointer.variable.is_indirect) && pointer.variable.line < heading.spot.line &&
           pointer.variable.is_in_inlined == (heading.inlined != NULL) &&
           names_point(trial->judge->names, store).calls == heading.calls;
}

static void add_variables(Trial *trial, const Link *link)
{
    const Alibi *alibi = alibi_of(trial, link->from);
    Role role = alibi->role != ROLE_NONE ? alibi->role : link->traits & TRAIT_LIVE ? ROLE_LAST_PRIVATE : ROLE_PRIVATE;
    for (size_t i = 0; i <= moves_about(link) && role != ROLE_RECOMPUTED; i++) {
        Name name = name_of_place(trial, link->homes[i], link->from);
        Name pointer = role == ROLE_REDUCTION ? name_by_address(trial, link->from) : (Name){0};
        if (pointer.is_in_source && (!name.is_in_source || is_loops_own_pointer(trial, pointer, link->from)))
            name = pointer;
        bool is_spill = !name.is_in_source && link->homes[i].kind == HOME_FRAME && !moves_about(link) &&
                        (role != ROLE_REDUCTION || alibi->is_echo);
        if (!is_spill)
            trial_add_variable(trial, &(LoopVariable){name, role, alibi->operation, alibi->step, moves_about(link),
                                                      alibi->is_float, false});
    }
    bool is_unwatched = trial->judge->observed->drops > 0 || FLOW_HEADER->has_choice;
    if (role == ROLE_PRIVATE && is_unwatched && link->homes[0].kind != HOME_FRAME && moves_about(link))
        trial->found.doubt =
            trial->found.doubt
                ?: "its iterations share scratch memory, and what read that afterwards was not all tracked";
}

void trial_judge_links(Trial *trial)
{
    find_updates(trial);
    for (bool has_exposed = true; has_exposed;) {
        has_exposed = false;
        EACH_ITEM (Link, link, trial->loop->links)
            has_exposed |= expose_watched_update(trial, link);
    }
    g_autoptr(GHashTable) culprits = g_hash_table_new(pair_hash, NULL);
    EACH_ITEM (Link, link, trial->loop->links)
        if (link->kind == LINK_RAW && link->homes[0].kind != HOME_KERNEL && blocks(trial, link))
            g_hash_table_add(culprits, place_to_key(link->from));
    EACH_ITEM (Link, link, trial->loop->links) {
        bool is_culprit = g_hash_table_contains(culprits, place_to_key(link_writer(link)));
        if (link->kind != LINK_USE && (is_culprit || blocks(trial, link)))
            add_dependence(trial, link, true);
        else if (link->kind == LINK_RAW && alibi_of(trial, link->from)->role == ROLE_REDUCTION)
            add_dependence(trial, link, false);
        else if (link->kind == LINK_WAW)
            add_variables(trial, link);
    }
}
