#include "translate/runtime/cache.h"

#include "base/kernel.h"
#include "translate/runtime/lookup.h"
#include "translate/runtime/request.h"
#include "translate/runtime/table.h"
#include "translate/runtime/tool.h"

#include <sys/mman.h>

/* A small program stays short of the first huge page, which takes time to clear and to copy after a fork. */
#define HUGE_CODE_ADDR (CACHE_ADDR + HUGE_PAGE_BYTES)
#define CODE_ADDR (HUGE_CODE_ADDR - (512 << 10))

/* Stubs run once or twice, so they lie apart from the code that matters. */
#define STUBS_ADDR (TOOL_CODE_ADDR - GIGABYTES / 2)

enum {
    STAGE_BYTES = 64 << 10,
    MOST_BLOCKS = (STUBS_ADDR - CACHE_ADDR) / JUMP_BYTES,
};

static uint64_t code_end = CODE_ADDR;
static uint64_t stubs_end = STUBS_ADDR;
static uint8_t stage[STAGE_BYTES];

static Table blocks_by_addr;
static Table blocks_by_page; /* the head of each list */
static HeapRef *blocks_by_code;
static size_t block_count;

void cache_begin(void)
{
    KERNEL(madvise, HUGE_CODE_ADDR, STUBS_ADDR - HUGE_CODE_ADDR, MADV_HUGEPAGE);
    blocks_by_code = heap_take_pages(MOST_BLOCKS * sizeof *blocks_by_code);
}

static bool starts_at(uint32_t ref, const void *addr)
{
    return ((const Block *)heap_pointer(ref))->addr == *(const uint64_t *)addr;
}

static bool starts_in_page(uint32_t ref, const void *page)
{
    return ((const Block *)heap_pointer(ref))->addr / KERNEL_PAGE_BYTES == *(const uint64_t *)page;
}

static Block *find_block(uint64_t addr)
{
    const TableEntry *entry = table_find(&blocks_by_addr, hash_of(addr, 0), starts_at, &addr);
    HeapRef ref = entry ? __atomic_load_n(&entry->ref, __ATOMIC_ACQUIRE) : 0;
    return ref && !((Block *)heap_pointer(ref))->is_retired ? heap_pointer(ref) : NULL;
}

/* Returns the one that it replaces. */
static HeapRef put_block(Table *table, TableMatch *matches, uint64_t key, const Block *block)
{
    TableEntry *entry = table_find(table, hash_of(key, 0), matches, &key);
    if (entry)
        return __atomic_exchange_n(&entry->ref, heap_ref(block), __ATOMIC_RELEASE);
    table_add(table, hash_of(key, 0), heap_ref(block));
    return 0;
}

/* New code is put together aside. It may start on top of the last link, which other threads may be running. */
static RawCode stage_open(uint64_t start_addr)
{
    if (start_addr + STAGE_BYTES > STUBS_ADDR)
        request_stop(STOP_CACHE_FULL, 0, NULL, 0);
    return (RawCode){stage, start_addr - (uintptr_t)stage};
}

static void stage_commit(const RawCode *code, Block *block)
{
    uint64_t start_addr = (uintptr_t)stage + code->bias;
    size_t overlap = code_end - start_addr;
    if (block) {
        blocks_by_code[block_count] = heap_ref(block);
        __atomic_store_n(&block_count, block_count + 1, __ATOMIC_RELEASE);
    }
    __builtin_memcpy((void *)code_end, stage + overlap, (size_t)(code->at - stage) - overlap);
    if (overlap)
        code_patch(start_addr, stage, overlap);
    code_end = raw_addr(code);
    if (block) {
        block->next_in_page = put_block(&blocks_by_page, starts_in_page, block->addr / KERNEL_PAGE_BYTES, block);
        put_block(&blocks_by_addr, starts_at, block->addr, block);
    }
}

Exit *cache_add_exit(const Block *from, Way way)
{
    Exit *exit = heap_take(sizeof *exit);
    exit->from = heap_ref(from);
    exit->way = way;
    return exit;
}

