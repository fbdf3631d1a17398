#include "count/runtime/slots.h"

#include "translate/runtime/table.h"

/* Most contexts run a few blocks, so the first region is small. A change of region costs time, so later ones grow. */
enum {
    FIRST_CAPACITY = 14,
    MOST_DOUBLINGS = 2,
    CODE_BYTES_PER_SLOT = 12, /* a little under what compiled code has, were all of it to run */
    SMALLEST_CODE_BYTES_PER_SLOT = 4,
    LARGEST_DIRECTORY = 96,
    UNBOUNDED_DIRECTORY = 16,
    UNBOUNDED_DOUBLINGS = 5,
    SLOTS_PER_CALL = 2,
};

typedef struct {
    Routine *routine;
    int32_t offset;
    const uint8_t *bytes;
    size_t size;
    bool has_callee;
} Identity;

static Table known_blocks;
static uint32_t generation;

void slots_close_regions(void)
{
    generation++;
}

static unsigned region_capacity(const Routine *routine, unsigned index)
{
    unsigned capacity = FIRST_CAPACITY << MIN(index, routine->bytes ? MOST_DOUBLINGS : UNBOUNDED_DOUBLINGS);
    return routine->bytes ? MIN(capacity, routine->bytes / SMALLEST_CODE_BYTES_PER_SLOT + SLOTS_PER_CALL) : capacity;
}

static uint32_t directory_size(const Routine *routine)
{
    if (!routine->bytes)
        return UNBOUNDED_DIRECTORY;
    uint32_t size = 1;
    for (unsigned slots = region_capacity(routine, 0);
         size < LARGEST_DIRECTORY && slots + region_capacity(routine, size) < routine->bytes / CODE_BYTES_PER_SLOT;)
        slots += region_capacity(routine, size++);
    return size;
}

static ToolRoutine *describe_routine(Routine *routine)
{
    if (!routine->tool) {
        routine->tool = heap_take(sizeof *routine->tool);
        routine->tool->directory_size = directory_size(routine);
        routine->tool->is_linkage = routine->is_plt;
    }
    return routine->tool;
}

static Region *region_with_room(Routine *routine, unsigned slots)
{
    ToolRoutine *tool = describe_routine(routine);
    const Region *last = tool->open;
    if (last && last->generation == generation && last->used + slots <= last->capacity)
        return tool->open;
    uint32_t index = last ? last->index + 1 : 0;
    tool->open = heap_take(sizeof *tool->open);
    *tool->open = (Region){__atomic_add_fetch(&TREE_HEADER->region_count, 1, __ATOMIC_RELAXED),
                           index,
                           (uint16_t)region_capacity(routine, index),
                           0,
                           generation,
                           tool};
    tool->home = tool->home ?: tool->open;
    return tool->open;
}

static bool is_same_block(uint32_t ref, const void *key)
{
    const ToolBlock *known = heap_pointer(ref);
    const Identity *wanted = key;
    bool is_same = known->region->routine == wanted->routine->tool && known->counted->offset == wanted->offset &&
                   known->counted->size == wanted->size && known->has_callee == wanted->has_callee;
    for (size_t i = 0; is_same && i < wanted->size; i++)
        is_same = known->counted->bytes[i] == wanted->bytes[i];
    return is_same;
}

static uint32_t identity_hash(const Identity *identity)
{
    uint64_t mixed = (uint32_t)identity->offset;
    for (size_t i = 0; i < identity->size; i++)
        mixed = mixed * 31 + identity->bytes[i];
    return hash_of(mixed, (uintptr_t)identity->routine);
}

static const CountedBlock *publish(Thread *thread, const Identity *identity, const ToolBlock *block,
                                   const uint8_t *lengths, size_t count)
{
    CountedBlock *counted = store_take(thread, sizeof *counted + identity->size + count);
    *counted = (CountedBlock){.module = identity->routine->module,
                              .function = identity->routine->function,
                              .offset = identity->offset,
                              .region = block->region->id,
                              .slot = block->slot,
                              .size = (uint16_t)identity->size,
                              .count = (uint8_t)count,
                              .has_callee = identity->has_callee};
    __builtin_memcpy(counted->bytes, identity->bytes, identity->size);
    __builtin_memcpy(counted->bytes + identity->size, lengths, count);
    store_push(&TREE_HEADER->blocks, &counted->next, counted);
    return counted;
}

static ToolBlock *intern(Thread *thread, const Identity *identity, const uint8_t *lengths, size_t count)
{
    uint32_t hash = identity_hash(identity);
    const TableEntry *entry = table_find(&known_blocks, hash, is_same_block, identity);
    if (entry)
        return heap_pointer(entry->ref);
    unsigned slots = identity->has_callee ? SLOTS_PER_CALL : 1;
    Region *region = region_with_room(identity->routine, slots);
    ToolBlock *block = heap_take(sizeof *block);
    *block = (ToolBlock){.region = region, .slot = region->used, .has_callee = identity->has_callee};
    region->used += slots;
    block->counted = publish(thread, identity, block, lengths, count);
    table_add(&known_blocks, hash, heap_ref(block));
    return block;
}

ToolBlock *slots_for_block(Thread *thread, const BlockText *text, bool has_callee)
{
    uint8_t lengths[BLOCK_MAX_INSTRUCTIONS];
    bool pushes = false;
    for (size_t i = 0; i < text->count; i++) {
        lengths[i] = text->instructions[i].common.length;
        pushes |= text->instructions[i].common.grows_stack;
    }
    Identity identity = {text->place.routine, text->place.offset, text->bytes, text->size, has_callee};
    ToolBlock *block = intern(thread, &identity, lengths, text->count);
    block->pushes = pushes;
    return block;
}

ToolBlock *slots_for_start(Thread *thread, const Block *block, unsigned count)
{
    const CountedBlock *whole = block->tool->counted;
    Identity identity = {block->routine, block->offset, whole->bytes, block_bytes_before(block, count), false};
    return intern(thread, &identity, counted_block_lengths(whole), count);
}
