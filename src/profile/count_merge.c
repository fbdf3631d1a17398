#include "profile/count_merge.h"

#include "base/join.h"
#include "base/scoped.h"
#include "profile/draft_rows.h"

struct CountMerger {
    Draft *draft;
    GHashTable *blocks; /* by a GBytes that identifies them */
};

CountMerger *count_merger_new(Draft *draft)
{
    CountMerger *merger = g_new(CountMerger, 1);
    *merger =
        (CountMerger){draft, g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL)};
    return merger;
}

void count_merger_free(CountMerger *merger)
{
    g_hash_table_unref(merger->blocks);
    g_free(merger);
}

static GBytes *block_identity(const BlockRow *block)
{
    const uint32_t numbers[] = {block->function, (uint32_t)block->offset, block->instructions};
    GByteArray *identity = g_byte_array_sized_new(sizeof numbers + block->size);
    g_byte_array_append(identity, (const uint8_t *)numbers, sizeof numbers);
    return g_byte_array_free_to_bytes(g_byte_array_append(identity, block->bytes, block->size));
}

static void copy_lines(Counts *counts, BlockId id, const Counts *part, const StaticBlock *block)
{
    for (uint32_t i = 0; i < block->run_count; i++) {
        LineRun run = *counts_run(part, block, i);
        const LineRow *line = counts_line_row(part, run.line);
        if (line)
            run.line = counts_line(
                counts, &(LineRow){counts_block(counts, id)->function, line->line, line->file, line->inlined});
        counts_add_run(counts, id, run);
    }
}

static BlockId merge_block(const CountMerger *merger, const Counts *part, const StaticBlock *block, const IdMap *ids)
{
    BlockRow row = {ids->functions[block->function], block->offset, block->instructions, block->size,
                    counts_code(part, block)};
    GBytes *identity = block_identity(&row);
    BlockId id =
        GPOINTER_TO_UINT(g_hash_table_lookup(merger->blocks, identity)) ?: draft_add_block(merger->draft, &row);
    g_hash_table_insert(merger->blocks, identity, GUINT_TO_POINTER(id));
    if (counts_block(merger->draft->counts, id)->run_count == 0)
        copy_lines(merger->draft->counts, id, part, block);
    return id;
}

/* New ids come in another order, and two blocks may have become one. */
static void translate_block_counts(BlockCursor cursor, const BlockId *blocks, GArray *translated)
{
    g_array_set_size(translated, 0);
    while (block_cursor_next(&cursor))
        g_array_append_vals(translated, &(BlockCount){blocks[cursor.current.block], cursor.current.count}, 1);
    JOIN_ALIKE(BlockCount, translated, block_count_compare, count);
}

/* The parts share no thread, so each keeps its own trees. */
static void merge_trees(Draft *draft, const Counts *part, const BlockId *blocks, const IdMap *ids)
{
    ContextId before = draft->counts->contexts->len;
    g_autoptr(GArray) counted = ROWS_OF(BlockCount);
    for (ContextId id = 1; id <= part->contexts->len; id++) {
        const ContextRow *row = counts_context(part, id);
        ContextKey key = {row->key.parent ? before + row->key.parent : 0, ids->functions[row->key.function],
                          row->key.site, ids->task(row->key.process, ids->data), ids->task(row->key.thread, ids->data)};
        translate_block_counts(counts_blocks_of(part, id), blocks, counted);
        draft_add_counted_context(draft, &(CountedContext){key, row->entries, (void *)counted->data, counted->len});
    }
    EACH_ITEM (FoldedCall, call, part->folded_calls)
        draft_add_folded_call(draft,
                              &(FoldedCall){before + call->context, call->site, before + call->callee, call->count});
}

static int compare_sites(const void *left, const void *right)
{
    const SiteRow *a = left;
    const SiteRow *b = right;
    return COMPARE(a->function, b->function) ?: COMPARE(a->offset, b->offset) ?: strcmp(a->opcode, b->opcode) ?: strcmp(a->target, b->target);
}

static void merge_sites(Counts *counts, const Counts *part, const IdMap *ids)
{
    EACH_ITEM (SiteRow, row, part->sites)
        counts_add_site(counts,
                        &(SiteRow){ids->functions[row->function], row->offset, row->opcode, row->target, row->count});
    JOIN_ALIKE(SiteRow, counts->sites, compare_sites, count);
}

void count_merger_add(CountMerger *merger, const Draft *part, const IdMap *ids)
{
    const Counts *counts = part->counts;
    g_autofree BlockId *blocks = g_new0(BlockId, counts->blocks->len + 1);
    for (BlockId id = 1; id <= counts->blocks->len; id++)
        blocks[id] = merge_block(merger, counts, counts_block(counts, id), ids);
    merge_trees(merger->draft, counts, blocks, ids);
    merge_sites(merger->draft->counts, counts, ids);
    EACH_ITEM (SyscallRow, row, counts->syscalls)
        counts_add_syscalls(merger->draft->counts, row);
}