uint64_t cache_add_stub(Exit *exit)
{
    if (stubs_end + EXIT_MAX_BYTES > TOOL_CODE_ADDR)
        request_stop(STOP_CACHE_FULL, 0, NULL, 0);
    RawCode code = {(uint8_t *)stubs_end, 0};
    exit->stub = cache_offset(stubs_end);
    (exit->way == WAY_STALE ? emit_stale_exit : emit_exit)(&code, heap_ref(exit));
    stubs_end = raw_addr(&code);
    return cache_addr(exit->stub);
}

static void emit_unlinked(Block *block, const BlockText *text)
{
    RawCode code = stage_open(code_end);
    block_emit(block, text, &code);
    stage_commit(&code, block);
}

static Block *translate(Thread *thread, uint64_t addr)
{
    const BlockText *text = block_decode(thread, addr);
    Block *block = text ? block_new(thread, text) : NULL;
    if (block)
        emit_unlinked(block, text);
    return block;
}

Block *cache_block_at(Thread *thread, uint64_t addr)
{
    Block *block = find_block(addr);
    if (block)
        return block;
    runtime_lock();
    block = find_block(addr) ?: translate(thread, addr);
    runtime_unlock();
    return block;
}

/* Whether the exit's link is the last thing in the cache, or can be made so by inverting a branch. */
static bool bring_to_end(Exit *exit)
{
    if (cache_addr(exit->link_end) == code_end)
        return true;
    const Block *from = heap_pointer(exit->from);
    Exit *other = heap_pointer(from->exits[from->exits[0] == heap_ref(exit)]);
    if (exit->way != WAY_ONWARD || !from->exits[0] || other->way != WAY_ONWARD ||
        cache_addr(other->link_end) != code_end || !thread_is_alone() ||
        !code_invert_branch(cache_addr(exit->link_end), code_end))
        return false;
    other->link_end = exit->link_end;
    exit->link_end = cache_offset(code_end);
    return true;
}

/* A link to volatile code stays a jump, so that it can be undone. */
static bool may_run_on(Exit *exit, const Block *to, const Passage *passage)
{
    bool lacks_escape = !passage->is_looked_up && cursor_path_may_escape(&passage->path) && exit->way != WAY_CALL;
    return !to->is_volatile && !lacks_escape && bring_to_end(exit);
}

/* Returns its entry. */
static uint64_t emit_passage(RawCode *code, const Exit *exit, const Passage *passage, bool runs_on)
{
    const Block *from = heap_pointer(exit->from);
    uint64_t escape_addr = 0;
    if (!passage->is_looked_up && cursor_path_may_escape(&passage->path))
        escape_addr = runs_on ? cache_addr(((const Exit *)heap_pointer(from->exits[1]))->link_end)
                              : emit_path_escape(code, cache_addr(exit->stub));
    uint64_t entry_addr = raw_addr(code);
    if (passage->is_looked_up)
        emit_lookup_of(code, exit->target_addr, tool_site_offset(from), heap_ref(exit));
    else
        emit_cursor_path(code, &passage->path, escape_addr);
    return entry_addr;
}

/* `text` is that of a block that has no code yet, or NULL. */
static void link_exit(Exit *exit, Block *to, const BlockText *text)
{
    Passage passage = tool_plan_passage(heap_pointer(exit->from), exit->way, to);
    uint64_t entry_addr = to->code_addr;
    bool runs_on = false;
    if (text || passage.is_looked_up || passage.path.count > 0) {
        runs_on = may_run_on(exit, to, &passage);
        RawCode code = stage_open(code_end - (runs_on ? LINK_BYTES : 0));
        entry_addr = emit_passage(&code, exit, &passage, runs_on);
        if (text)
            block_emit(to, text, &code);
        else if (!passage.is_looked_up)
            jump(&code, to->code_addr);
        stage_commit(&code, text ? to : NULL);
    }
    if (!runs_on)
        code_redirect(cache_addr(exit->link_end), entry_addr);
    if (to->is_volatile) {
        exit->next_incoming = to->incoming;
        to->incoming = heap_ref(exit);
    }
    exit->is_looked_up = passage.is_looked_up;
    exit->is_linked = true;
}

