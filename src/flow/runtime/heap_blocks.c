/* A block of 2^n bytes or more is keyed by n and its start over 2^n. No two live blocks share a key, so a later one
 * replaces an earlier, and nothing needs doing when one is freed. */
#include "flow/runtime/heap_blocks.h"

#include "flow/runtime/touch.h"
#include "translate/runtime/table.h"

typedef struct {
    Range addrs;
    uint64_t serial : 64 - SITE_BITS;
    SiteId site : SITE_BITS;
} HeapBlock;

enum {
    SMALLEST_BITS = 3,
    CHUNK_BYTES = 1 << 18,
};

static Table blocks;
static HeapBlock *spare, *spare_end;
static uint64_t block_count;
static uint64_t used_levels;

static unsigned level_of(Range addrs)
{
    return 63 - (unsigned)__builtin_clzll(range_size(addrs) | 1 << SMALLEST_BITS);
}

static uint64_t key_of(uint64_t addr, unsigned level)
{
    return addr >> level << 6 | level;
}

static bool has_key(uint32_t ref, const void *key)
{
    Range addrs = ((const HeapBlock *)heap_pointer(ref))->addrs;
    return key_of(addrs.start, level_of(addrs)) == *(const uint64_t *)key;
}

static HeapBlock *block_with(uint64_t key)
{
    const TableEntry *entry = table_find(&blocks, hash_of(key, 0), has_key, &key);
    return entry ? heap_pointer(entry->ref) : NULL;
}

void heap_blocks_add(Range addrs, SiteId site)
{
    uint64_t key = key_of(addrs.start, level_of(addrs));
    HeapBlock *block = block_with(key);
    if (!block && spare == spare_end) {
        spare = heap_take_pages(CHUNK_BYTES);
        spare_end = spare + CHUNK_BYTES / sizeof *spare;
    }
    if (!block)
        table_add(&blocks, hash_of(key, 0), heap_ref(block = spare++));
    *block = (HeapBlock){addrs, ++block_count, site};
    used_levels |= UINT64_C(1) << level_of(addrs);
}

/* `reach` is 0 for a block that starts at the address. One that holds it may start two keys lower. */
static const HeapBlock *latest_block(uint64_t addr, unsigned reach)
{
    const HeapBlock *latest = NULL;
    for (uint64_t levels = used_levels; levels; levels &= levels - 1) {
        unsigned level = (unsigned)__builtin_ctzll(levels);
        for (uint64_t back = 0; back <= reach; back++) {
            const HeapBlock *block = block_with(key_of(addr - (back << level), level));
            if (block && range_holds(block->addrs, addr) && (!latest || block->serial > latest->serial))
                latest = block;
        }
    }
    return latest;
}

bool heap_blocks_find(uint64_t addr, SiteId *site)
{
    const HeapBlock *block = latest_block(addr, 2);
    *site = block ? block->site : 0;
    return block;
}

static uint64_t bytes_asked_for(CodeKind allocator, const uint64_t *arguments)
{
    switch (allocator) {
    case CODE_MALLOC:
        return arguments[0];
    case CODE_CALLOC:
        return arguments[0] * arguments[1];
    case CODE_POSIX_MEMALIGN:
        return arguments[2];
    default:
        return arguments[1];
    }
}

/* What realloc keeps is read and written anew if it moves. */
static void renew(ToolThread *me, Range addrs, uint64_t old_addr, SiteId site)
{
    const HeapBlock *old = old_addr ? latest_block(old_addr, 0) : NULL;
    uint64_t kept_bytes = old ? MIN(old->addrs.end - old_addr, range_size(addrs)) : 0;
    if (addrs.start == old_addr) {
        shadow_forget((Range){old ? addrs.start + kept_bytes : addrs.end, addrs.end});
        return;
    }
    touch_range(me, site, (Range){old_addr, old_addr + kept_bytes}, TOUCH_READ);
    shadow_forget(addrs);
    touch_range(me, site, (Range){addrs.start, addrs.start + kept_bytes}, TOUCH_WRITE);
}

void heap_blocks_note(ToolThread *me, CodeKind allocator, SiteId site)
{
    Range addrs = {me->result, me->result + bytes_asked_for(allocator, me->arguments)};
    if (!addrs.start || addrs.end <= addrs.start || addrs.end > KERNEL_STATE_ADDR)
        return;
    renew(me, addrs, allocator == CODE_REALLOC ? me->arguments[0] : 0, site);
    heap_blocks_add(addrs, site);
    if (allocator == CODE_POSIX_MEMALIGN)
        touch_range(me, site, (Range){me->arguments[0], me->arguments[0] + sizeof(void *)}, TOUCH_WRITE);
}
