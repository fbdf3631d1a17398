#include "flow/tasks.h"

#include "base/scoped.h"
#include "flow/graph.h"

#define LEAST_SHARE 0.001 /* of the run, for a function's calls to be looked at */

typedef struct {
    const Node *node;
    uint64_t work;
} Call;

typedef struct {
    const Judge *judge;
    const Routine *routine;
    Values *values;
    const GArray *links; /* the routine's */
    GArray *groups;
} Finder;

static const Link *find_link(const Finder *finder, LinkKind kind, const Node *from, const Node *to)
{
    EACH_ITEM (Link, link, finder->links)
        if (link->kind == kind && place_equals(link->from, node_last_place(from)) &&
            place_equals(link->to, node_last_place(to)))
            return link;
    return NULL;
}

/* The nodes after one call, up to and with another's, within an iteration. */
static bool *nodes_between(const Finder *finder, const Node *first, const Node *last)
{
    const GPtrArray *order = finder->values->order;
    g_autofree bool *is_after = g_new0(bool, order->len);
    bool *is_between = g_new0(bool, order->len);
    EACH_POINTER (Node, node, order)
        for (const Arc *arc = node->in; arc && node != first; arc = arc->next_in)
            is_after[node->index] |= arc->from == first || is_after[arc->from->index];
    is_between[last->index] = true;
    /* The body of a loop on the way leads on only through its head. */
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (guint i = order->len; i-- > 0;) {
            const Node *node = g_ptr_array_index(order, i);
            for (const Arc *arc = node->out; arc && is_after[node->index] && !is_between[node->index];
                 arc = arc->next_out)
                has_grown |= is_between[node->index] = is_between[arc->to->index];
        }
    }
    return is_between;
}

/* A result may wait in a register or a slot, and be added to. It must not steer anything, or be handed on. */
static bool is_needed_between(const Finder *finder, Datum *datum, const bool *is_between)
{
    datum->visit = finder->values->visit;
    EACH_USER (user, datum) {
        if (user->visit == finder->values->visit || !is_between[user->node->index])
            continue;
        bool is_address = user->origin == VALUE_OF_LOAD || (user->origin == VALUE_OF_STORE && user->inputs[0] != datum);
        if (is_address || (user->step && user->step->operation.flow != FLOW_NEXT) ||
            is_needed_between(finder, user, is_between))
            return true;
    }
    return false;
}

/* Whether code of another function, or a library, reads what the step stores. */
static bool is_handed_on(const Finder *finder, const Step *store)
{
    EACH_ITEM (Contact, write, finder->routine->writes) {
        const Step *reader =
            write->offset == step_place(store).offset ? values_step_at(finder->values, write->other) : store;
        if (reader != store && !(reader && reader->slot && reader->slot == store->slot))
            return true;
    }
    return false;
}

static bool is_result_needed(const Finder *finder, const Node *call, const bool *is_between)
{
    Values *values = finder->values;
    values->visit++;
    if (is_needed_between(finder, values_last_step(values, call)->result, is_between))
        return true;
    EACH_ITEM (Step, step, values->steps)
        if (step->stored && step->stored->visit == values->visit && is_between[step->node->index] &&
            is_handed_on(finder, step))
            return true;
    return false;
}

static bool is_independent(const Finder *finder, const Node *first, const Node *last)
{
    if (first->loop != last->loop || !find_link(finder, LINK_FOLLOWER, first, last))
        return false;
    g_autofree bool *is_between = nodes_between(finder, first, last);
    EACH_ITEM (Link, link, finder->links) {
        if (link->kind != LINK_SIBLING || !place_equals(link->from, node_last_place(first)))
            continue;
        const Node *dependent =
            link->to.function == finder->routine->id ? graph_node_at(finder->routine, link->to.offset) : NULL;
        if (!dependent || is_between[dependent->index])
            return false;
    }
    return !is_result_needed(finder, first, is_between);
}

