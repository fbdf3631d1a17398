#include "count/block_index.h"

#include "base/scoped.h"
#include "count/tree.h"
#include "translate/shared_store.h"

#include <string.h>

/* A checked copy of what a CountedBlock says. */
typedef struct {
    FunctionId function;
    int32_t offset;
    uint32_t region;
    uint16_t slot;
    uint16_t size;
    uint8_t count;
    bool has_callee;
    const uint8_t *bytes;
} Translated;

typedef struct {
    BlockRow row;
    uint32_t place; /* in `block_ids` */
} Cutting;

static bool is_sound(const CountedBlock *block, uint32_t region_count)
{
    if (!store_checked((uintptr_t)block, sizeof *block + block->size + block->count) || block->region >= region_count)
        return false;
    size_t size = 0;
    for (size_t i = 0; i < block->count; i++)
        size += counted_block_lengths(block)[i];
    return size > 0 && size == block->size;
}

static GArray *read_blocks(Catalog *catalog, const Atlas *atlas, StoreRef head, uint32_t region_count)
{
    GArray *blocks = g_array_new(FALSE, FALSE, sizeof(Translated));
    EACH_IN_STORE (CountedBlock, block, head) {
        if (!is_sound(block, region_count))
            break;
        Translated copy = {atlas_function_id(atlas, catalog, block->module, block->function),
                           block->offset,
                           block->region,
                           block->slot,
                           block->size,
                           block->count,
                           block->has_callee,
                           block->bytes};
        g_array_append_val(blocks, copy);
    }
    return blocks;
}

static int compare_places(const void *a, const void *b)
{
    const Translated *left = a;
    const Translated *right = b;
    return COMPARE(left->function, right->function) ?: COMPARE(left->offset, right->offset);
}

static int compare_offsets(const void *a, const void *b)
{
    return COMPARE(*(const int32_t *)a, *(const int32_t *)b);
}

static int compare_cuttings(const void *a, const void *b)
{
    const BlockRow *left = a;
    const BlockRow *right = b;
    return COMPARE(left->offset, right->offset)
               ?: COMPARE(left->size, right->size) ?: memcmp(left->bytes, right->bytes, left->size);
}

static void lay_out_slots(BlockIndex *index, const GArray *blocks)
{
    EACH_ITEM (Translated, block, blocks) {
        RegionMeaning *region = &index->regions[block->region];
        region->function = block->function;
        region->slot_count = MAX(region->slot_count, block->slot + 1U + block->has_callee);
    }
    uint32_t slot_count = 0;
    for (RegionMeaning *region = index->regions; region < index->regions + index->region_count; region++) {
        region->first_slot = slot_count;
        slot_count += region->slot_count;
    }
    index->slots = g_new0(SlotMeaning, slot_count);
}

/* `border` is at or before the block's start, among the function's sorted borders, which include its end. */
static void cut_block(BlockIndex *index, const Translated *block, const int32_t *border, GArray *cuttings)
{
    const uint8_t *lengths = block->bytes + block->size;
    SlotMeaning *slot = &index->slots[index->regions[block->region].first_slot + block->slot];
    *slot = (SlotMeaning){index->block_ids->len, 0, block->has_callee,
                          block->offset + block->size - lengths[block->count - 1]};
    BlockRow row = {block->function, block->offset, 0, 0, block->bytes};
    for (size_t i = 0; i < block->count; i++) {
        row.instructions++;
        row.size += lengths[i];
        int32_t end = MIN(row.offset + (int32_t)row.size, block->offset + block->size);
        while (*border < end)
            border++;
        if (*border != end)
            continue;
        g_array_append_vals(cuttings, &(Cutting){row, slot->first + slot->count++}, 1);
        row = (BlockRow){block->function, end, 0, 0, row.bytes + row.size};
    }
    g_array_set_size(index->block_ids, slot->first + slot->count);
}

static void add_function(BlockIndex *index, Draft *draft, const Translated *blocks, size_t count)
{
    g_autofree int32_t *borders = g_new(int32_t, 2 * count);
    for (size_t i = 0; i < count; i++) {
        borders[2 * i] = blocks[i].offset;
        borders[2 * i + 1] = blocks[i].offset + blocks[i].size;
    }
    qsort(borders, 2 * count, sizeof *borders, compare_offsets);
    g_autoptr(GArray) cuttings = g_array_new(FALSE, FALSE, sizeof(Cutting));
    const int32_t *border = borders;
    for (const Translated *block = blocks; block < blocks + count; block++) {
        while (*border < block->offset)
            border++;
        cut_block(index, block, border, cuttings);
    }
    g_array_sort(cuttings, compare_cuttings);
    const Cutting *previous = NULL;
    EACH_ITEM (Cutting, cutting, cuttings) {
        if (!previous || compare_cuttings(previous, cutting) != 0)
            index->highest_id = draft_add_block(draft, &cutting->row);
        g_array_index(index->block_ids, BlockId, cutting->place) = index->highest_id;
        previous = cutting;
    }
}

BlockIndex block_index_build(Catalog *catalog, const Atlas *atlas)
{
    StoreRef head = __atomic_load_n(&TREE_HEADER->blocks, __ATOMIC_ACQUIRE);
    uint32_t region_count = (uint32_t)MIN(TREE_HEADER->region_count, store_most_items(sizeof(CountedBlock))) + 1;
    BlockIndex index = {.regions = g_new0(RegionMeaning, region_count),
                        .region_count = region_count,
                        .block_ids = g_array_new(FALSE, TRUE, sizeof(BlockId))};
    g_autoptr(GArray) blocks = read_blocks(catalog, atlas, head, region_count);
    g_array_sort(blocks, compare_places);
    lay_out_slots(&index, blocks);
    const Translated *all = (const Translated *)blocks->data;
    for (guint first = 0, end = 0; first < blocks->len; first = end) {
        while (end < blocks->len && all[end].function == all[first].function)
            end++;
        add_function(&index, catalog_draft(catalog), all + first, end - first);
    }
    return index;
}

void block_index_clear(BlockIndex *index)
{
    g_free(index->regions);
    g_free(index->slots);
    g_array_unref(index->block_ids);
}
