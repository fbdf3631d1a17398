#include "profile/count_image.h"

#include "base/scoped.h"
#include "profile/chunks.h"
#include "profile/name_table.h"
#include "profile/packing.h"

typedef void RowPacker(const Counts *counts, guint index, GByteArray *packed);

static void pack_block(const Counts *counts, guint index, GByteArray *packed)
{
    const StaticBlock *block = counts_block(counts, index + 1);
    uint8_t *at = packing_start(packed, 4);
    pack_unsigned(&at, block->function);
    pack_signed(&at, block->offset);
    pack_unsigned(&at, block->instructions);
    pack_unsigned(&at, block->size);
    packing_end(packed, at);
    g_byte_array_append(packed, counts_code(counts, block), block->size);

    at = packing_start(packed, 2 + 3 * block->run_count);
    pack_unsigned(&at, block->count);
    pack_unsigned(&at, block->run_count);
    for (uint32_t i = 0; i < block->run_count; i++) {
        const LineRun *run = counts_run(counts, block, i);
        pack_unsigned(&at, run->line);
        pack_unsigned(&at, run->instructions);
        pack_unsigned(&at, run->size);
    }
    packing_end(packed, at);
}

/* The parent is a distance back, and the process and the thread are steps from those of the context before. */
static void pack_context(const Counts *counts, guint index, GByteArray *packed)
{
    const ContextRow *row = counts_context(counts, index + 1);
    ContextKey before = index ? counts_context(counts, index)->key : (ContextKey){0};
    uint8_t *at = packing_start(packed, 7);
    pack_unsigned(&at, index - row->key.parent);
    pack_unsigned(&at, row->key.function);
    pack_signed(&at, row->key.site);
    pack_unsigned(&at, (uint32_t)row->key.process - (uint32_t)before.process);
    pack_unsigned(&at, (uint32_t)row->key.thread - (uint32_t)before.thread);
    pack_unsigned(&at, row->entries);
    pack_unsigned(&at, row->self_instructions);
    packing_end(packed, at);
}

static void pack_folded_call(const Counts *counts, guint index, GByteArray *packed)
{
    const FoldedCall *call = &g_array_index(counts->folded_calls, FoldedCall, index);
    uint8_t *at = packing_start(packed, 4);
    pack_unsigned(&at, call->context);
    pack_signed(&at, call->site);
    pack_unsigned(&at, call->callee);
    pack_unsigned(&at, call->count);
    packing_end(packed, at);
}

/* The last chunk is never full, even if that leaves it empty, so that a reader can tell when one is missing. */
static void insert_rows(Inserter *inserter, const Counts *counts, ChunkKind kind, guint rows, RowPacker *pack)
{
    g_autoptr(GByteArray) packed = g_byte_array_new();
    for (guint first = 0; first <= rows; first += CHUNK_ROWS) {
        guint end = MIN(first + CHUNK_ROWS, rows);
        uint8_t *at = packing_start(g_byte_array_set_size(packed, 0), 1);
        pack_unsigned(&at, end - first);
        packing_end(packed, at);
        for (guint index = first; index < end; index++)
            pack(counts, index, packed);
        chunk_insert(inserter, kind, first / CHUNK_ROWS, packed);
    }
}

static uint64_t *instructions_by_line(const Counts *counts)
{
    uint64_t *instructions = g_new0(uint64_t, counts->lines->len + 1);
    EACH_ITEM (StaticBlock, block, counts->blocks)
        for (uint32_t i = 0; i < block->run_count; i++)
            instructions[counts_run(counts, block, i)->line] +=
                block->count * counts_run(counts, block, i)->instructions;
    return instructions;
}

static void insert_lines_and_sites(Inserter *inserter, const Counts *counts)
{
    g_autofree uint64_t *instructions = instructions_by_line(counts);
    NameTable names = name_table_start();
    for (LineId id = 1; id <= counts->lines->len; id++) {
        const LineRow *row = counts_line_row(counts, id);
        Value file = name_table_id(&names, row->file);
        INSERT(inserter, "_lines", value_id(id), value_id(row->function), name_table_id(&names, row->inlined), file,
               value_id(row->line), value_count(instructions[id]));
    }
    EACH_ITEM (SiteRow, row, counts->sites) {
        Value opcode = name_table_id(&names, row->opcode);
        INSERT(inserter, "_sites", value_id(row->function), value_integer(row->offset), opcode,
               name_table_id(&names, row->target), value_count(row->count));
    }
    name_table_finish(&names, inserter);
}

void counts_insert(Inserter *inserter, const Counts *counts)
{
    EACH_ITEM (SyscallRow, row, counts->syscalls)
        INSERT(inserter, "syscalls", value_text(row->name), value_integer(row->number), value_count(row->count));
    insert_lines_and_sites(inserter, counts);
    insert_rows(inserter, counts, CHUNK_OF_BLOCKS, counts->blocks->len, pack_block);
    insert_rows(inserter, counts, CHUNK_OF_CONTEXTS, counts->contexts->len, pack_context);
    insert_rows(inserter, counts, CHUNK_OF_FOLDED_CALLS, counts->folded_calls->len, pack_folded_call);
    for (guint number = 0; number < counts->block_counts->len; number++)
        chunk_insert(inserter, CHUNK_OF_BLOCK_COUNTS, number, counts->block_counts->pdata[number]);
}