static void add_group(const Finder *finder, const Call *calls, size_t count)
{
    const Names *names = finder->judge->names;
    const Routine *routine = finder->routine;
    const Node *first = calls[0].node;
    TaskGroup group = {{names_spot(names, node_last_place(first)), .call_count = (uint32_t)count},
                       first->loop < 0 ? NULL : routine->loops[first->loop],
                       routine,
                       .callees = g_ptr_array_new()};
    g_autoptr(GString) text = g_string_new(NULL);
    uint64_t work = 0, longest_work = 0, own_calls = 0;
    for (const Call *call = calls; call < calls + count; call++) {
        const Routine *callee = graph_callee(call->node);
        g_string_append_printf(text, "%s%s (%s)", call > calls ? ", " : "",
                               callee ? catalog_name(names->observed->catalog, callee->id) : "?",
                               names_describe(names, node_last_place(call->node)));
        g_ptr_array_add(group.callees, (void *)callee);
        own_calls += callee == routine;
        work += call->work;
        longest_work = MAX(longest_work, call->work);
    }
    group.row.calls = names_format(names, "%s", text->str);
    group.row.is_recursive = own_calls > 1;
    double rounds = (double)find_link(finder, LINK_FOLLOWER, first, calls[1].node)->count;
    grain_of_tasks(&group, (double)(group.row.is_recursive ? routine->work : work),
                   (double)(group.row.is_recursive ? routine->critical_work : longest_work), rounds,
                   names->observed->work);
    g_array_append_val(finder->groups, group);
}

/* A group ends at the first call that needs one of its members. */
static void group_calls(const Finder *finder, const Call *calls, size_t count)
{
    for (size_t first = 0, end = 1; first < count; first = end++) {
        for (bool fits = true; fits && end < count; end += fits)
            for (size_t i = first; i < end && fits; i++)
                fits = is_independent(finder, calls[i].node, calls[end].node);
        if (end - first > 1)
            add_group(finder, calls + first, end - first);
    }
}

/* The allocators' dealings with the kernel don't count. */
static bool reaches_kernel(const Routine *routine, GHashTable *seen)
{
    if (!routine || routine->plan->kind != CODE_SYSTEM || !g_hash_table_add(seen, (void *)routine))
        return false;
    EACH_POINTER (Node, node, routine->nodes)
        if (node->calls_kernel || reaches_kernel(graph_callee(node), seen))
            return true;
    return false;
}

/* Input and output gain nothing as tasks, and nor does the dynamic linker's work. */
static bool is_computation(const Node *call)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    const Routine *callee = graph_callee(call);
    return callee && callee->plan->kind < CODE_SILENT && !reaches_kernel(callee, seen);
}

static void find_in_routine(Finder *finder)
{
    g_autoptr(GArray) calls = g_array_new(FALSE, FALSE, sizeof(Call));
    EACH_POINTER (Node, node, finder->values->order) {
        Call call = {node, 0};
        EACH_ITEM (Link, link, finder->links)
            call.work += node->calls && link->kind == LINK_CALL && place_equals(link->from, node_last_place(node))
                             ? link->count
                             : 0;
        if (call.work > 0 && is_computation(node))
            g_array_append_val(calls, call);
    }
    group_calls(finder, (const Call *)(void *)calls->data, calls->len);
}

static void group_clear(void *group)
{
    g_ptr_array_unref(((TaskGroup *)group)->callees);
}

static bool has_followers(const GArray *links)
{
    EACH_ITEM (Link, link, links)
        if (link->kind == LINK_FOLLOWER)
            return true;
    return false;
}

GArray *tasks_find(const Judge *judge)
{
    const Observed *observed = judge->observed;
    GArray *groups = g_array_new(FALSE, FALSE, sizeof(TaskGroup));
    g_array_set_clear_func(groups, group_clear);
    g_autoptr(GArray) links = g_array_new(FALSE, FALSE, sizeof(Link));
    EACH_ROUTINE (routine, observed) {
        /* What was dropped may have tied any two calls together. */
        if ((double)routine->work < LEAST_SHARE * (double)observed->work || observed->drops > 0)
            continue;
        g_array_set_size(links, 0);
        EACH_ITEM (Link, link, observed->call_links)
            if (link->from.function == routine->id)
                g_array_append_val(links, *link);
        judge_forget(judge);
        Finder finder = {judge, routine, has_followers(links) ? judge_values(judge, routine) : NULL, links, groups};
        if (finder.values)
            find_in_routine(&finder);
    }
    return groups;
}