Block *cache_follow(Thread *thread, Exit *exit)
{
    if (exit->is_linked)
        return cache_block_at(thread, exit->target_addr);
    runtime_lock();
    Block *to = find_block(exit->target_addr);
    const BlockText *text = to ? NULL : block_decode(thread, exit->target_addr);
    if (text)
        to = block_new(thread, text);
    if (to && !exit->is_linked)
        link_exit(exit, to, text);
    else if (text)
        emit_unlinked(to, text);
    runtime_unlock();
    return to;
}

uint64_t cache_landing_addr(Block *block)
{
    if (!__atomic_load_n(&block->landing, __ATOMIC_ACQUIRE)) {
        runtime_lock();
        RawCode code = stage_open(code_end);
        uint32_t landing = cache_offset(code_end);
        tool_emit_landing(&code);
        jump(&code, block->code_addr);
        stage_commit(&code, NULL);
        __atomic_store_n(&block->landing, landing, __ATOMIC_RELEASE);
        runtime_unlock();
    }
    return cache_addr(block->landing);
}

static void retire(Block *block)
{
    if (block->is_retired)
        return;
    block->is_retired = true;
    code_replace_by_jump(block->code_addr, cache_add_stub(cache_add_exit(block, WAY_RETIRED)));
    for (HeapRef ref = block->incoming; ref;) {
        Exit *exit = heap_pointer(ref);
        code_redirect(cache_addr(exit->link_end), cache_addr(exit->stub));
        exit->is_linked = false;
        ref = exit->next_incoming;
    }
}

void cache_retire(Block *block)
{
    runtime_lock();
    retire(block);
    runtime_unlock();
}

/* Drops retired blocks from the page's list as it goes, apart from its head. */
static bool retire_in_page(uint64_t page, Range addrs)
{
    const TableEntry *entry = table_find(&blocks_by_page, hash_of(page, 0), starts_in_page, &page);
    bool has_retired = false;
    for (Block *block = entry ? heap_pointer(entry->ref) : NULL, *kept = block; block;) {
        if (!block->is_retired && range_overlaps((Range){block->addr, block_end(block)}, addrs)) {
            retire(block);
            has_retired = true;
        }
        if (block->is_retired && block != kept)
            kept->next_in_page = block->next_in_page;
        else
            kept = block;
        block = block->next_in_page ? heap_pointer(block->next_in_page) : NULL;
    }
    return has_retired;
}

/* A block can reach into the next page. */
static void retire_range(Range addrs)
{
    bool has_retired = false;
    for (uint64_t page = addrs.start / KERNEL_PAGE_BYTES - 1; page != (addrs.end - 1) / KERNEL_PAGE_BYTES + 1; page++)
        has_retired |= retire_in_page(page, addrs);
    for (Thread *thread = threads_first(); has_retired && thread; thread = thread->next)
        if (thread->is_in_use)
            lookup_forget(thread, addrs);
}

void cache_forget(Range addrs, bool spares_volatile)
{
    runtime_lock();
    code_map_forget(addrs, spares_volatile, retire_range);
    runtime_unlock();
}

const Block *cache_block_holding(uint64_t code_addr)
{
    size_t low = 0;
    for (size_t high = __atomic_load_n(&block_count, __ATOMIC_ACQUIRE); low < high;) {
        size_t middle = (low + high) / 2;
        if (((const Block *)heap_pointer(blocks_by_code[middle]))->code_addr <= code_addr)
            low = middle + 1;
        else
            high = middle;
    }
    const Block *block = low > 0 ? heap_pointer(blocks_by_code[low - 1]) : NULL;
    return block && code_addr - block->code_addr < block->code_size ? block : NULL;
}
