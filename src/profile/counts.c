#include "profile/count_rows.h"

#include "base/scoped.h"
#include "base/syscall_names.h"
#include "profile/draft_rows.h"
#include "profile/packing.h"

/* A line's strings are interned, so their addresses identify them. */
static guint line_hash(gconstpointer key)
{
    const LineRow *row = key;
    return (row->function * 7919 + (guint)row->line) * 31 + g_direct_hash(row->file) + g_direct_hash(row->inlined);
}

static gboolean line_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(LineRow)) == 0;
}

static void chunk_free(void *chunk)
{
    if (chunk)
        g_byte_array_unref(chunk);
}

Counts *counts_new(void)
{
    Counts *counts = g_new(Counts, 1);
    *counts = (Counts){
        .strings = g_string_chunk_new(4096),
        .blocks = ROWS_OF(StaticBlock),
        .code = g_byte_array_new(),
        .runs = ROWS_OF(LineRun),
        .lines = ROWS_OF(LineRow),
        .line_ids = g_hash_table_new_full(line_hash, line_equal, g_free, NULL),
        .contexts = ROWS_OF(ContextRow),
        .block_counts = g_ptr_array_new_with_free_func(chunk_free),
        .folded_calls = ROWS_OF(FoldedCall),
        .syscalls = ROWS_OF(SyscallRow),
        .sites = ROWS_OF(SiteRow),
    };
    return counts;
}

void counts_free(Counts *counts)
{
    if (!counts)
        return;
    GArray *tables[] = {counts->blocks,       counts->runs,     counts->lines, counts->contexts,
                        counts->folded_calls, counts->syscalls, counts->sites};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_array_unref(tables[i]);
    g_byte_array_unref(counts->code);
    g_hash_table_unref(counts->line_ids);
    g_ptr_array_unref(counts->block_counts);
    g_string_chunk_free(counts->strings);
    g_free(counts);
}

const char *counts_intern(Counts *counts, const char *text)
{
    return text ? g_string_chunk_insert_const(counts->strings, text) : NULL;
}

BlockId counts_add_block(Counts *counts, const BlockRow *block)
{
    StaticBlock row = {block->function, block->offset, block->instructions, block->size, .code_at = counts->code->len};
    g_byte_array_append(counts->code, block->bytes, block->size);
    return g_array_append_val(counts->blocks, row)->len;
}

BlockId draft_add_block(Draft *draft, const BlockRow *block)
{
    g_assert(block->function >= 1 && block->function <= draft->functions->len);
    return counts_add_block(draft->counts, block);
}

LineId counts_line(Counts *counts, const LineRow *line)
{
    LineRow row = {line->function, line->line, counts_intern(counts, line->file), counts_intern(counts, line->inlined)};
    LineId id = GPOINTER_TO_UINT(g_hash_table_lookup(counts->line_ids, &row));
    if (!id) {
        id = g_array_append_val(counts->lines, row)->len;
        g_hash_table_insert(counts->line_ids, g_memdup2(&row, sizeof row), GUINT_TO_POINTER(id));
    }
    return id;
}

void counts_add_run(Counts *counts, BlockId block, LineRun run)
{
    StaticBlock *row = counts_block(counts, block);
    if (row->run_count == 0)
        row->first_run = counts->runs->len;
    g_assert(row->first_run + row->run_count == counts->runs->len);
    LineRun *last = row->run_count ? &g_array_index(counts->runs, LineRun, counts->runs->len - 1) : NULL;
    if (last && last->line == run.line) {
        last->instructions += run.instructions;
        last->size += run.size;
    } else {
        g_array_append_val(counts->runs, run);
        row->run_count++;
    }
}

LineId counts_line_in_block(const Counts *counts, const StaticBlock *block, uint32_t distance)
{
    for (uint32_t i = 0; i < block->run_count; i++) {
        const LineRun *run = counts_run(counts, block, i);
        if (distance < run->size)
            return run->line;
        distance -= run->size;
    }
    return 0;
}

