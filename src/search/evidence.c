#include "search/evidence.h"

#include "base/scoped.h"

typedef struct {
    uint32_t parent;
    Place place;
} NodeKey;

static guint node_key_hash(const void *data)
{
    const NodeKey *key = data;
    return key->parent * 0x9e3779b1 + pair_hash(place_to_key(key->place));
}

static gboolean node_key_equal(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(NodeKey)) == 0;
}

static FunctionEvidence *meet_function(const Evidence *evidence, FunctionId id)
{
    if (id >= evidence->functions->len)
        g_array_set_size(evidence->functions, id + 1);
    FunctionEvidence *function = evidence_function(evidence, id);
    if (!function->callees) {
        function->callees = g_array_new(FALSE, FALSE, sizeof(FunctionId));
        function->is_system = id == PROGRAM || evidence->is_system(id, evidence->system_data);
    }
    return function;
}

Evidence *evidence_new(FunctionTest *is_system, void *data)
{
    Evidence *evidence = g_new(Evidence, 1);
    *evidence = (Evidence){
        .functions = g_array_new(FALSE, TRUE, sizeof(FunctionEvidence)),
        .nodes = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(StackNode)), 1),
        .edges = g_array_new(FALSE, FALSE, sizeof(SeenCall)),
        .node_numbers = g_hash_table_new_full(node_key_hash, node_key_equal, g_free, NULL),
        .known_edges = g_hash_table_new(pair_hash, NULL),
        .path = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
        .is_system = is_system,
        .system_data = data,
    };
    meet_function(evidence, PROGRAM);
    return evidence;
}

void evidence_free(Evidence *evidence)
{
    EACH_ITEM (FunctionEvidence, function, evidence->functions)
        g_clear_pointer(&function->callees, g_array_unref);
    g_array_unref(evidence->functions);
    g_array_unref(evidence->nodes);
    g_array_unref(evidence->edges);
    g_hash_table_unref(evidence->node_numbers);
    g_hash_table_unref(evidence->known_edges);
    g_array_unref(evidence->path);
    g_free(evidence);
}

static void note_edge(const Evidence *evidence, SeenCall edge)
{
    if (edge.caller != edge.callee &&
        g_hash_table_add(evidence->known_edges, place_to_key((Place){edge.callee, (int32_t)edge.caller}))) {
        g_array_append_val(evidence->edges, edge);
        g_array_append_val(evidence_function(evidence, edge.caller)->callees, edge.callee);
    }
}

static uint32_t find_or_add_node(const Evidence *evidence, NodeKey key)
{
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(evidence->node_numbers, &key));
    if (!number) {
        number = evidence->nodes->len;
        g_array_append_vals(evidence->nodes, &(StackNode){.parent = key.parent, .place = key.place}, 1);
        g_hash_table_insert(evidence->node_numbers, g_memdup2(&key, sizeof key), GUINT_TO_POINTER(number));
        note_edge(evidence, (SeenCall){evidence_node(evidence, key.parent)->place.function, key.place.function});
    }
    return number;
}

/* A stack with nothing of the program's in it keeps its last frame. */
static void trace_path(const Evidence *evidence, const Place *places, size_t depth)
{
    g_array_set_size(evidence->path, 0);
    uint32_t node = PROGRAM;
    bool is_in_system = true;
    for (size_t i = 0; i < depth; i++) {
        bool is_system = meet_function(evidence, places[i].function)->is_system;
        if (!is_system || !is_in_system || (i == depth - 1 && node == PROGRAM)) {
            node = find_or_add_node(evidence, (NodeKey){node, places[i]});
            g_array_append_val(evidence->path, node);
        }
        is_in_system = is_system;
    }
}

uint32_t evidence_owner(const Evidence *evidence, uint32_t leaf)
{
    const StackNode *node = evidence_node(evidence, leaf);
    return evidence_function(evidence, node->place.function)->is_system && node->parent != PROGRAM ? node->parent
                                                                                                   : leaf;
}

static FunctionEvidence *function_at(const Evidence *evidence, uint32_t node)
{
    return evidence_function(evidence, evidence_node(evidence, node)->place.function);
}

void evidence_add(Evidence *evidence, const Place *places, size_t depth, double weight_ns)
{
    trace_path(evidence, places, depth);
    const uint32_t *path = (const uint32_t *)evidence->path->data;
    guint length = evidence->path->len;
    evidence->samples++;
    tally_add(&evidence->all, weight_ns);
    evidence_function(evidence, PROGRAM)->time.total_ns += weight_ns;
    for (guint i = 0; i < length; i++) {
        FunctionEvidence *function = function_at(evidence, path[i]);
        if (function->sample == evidence->samples)
            continue;
        function->sample = evidence->samples;
        function->node = path[i];
        function->time.total_ns += weight_ns;
        function->frame_ns += weight_ns * (length - 1 - i);
    }
    function_at(evidence, path[0])->first_ns += weight_ns;
    function_at(evidence, evidence_owner(evidence, path[length - 1]))->time.own_ns += weight_ns;
    evidence_node(evidence, path[length - 1])->leaf_ns += weight_ns;
}
