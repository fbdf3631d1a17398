#include "flow/graph.h"

#include "base/scoped.h"
#include "flow/linkage.h"
#include "translate/shared_store.h"

static Node *node_of_record(Observed *observed, GHashTable *nodes, StoreRef ref)
{
    const BlockRecord *record = store_checked_ref(ref, sizeof *record);
    Routine *routine = record ? observed_routine_at(observed, record->spot) : NULL;
    void *key = routine ? place_to_key((Place){routine->id, record->spot.offset}) : NULL;
    Node *node = g_hash_table_lookup(nodes, key);
    if (node || !routine)
        return node;
    const PlannedBlock *planned = plan_block_at(routine->plan, record->spot.offset);
    node = g_new(Node, 1);
    *node = (Node){routine,
                   record->spot.offset,
                   record->size,
                   record->count,
                   record->last_length,
                   .loop = planned ? planned->loop : -1,
                   .ends_indirectly = record->ends_indirectly,
                   .ends_in_call = record->ends_in_call};
    g_ptr_array_add(routine->nodes, node);
    g_hash_table_insert(nodes, key, node);
    return node;
}

void graph_free_node(void *data)
{
    Node *node = data;
    Arc *lists[] = {node->out, node->calls};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        for (Arc *arc = lists[i], *next; arc; arc = next) {
            next = arc->next_out;
            g_free(arc);
        }
    g_free(node);
}

static void add_arc(Node *from, Node *to, EdgeKind kind, uint64_t count)
{
    Arc **list = kind >= EDGE_CALL ? &from->calls : &from->out;
    Arc *arc = *list;
    while (arc && arc->to != to)
        arc = arc->next_out;
    if (!arc) {
        arc = *list = g_memdup2(&(Arc){from, to, *list, kind >= EDGE_CALL ? NULL : to->in, 0, kind}, sizeof *arc);
        to->in = kind >= EDGE_CALL ? to->in : arc;
    }
    arc->count += count;
}

static int compare_nodes(const void *a, const void *b)
{
    return COMPARE((*(Node *const *)a)->offset, (*(Node *const *)b)->offset);
}

static Node *node_after(const Node *node)
{
    const GPtrArray *nodes = node->routine->nodes;
    return node->index + 1 < nodes->len ? g_ptr_array_index(nodes, node->index + 1) : NULL;
}

/* A jump into the middle of a block has started another, which ends with it. */
static bool runs_into_next(const Node *node)
{
    const Node *next = node_after(node);
    return next && next->offset + (int64_t)next->size == node->offset + (int64_t)node->size &&
           next->instructions < node->instructions;
}

static void separate_nodes(const Routine *routine)
{
    EACH_POINTER (Node, node, routine->nodes) {
        if (!runs_into_next(node))
            continue;
        Node *next = node_after(node);
        node->size -= next->size;
        node->instructions -= next->instructions;
        node->last_length = 1;
        node->ends_indirectly = false;
        next->count += node->count;
        add_arc(node, next, EDGE_DIRECT, node->count);
    }
}

static void add_edge(Node *from, Node *to, const EdgeRecord *edge)
{
    to->count += edge->count;
    to->routine->calls +=
        edge->is_call && (to->offset == 0 || to->routine->plan->kind == CODE_SILENT) ? edge->count : 0;
    if (!from || (!edge->is_call && from->routine != to->routine))
        return;
    while (runs_into_next(from))
        from = node_after(from);
    EdgeKind kind = edge->is_call ? EDGE_CALL : EDGE_DIRECT;
    bool is_return = !edge->is_call && from->ends_in_call;
    add_arc(from, to, kind + (from->ends_indirectly && !is_return), edge->count);
}

void graph_build(Observed *observed, const GArray *edges)
{
    g_autoptr(GHashTable) nodes = g_hash_table_new(pair_hash, NULL);
    g_autoptr(GPtrArray) ends = g_ptr_array_sized_new(2 * edges->len);
    EACH_ITEM (EdgeRecord, edge, edges) {
        g_ptr_array_add(ends, node_of_record(observed, nodes, edge->from));
        g_ptr_array_add(ends, node_of_record(observed, nodes, edge->to));
    }
    EACH_ROUTINE (routine, observed) {
        g_ptr_array_sort(routine->nodes, compare_nodes);
        for (uint32_t i = 0; i < routine->nodes->len; i++)
            ((Node *)g_ptr_array_index(routine->nodes, i))->index = i;
    }
    for (size_t i = 0; i < edges->len; i++)
        if (g_ptr_array_index(ends, 2 * i + 1))
            add_edge(g_ptr_array_index(ends, 2 * i), g_ptr_array_index(ends, 2 * i + 1),
                     &g_array_index(edges, EdgeRecord, i));
    EACH_ROUTINE (routine, observed)
        separate_nodes(routine);
    linkage_bind(observed);
}

static int compare_offset_with_node(const void *offset, const void *item)
{
    const Node *node = *(Node *const *)item;
    int64_t distance = (int64_t) * (const int32_t *)offset - node->offset;
    return distance < 0 ? -1 : distance >= node->size;
}

Node *graph_node_at(const Routine *routine, int32_t offset)
{
    if (!routine || routine->nodes->len == 0)
        return NULL;
    Node **found =
        bsearch(&offset, routine->nodes->pdata, routine->nodes->len, sizeof(Node *), compare_offset_with_node);
    return found ? *found : NULL;
}

const Routine *graph_callee(const Node *node)
{
    const Arc *busiest = node->calls;
    for (const Arc *arc = busiest; arc; arc = arc->next_out)
        busiest = arc->count > busiest->count ? arc : busiest;
    return busiest ? (busiest->to->bound ?: busiest->to)->routine : NULL;
}
