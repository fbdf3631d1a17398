#include "count/harvest.h"

#include "base/join.h"
#include "base/scoped.h"
#include "count/block_index.h"
#include "count/tree.h"
#include "translate/shared_store.h"

#include <sys/mman.h>

typedef struct {
    const ThreadTree *tree;
    uint32_t context_count; /* as of before the blocks were read, so that all their regions are known */
} Snapshot;

typedef struct {
    Catalog *catalog;
    Draft *draft;
    BlockIndex index;
    bool is_damaged;

    /* Of the context at hand. */
    uint64_t *counts; /* by BlockId */
    BlockCount *counted;
    size_t counted_count;

    /* Of the thread at hand. Its contexts' ids follow their serials. */
    ContextId first_id;
    uint32_t context_count;
    uint64_t *entries;
    GArray *folded; /* FoldedCall */
} Harvest;

static const Context *context_of_counters(uint64_t counters_addr)
{
    const Counters *counters = store_checked(counters_addr, sizeof *counters);
    return counters ? store_checked((uintptr_t)counters->home - sizeof(Context), sizeof(Context)) : NULL;
}

/* A callee that is newer than the snapshot is left out. */
static void add_calls(Harvest *harvest, const Context *caller, int32_t site, const Context *callee, uint64_t count)
{
    if (!caller || !callee || MAX(caller->serial, callee->serial) >= harvest->context_count)
        return;
    if (callee->key.context == store_ref(caller) && callee->key.site == site && !callee->is_past_limit) {
        harvest->entries[callee->serial] += count;
        return;
    }
    FoldedCall call = {harvest->first_id + caller->serial, site, harvest->first_id + callee->serial, count};
    g_array_append_val(harvest->folded, call);
}

static void read_edges(Harvest *harvest, const ThreadTree *tree)
{
    EACH_IN_STORE (Edge, edge, tree->edges)
        add_calls(harvest, store_checked_ref(edge->key.context, sizeof(Context)), edge->key.site,
                  context_of_counters((uintptr_t)edge->callee), edge->count);
}

static void count_blocks(Harvest *harvest, const SlotMeaning *slot, uint64_t count)
{
    const BlockId *ids = &g_array_index(harvest->index.block_ids, BlockId, slot->first);
    for (size_t i = 0; i < slot->count; i++) {
        if (!harvest->counts[ids[i]] && harvest->counted_count < harvest->index.highest_id)
            harvest->counted[harvest->counted_count++].block = ids[i];
        harvest->counts[ids[i]] += count;
    }
}

static const RegionMeaning *region_of(const Harvest *harvest, const Record *record)
{
    uint32_t region = record->region;
    return &harvest->index.regions[region < harvest->index.region_count ? region : FOLDED_ROOT_REGION];
}

static void read_record(Harvest *harvest, const Context *context, const Record *record)
{
    const RegionMeaning *region = region_of(harvest, record);
    const Counters *counters =
        store_checked((uintptr_t)record_counters(record), sizeof *counters + region->slot_count * sizeof(uint64_t));
    if (!counters || region->function != region_of(harvest, &context->home)->function)
        return;
    for (size_t i = 0; i < region->slot_count; i++) {
        uint64_t count = counters->slots[i];
        if (!count)
            continue;
        const SlotMeaning *slot = &harvest->index.slots[region->first_slot + i];
        count_blocks(harvest, slot, count);
        if (slot->has_callee)
            add_calls(harvest, context, slot->last_offset, context_of_counters(counters->slots[++i]), count);
    }
}

/* Most are short and nearly in order, which qsort() is many times slower on. */
static void sort_counted(BlockCount *counted, size_t count)
{
    enum {
        SHORT = 256
    };
    if (count > SHORT)
        qsort(counted, count, sizeof *counted, block_count_compare);
    for (size_t i = 1; i < count; i++) {
        BlockId block = counted[i].block;
        size_t at = i;
        for (; at > 0 && counted[at - 1].block > block; at--)
            counted[at].block = counted[at - 1].block;
        counted[at].block = block;
    }
}

static void read_counts(Harvest *harvest, const Context *context)
{
    harvest->counted_count = 0;
    const Record *record = &context->home;
    for (uint32_t left = harvest->index.region_count; record && left > 0; left--) {
        read_record(harvest, context, record);
        record = store_checked_ref(record->next, sizeof *record);
    }
    sort_counted(harvest->counted, harvest->counted_count);
    for (BlockCount *at = harvest->counted; at < harvest->counted + harvest->counted_count; at++) {
        at->count = harvest->counts[at->block];
        harvest->counts[at->block] = 0;
    }
}

