#include "count/runtime/contexts.h"

enum {
    NO_SITE = INT32_MIN /* in the key of a record, which an edge to the same region could otherwise have */
};

typedef struct {
    TreeKey key;
    Record record __attribute__((aligned(REF_UNIT)));
} KeyedRecord;

static uint32_t key_hash(const TreeKey *key)
{
    return hash_of((uint64_t)key->context << 32 | (uint32_t)key->site, key->target);
}

static bool has_key(uint32_t ref, const void *wanted)
{
    const TreeKey *first = store_pointer(ref);
    const TreeKey *second = wanted;
    return first->context == second->context && first->site == second->site && first->target == second->target;
}

static void *find(const ToolThread *tool, const TreeKey *key)
{
    const TableEntry *entry = table_find(&tool->table, key_hash(key), has_key, key);
    return entry ? store_pointer(entry->ref) : NULL;
}

static void add(ToolThread *tool, const TreeKey *key)
{
    table_add(&tool->table, key_hash(key), store_ref(key));
}

static uint64_t ancestry_bit(const ToolRoutine *routine)
{
    return UINT64_C(1) << hash_of((uintptr_t)routine, 0) % 64;
}

static size_t counters_bytes(const Region *region)
{
    return (size_t)slot_offset(region ? region->capacity : 0);
}

/* Without a routine, it is the root of what lies past the limit. */
static Context *add_context(ToolThread *tool, const Context *parent, int32_t site, const ToolRoutine *routine)
{
    size_t directory_bytes = routine ? routine->directory_size * sizeof(Counters *) : 0;
    const Region *home = routine ? routine->home : NULL;
    uint8_t *start = store_take(tool->thread, directory_bytes + sizeof(Context) + counters_bytes(home));
    Context *context = (Context *)(start + directory_bytes);
    ThreadTree *tree = tool->tree;
    *context = (Context){
        .key = {parent ? store_ref(parent) : 0, site, routine ? heap_ref(routine) : 0},
        .serial = tree->context_count,
        .is_past_limit = !routine || (parent && parent->is_past_limit),
        .ancestry = (parent ? parent->ancestry : 0) | ancestry_bit(routine),
        .home.region = home ? home->id : FOLDED_ROOT_REGION,
    };
    record_counters(&context->home)->home = record_counters(&context->home);
    *(tool->last ? &tool->last->next : &tree->first_context) = store_ref(context);
    tool->last = context;
    __atomic_store_n(&tree->context_count, tree->context_count + 1, __ATOMIC_RELEASE);
    add(tool, &context->key);
    return context;
}

static bool take_allowance(void)
{
    TreeHeader *header = TREE_HEADER;
    if (!header->has_reached_limit &&
        __atomic_fetch_add(&header->context_count, 1, __ATOMIC_RELAXED) >= header->max_contexts)
        header->has_reached_limit = true;
    return !header->has_reached_limit;
}

static Context *context_past_limit(ToolThread *tool, const ToolRoutine *routine)
{
    tool->folded_root = tool->folded_root ?: add_context(tool, NULL, 0, NULL);
    return find(tool, &(TreeKey){store_ref(tool->folded_root), 0, heap_ref(routine)})
               ?: add_context(tool, tool->folded_root, 0, routine);
}

Context *context_root(ToolThread *tool, const ToolRoutine *routine)
{
    Context *root = find(tool, &(TreeKey){0, 0, heap_ref(routine)});
    return root ?: take_allowance() ? add_context(tool, NULL, 0, routine) : context_past_limit(tool, routine);
}

Context *context_ancestor(Context *context, const ToolRoutine *routine)
{
    for (uint64_t bit = ancestry_bit(routine); context && context->ancestry & bit; context = context_parent(context))
        if (context->key.target == heap_ref(routine))
            return context;
    return NULL;
}

Context *context_callee(ToolThread *tool, Context *caller, int32_t site, const ToolRoutine *routine)
{
    if (caller->is_past_limit)
        return context_past_limit(tool, routine);
    Context *callee = find(tool, &(TreeKey){store_ref(caller), site, heap_ref(routine)});
    /* Linkage code finds the real caller through its parent, so it must never be an older call's. */
    if (!callee && !routine->is_linkage)
        callee = context_ancestor(caller, routine);
    return callee ?: take_allowance() ? add_context(tool, caller, site, routine) : context_past_limit(tool, routine);
}

/* A chain holds each function once, so this goes no deeper than the program has functions in one stack. */
Context *context_adopt(ToolThread *tool, Context *foreign)
{
    if (foreign->is_past_limit)
        return context_past_limit(tool, context_routine(foreign));
    if (find(tool, &foreign->key) == foreign)
        return foreign;
    Context *adopted = NULL;
    for (const Context *done = NULL; done != foreign;) {
        const Context *next = foreign;
        while (context_parent(next) != done)
            next = context_parent(next);
        adopted = adopted ? context_callee(tool, adopted, next->key.site, context_routine(next))
                          : context_root(tool, context_routine(next));
        done = next;
    }
    return adopted;
}

static Counters *join_record(Context *context, Record *record, const Region *region)
{
    *record = (Record){context->home.next, region->id};
    record_counters(record)->home = record_counters(&context->home);
    __atomic_store_n(&context->home.next, store_ref(record), __ATOMIC_RELEASE);
    return record_counters(record);
}

static Counters *keyed_counters(ToolThread *tool, Context *context, const Region *region)
{
    TreeKey key = {store_ref(context), NO_SITE, heap_ref(region)};
    KeyedRecord *keyed = find(tool, &key);
    if (keyed)
        return record_counters(&keyed->record);
    keyed = store_take(tool->thread, sizeof *keyed + counters_bytes(region));
    keyed->key = key;
    add(tool, &keyed->key);
    return join_record(context, &keyed->record, region);
}

Counters *context_counters(ToolThread *tool, Context *context, const Region *region)
{
    Counters *home = record_counters(&context->home);
    if (region->index == 0)
        return home;
    if (!region_is_in_directory(region))
        return keyed_counters(tool, context, region);
    Counters **place = (Counters **)((char *)home + directory_offset(region));
    if (!*place)
        *place = join_record(context, store_take(tool->thread, sizeof(Record) + counters_bytes(region)), region);
    return *place;
}

Edge *edge_find(const ToolThread *tool, const Context *caller, int32_t site, const Region *region)
{
    return find(tool, &(TreeKey){store_ref(caller), site, heap_ref(region)});
}

Edge *edge_add(ToolThread *tool, const Context *caller, int32_t site, const Region *region, Counters *callee)
{
    Edge *edge = store_take(tool->thread, sizeof *edge);
    *edge = (Edge){{store_ref(caller), site, heap_ref(region)}, tool->tree->edges, callee, 0};
    __atomic_store_n(&tool->tree->edges, store_ref(edge), __ATOMIC_RELEASE);
    add(tool, &edge->key);
    return edge;
}
