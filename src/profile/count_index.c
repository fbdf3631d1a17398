#include "profile/count_index.h"

#include "profile/count_totals.h"

struct CountIndex {
    CountReader *reader;
    const Counts *counts; /* while a grouping is made */
    Grouping groupings[LOOKUP_COUNT];
    GHashTable *first_by_name;
    FunctionId *first_namesakes; /* by function */
    uint64_t *calls, *total_instructions;
};

CountIndex *count_index_new(CountReader *reader)
{
    CountIndex *index = g_new0(CountIndex, 1);
    index->reader = reader;
    return index;
}

void count_index_free(CountIndex *index)
{
    for (Lookup lookup = 0; lookup < LOOKUP_COUNT; lookup++)
        grouping_clear(&index->groupings[lookup]);
    g_clear_pointer(&index->first_by_name, g_hash_table_unref);
    g_free(index->first_namesakes);
    g_free(index->calls);
    g_free(index->total_instructions);
    g_free(index);
}

static void index_names(CountIndex *index)
{
    if (index->first_by_name)
        return;
    const GPtrArray *names = count_reader_function_names(index->reader);
    index->first_by_name = g_hash_table_new(g_str_hash, g_str_equal);
    index->first_namesakes = g_new0(FunctionId, names->len + 1);
    for (FunctionId id = 1; id <= names->len; id++) {
        FunctionId first = GPOINTER_TO_UINT(g_hash_table_lookup(index->first_by_name, names->pdata[id - 1])) ?: id;
        g_hash_table_insert(index->first_by_name, names->pdata[id - 1], GUINT_TO_POINTER(first));
        index->first_namesakes[id] = first;
    }
}

uint32_t count_index_name_key(CountIndex *index, const char *name)
{
    index_names(index);
    return GPOINTER_TO_UINT(g_hash_table_lookup(index->first_by_name, name));
}

static uint32_t parent_of(uint32_t context, const void *index)
{
    return counts_context(((const CountIndex *)index)->counts, context)->key.parent;
}

static uint32_t function_of(uint32_t context, const void *index)
{
    return counts_context(((const CountIndex *)index)->counts, context)->key.function;
}

static uint32_t name_of(uint32_t context, const void *index)
{
    return ((const CountIndex *)index)->first_namesakes[function_of(context, index)];
}

static uint32_t caller_of(uint32_t edge, const void *index)
{
    return counts_edge(((const CountIndex *)index)->counts, edge).context;
}

static uint32_t callee_of(uint32_t edge, const void *index)
{
    return counts_edge(((const CountIndex *)index)->counts, edge).callee;
}

static Grouping make_grouping(CountIndex *index, Lookup lookup)
{
    index->counts = count_reader_tree(index->reader);
    uint32_t contexts = index->counts->contexts->len;
    uint32_t functions = count_reader_function_names(index->reader)->len;
    switch (lookup) {
    case CONTEXTS_BY_PARENT:
        return grouping_make(contexts, contexts, parent_of, index);
    case CONTEXTS_BY_FUNCTION:
        return grouping_make(contexts, functions, function_of, index);
    case CONTEXTS_BY_NAME:
        index_names(index);
        return grouping_make(contexts, functions, name_of, index);
    default:
        return grouping_make(counts_edge_count(index->counts), contexts,
                             lookup == EDGES_BY_CALLER ? caller_of : callee_of, index);
    }
}

Group count_index_find(CountIndex *index, Lookup lookup, int64_t key)
{
    if (!index->groupings[lookup].starts)
        index->groupings[lookup] = make_grouping(index, lookup);
    return grouping_find(&index->groupings[lookup], key);
}

uint64_t count_index_calls(CountIndex *index, ContextId context)
{
    index->calls = index->calls ?: counts_calls_by_context(count_reader_tree(index->reader));
    return index->calls[context];
}

uint64_t count_index_total_instructions(CountIndex *index, ContextId context)
{
    index->total_instructions = index->total_instructions ?: counts_subtree_totals(count_reader_tree(index->reader));
    return index->total_instructions[context];
}