int block_count_compare(const void *a, const void *b)
{
    return COMPARE(((const BlockCount *)a)->block, ((const BlockCount *)b)->block);
}

/* Returns the instructions that they stand for. */
static uint64_t pack_block_counts(Counts *counts, const CountedContext *context, GByteArray *chunk)
{
    uint8_t *at = packing_start(chunk, 1 + 2 * context->block_count);
    pack_unsigned(&at, context->block_count);
    uint64_t instructions = 0;
    BlockId last = 0;
    for (size_t i = 0; i < context->block_count; i++) {
        BlockCount counted = context->blocks[i];
        g_assert(counted.block > last && counted.block <= counts->blocks->len);
        StaticBlock *block = counts_block(counts, counted.block);
        g_assert(block->function == context->key.function);
        block->count += counted.count;
        instructions += counted.count * block->instructions;
        pack_unsigned(&at, counted.block - last);
        pack_unsigned(&at, counted.count);
        last = counted.block;
    }
    packing_end(chunk, at);
    return instructions;
}

ContextId draft_add_counted_context(Draft *draft, const CountedContext *context)
{
    Counts *counts = draft->counts;
    g_assert(context->key.parent <= counts->contexts->len);
    g_assert(context->key.function >= 1 && context->key.function <= draft->functions->len);
    if (counts->contexts->len % CHUNK_ROWS == 0)
        g_ptr_array_add(counts->block_counts, g_byte_array_new());
    GByteArray *chunk = counts->block_counts->pdata[counts->block_counts->len - 1];
    ContextRow row = {context->key, .block_counts_at = chunk->len, .entries = context->entries};
    row.self_instructions = pack_block_counts(counts, context, chunk);
    return g_array_append_val(counts->contexts, row)->len;
}

void draft_add_folded_call(Draft *draft, const FoldedCall *call)
{
    guint contexts = draft->counts->contexts->len;
    g_assert(call->context >= 1 && call->context <= contexts && call->callee >= 1 && call->callee <= contexts);
    g_array_append_vals(draft->counts->folded_calls, call, 1);
}

void counts_add_syscalls(Counts *counts, const SyscallRow *syscalls)
{
    EACH_ITEM (SyscallRow, row, counts->syscalls) {
        if (row->number == syscalls->number) {
            row->count += syscalls->count;
            return;
        }
    }
    SyscallRow row = {syscalls->number, counts_intern(counts, syscalls->name), syscalls->count};
    g_array_append_val(counts->syscalls, row);
}

void draft_add_syscalls(Draft *draft, unsigned number, uint64_t count)
{
    if (count > 0)
        counts_add_syscalls(draft->counts, &(SyscallRow){number, syscall_name(number), count});
}

void counts_add_site(Counts *counts, const SiteRow *site)
{
    SiteRow row = {site->function, site->offset, counts_intern(counts, site->opcode),
                   counts_intern(counts, site->target), site->count};
    g_array_append_val(counts->sites, row);
}

BlockCursor block_cursor_start(Reader packed)
{
    uint64_t left = reader_uleb(&packed);
    return (BlockCursor){packed, left, {0}};
}

bool block_cursor_next(BlockCursor *cursor)
{
    if (cursor->left == 0)
        return false;
    cursor->left--;
    uint64_t step = reader_uleb(&cursor->packed);
    if (step == 0 || step > UINT32_MAX - cursor->current.block)
        reader_fail(&cursor->packed);
    cursor->current.block += (BlockId)step;
    cursor->current.count = reader_uleb(&cursor->packed);
    return !cursor->packed.failed;
}

BlockCursor counts_blocks_of(const Counts *counts, ContextId context)
{
    const GByteArray *chunk = counts->block_counts->pdata[(context - 1) / CHUNK_ROWS];
    Reader packed = {.bytes = chunk->data, .left = chunk->len};
    return block_cursor_start(reader_from(packed, counts_context(counts, context)->block_counts_at));
}