static bool add_context(Harvest *harvest, const ThreadTree *tree, const Context *context, uint32_t serial)
{
    const Context *parent = context ? store_checked_ref(context->key.context, sizeof *parent) : NULL;
    if (!context || context->serial != serial || (parent && parent->serial >= serial))
        return false;
    read_counts(harvest, context);
    CountedContext counted = {
        .key = {parent ? harvest->first_id + parent->serial : 0,
                region_of(harvest, &context->home)->function ?: catalog_stand_in(harvest->catalog, STAND_IN_FOLDED),
                context->key.site, tree->process, tree->thread},
        .entries = harvest->entries[serial],
        .blocks = harvest->counted,
        .block_count = harvest->counted_count,
    };
    draft_add_counted_context(harvest->draft, &counted);
    return true;
}

static int compare_calls(const void *a, const void *b)
{
    const FoldedCall *left = a;
    const FoldedCall *right = b;
    return COMPARE(left->context, right->context)
               ?: COMPARE(left->site, right->site) ?: COMPARE(left->callee, right->callee);
}

/* Blocks that overlap end in the same call, and each has counted its own share. */
static void add_folded_calls(Harvest *harvest, ContextId end_id)
{
    JOIN_ALIKE(FoldedCall, harvest->folded, compare_calls, count);
    EACH_ITEM (FoldedCall, call, harvest->folded)
        if (MAX(call->context, call->callee) < end_id)
            draft_add_folded_call(harvest->draft, call);
    g_array_set_size(harvest->folded, 0);
}

static void read_tree(Harvest *harvest, const Snapshot *snapshot)
{
    const ThreadTree *tree = snapshot->tree;
    g_autofree uint64_t *entries = harvest->entries = g_new0(uint64_t, snapshot->context_count);
    harvest->context_count = snapshot->context_count;
    read_edges(harvest, tree);
    uint32_t serial = 0;
    for (const Context *context = store_checked_ref(tree->first_context, sizeof *context);
         serial < snapshot->context_count && add_context(harvest, tree, context, serial); serial++)
        context = store_checked_ref(context->next, sizeof *context);
    harvest->is_damaged |= serial < snapshot->context_count;
    harvest->first_id += serial;
    add_folded_calls(harvest, harvest->first_id);
    for (unsigned number = 0; number < COUNTED_SYSCALLS; number++)
        if (tree->syscalls[number])
            draft_add_syscalls(harvest->draft, number, tree->syscalls[number]);
}

/* The newest comes first. */
static GArray *take_snapshots(void)
{
    GArray *snapshots = g_array_new(FALSE, FALSE, sizeof(Snapshot));
    EACH_IN_STORE (ThreadTree, tree, TREE_HEADER->threads) {
        uint32_t count = __atomic_load_n(&tree->context_count, __ATOMIC_ACQUIRE);
        g_array_append_vals(snapshots, &(Snapshot){tree, (uint32_t)MIN(count, store_most_items(sizeof(Context)))}, 1);
    }
    return snapshots;
}

void harvest_trees(Session *session, const Atlas *atlas)
{
    madvise(STORE_HEADER, MIN(STORE_HEADER->used_bytes, STORE_BYTES), MADV_POPULATE_READ);
    g_autoptr(GArray) snapshots = take_snapshots();
    g_auto(BlockIndex) index = block_index_build(session->catalog, atlas);
    g_autofree uint64_t *counts = g_new0(uint64_t, index.highest_id + 1);
    g_autofree BlockCount *counted = g_new(BlockCount, index.highest_id);
    g_autoptr(GArray) folded = g_array_new(FALSE, FALSE, sizeof(FoldedCall));
    Harvest harvest = {session->catalog,   session->draft, index,           .counts = counts,
                       .counted = counted, .first_id = 1,  .folded = folded};
    for (guint i = snapshots->len; i-- > 0;) {
        const Snapshot *snapshot = &g_array_index(snapshots, Snapshot, i);
        target_note_thread(session->target, snapshot->tree->process, snapshot->tree->thread);
        read_tree(&harvest, snapshot);
    }
    if (harvest.is_damaged)
        draft_add_skipped(session->draft, "some contexts", "the program wrote over the memory that held them");
}
