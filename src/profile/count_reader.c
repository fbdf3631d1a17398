#include "profile/count_reader.h"

#include "profile/chunks.h"

#define IMPOSSIBLE_COUNTS "its counts refer to a row that is not there, or hold an impossible number"

struct CountReader {
    Profile *profile;
    Counts *counts;
    GPtrArray *function_names;
    bool has_code, has_tree;
};

/* Adds the row, unless it fails `packed`. */
typedef void RowUnpacker(CountReader *reader, Reader *packed);

CountReader *count_reader_new(Profile *profile)
{
    CountReader *reader = g_new(CountReader, 1);
    *reader = (CountReader){.profile = profile, .counts = counts_new()};
    return reader;
}

void count_reader_free(CountReader *reader)
{
    if (!reader)
        return;
    counts_free(reader->counts);
    g_clear_pointer(&reader->function_names, g_ptr_array_unref);
    g_free(reader);
}

static bool next_sound_row(const CountReader *reader, Query *query)
{
    return profile_check(reader->profile, NULL) && profile_next_row(reader->profile, query);
}

static bool column_is_between(const CountReader *reader, Query *query, int column, int64_t least, int64_t most)
{
    int64_t number = sqlite3_column_int64(query, column);
    if (number < least || number > most)
        profile_mark_damaged(reader->profile, IMPOSSIBLE_COUNTS);
    return number >= least && number <= most;
}

/* From a query of ids, which count from 1, and names. */
static GPtrArray *read_names(const CountReader *reader, const char *sql)
{
    GPtrArray *names = g_ptr_array_new();
    g_autoptr(Query) query = profile_query(reader->profile, sql);
    while (next_sound_row(reader, query) && column_is_between(reader, query, 0, names->len + 1, names->len + 1))
        g_ptr_array_add(names,
                        (void *)counts_intern(reader->counts, (const char *)sqlite3_column_text(query, 1) ?: ""));
    return names;
}

const GPtrArray *count_reader_function_names(CountReader *reader)
{
    if (!reader->function_names)
        reader->function_names = read_names(reader, "SELECT id, function FROM functions ORDER BY id");
    return reader->function_names;
}

static guint function_count(CountReader *reader)
{
    return count_reader_function_names(reader)->len;
}

static void read_lines(CountReader *reader)
{
    g_autoptr(GPtrArray) names = read_names(reader, "SELECT id, name FROM _names ORDER BY id");
    g_autoptr(Query) query =
        profile_query(reader->profile, "SELECT id, function_id, file_id, inlined_id, line FROM _lines ORDER BY id");
    GArray *lines = reader->counts->lines;
    while (next_sound_row(reader, query) && column_is_between(reader, query, 0, lines->len + 1, lines->len + 1) &&
           column_is_between(reader, query, 1, 1, function_count(reader)) &&
           column_is_between(reader, query, 2, 1, names->len) && column_is_between(reader, query, 3, 0, names->len)) {
        int inlined = sqlite3_column_int(query, 3);
        LineRow row = {(FunctionId)sqlite3_column_int(query, 1), sqlite3_column_int(query, 4),
                       names->pdata[sqlite3_column_int(query, 2) - 1], inlined ? names->pdata[inlined - 1] : NULL};
        g_array_append_val(lines, row);
    }
}

static uint32_t take_between(Reader *packed, uint32_t least, uint32_t most)
{
    uint64_t number = reader_uleb(packed);
    if (number < least || number > most)
        reader_fail(packed);
    return packed->failed ? 0 : (uint32_t)number;
}

static uint32_t take_word(Reader *packed)
{
    return take_between(packed, 0, UINT32_MAX);
}

static uint64_t take_count(Reader *packed)
{
    uint64_t count = reader_uleb(packed);
    if (count > INT64_MAX)
        reader_fail(packed);
    return count;
}

static void unpack_runs(Counts *counts, BlockId id, Reader *packed)
{
    uint32_t instructions_left = counts_block(counts, id)->instructions;
    uint32_t size_left = counts_block(counts, id)->size;
    for (uint32_t runs = take_word(packed); runs > 0 && !packed->failed; runs--) {
        LineRun run = {.line = take_between(packed, 0, counts->lines->len)};
        instructions_left -= run.instructions = take_between(packed, 1, instructions_left);
        size_left -= run.size = take_between(packed, 1, size_left);
        counts_add_run(counts, id, run);
    }
}

static void unpack_block(CountReader *reader, Reader *packed)
{
    BlockRow row = {.function = take_between(packed, 1, function_count(reader))};
    row.offset = (int32_t)reader_sleb(packed);
    row.instructions = take_word(packed);
    row.size = take_between(packed, 0, G_MAXINT - reader->counts->code->len);
    row.bytes = reader_take(packed, row.size).bytes;
    uint64_t count = take_count(packed);
    if (packed->failed)
        return;
    BlockId id = counts_add_block(reader->counts, &row);
    counts_block(reader->counts, id)->count = count;
    unpack_runs(reader->counts, id, packed);
}

static void unpack_context(CountReader *reader, Reader *packed)
{
    GArray *contexts = reader->counts->contexts;
    ContextKey before = contexts->len ? counts_context(reader->counts, contexts->len)->key : (ContextKey){0};
    ContextRow row = {.key.parent = contexts->len - take_between(packed, 0, contexts->len)};
    row.key.function = take_between(packed, 1, function_count(reader));
    row.key.site = (int32_t)reader_sleb(packed);
    row.key.process = (int32_t)((uint32_t)before.process + take_word(packed));
    row.key.thread = (int32_t)((uint32_t)before.thread + take_word(packed));
    row.entries = take_count(packed);
    row.self_instructions = take_count(packed);
    if (!packed->failed)
        g_array_append_val(contexts, row);
}

static void unpack_folded_call(CountReader *reader, Reader *packed)
{
    FoldedCall call = {.context = take_between(packed, 1, reader->counts->contexts->len)};
    call.site = (int32_t)reader_sleb(packed);
    call.callee = take_between(packed, 1, reader->counts->contexts->len);
    call.count = take_count(packed);
    if (!packed->failed)
        g_array_append_val(reader->counts->folded_calls, call);
}

static void check_used_up(const CountReader *reader, const Reader *packed)
{
    if (packed->failed || reader_has_more(packed))
        profile_mark_damaged(reader->profile, IMPOSSIBLE_COUNTS);
}

static void unpack_rows(CountReader *reader, ChunkKind kind, RowUnpacker *unpack)
{
    for (uint32_t number = 0, rows = CHUNK_ROWS; rows == CHUNK_ROWS && profile_check(reader->profile, NULL); number++) {
        g_autoptr(GByteArray) chunk = chunk_fetch(reader->profile, kind, number);
        Reader packed = {.bytes = chunk->data, .left = chunk->len};
        rows = take_between(&packed, 0, CHUNK_ROWS);
        for (uint32_t i = 0; i < rows && !packed.failed; i++)
            unpack(reader, &packed);
        check_used_up(reader, &packed);
    }
}

const Counts *count_reader_code(CountReader *reader)
{
    if (!reader->has_code) {
        reader->has_code = true;
        read_lines(reader);
        unpack_rows(reader, CHUNK_OF_BLOCKS, unpack_block);
    }
    return reader->counts;
}

const Counts *count_reader_tree(CountReader *reader)
{
    Counts *counts = reader->counts;
    if (!reader->has_tree) {
        reader->has_tree = true;
        unpack_rows(reader, CHUNK_OF_CONTEXTS, unpack_context);
        unpack_rows(reader, CHUNK_OF_FOLDED_CALLS, unpack_folded_call);
        g_ptr_array_set_size(counts->block_counts, (int)((counts->contexts->len + CHUNK_ROWS - 1) / CHUNK_ROWS));
    }
    return counts;
}

/* Moves past one context's block counts, which must be of its function and add up to its instructions. */
static void check_block_counts(const Counts *counts, const ContextRow *context, Reader *packed)
{
    BlockCursor cursor = block_cursor_start(*packed);
    uint64_t instructions = 0;
    while (block_cursor_next(&cursor)) {
        BlockId id = cursor.current.block;
        if (id > counts->blocks->len || counts_block(counts, id)->function != context->key.function)
            reader_fail(&cursor.packed);
        else
            instructions += cursor.current.count * counts_block(counts, id)->instructions;
    }
    *packed = cursor.packed;
    if (instructions != context->self_instructions)
        reader_fail(packed);
}

static void fetch_block_counts(const CountReader *reader, uint32_t number)
{
    const Counts *counts = reader->counts;
    GByteArray *chunk = counts->block_counts->pdata[number] =
        chunk_fetch(reader->profile, CHUNK_OF_BLOCK_COUNTS, number);
    Reader packed = {.bytes = chunk->data, .left = chunk->len};
    for (ContextId id = number * CHUNK_ROWS + 1; id <= MIN((number + 1) * CHUNK_ROWS, counts->contexts->len); id++) {
        counts_context(counts, id)->block_counts_at = chunk->len - (uint32_t)packed.left;
        check_block_counts(counts, counts_context(counts, id), &packed);
    }
    check_used_up(reader, &packed);
    if (packed.failed)
        g_byte_array_set_size(chunk, 0);
}

BlockCursor count_reader_blocks_of(CountReader *reader, ContextId context)
{
    count_reader_code(reader);
    uint32_t number = (context - 1) / CHUNK_ROWS;
    if (!count_reader_tree(reader)->block_counts->pdata[number])
        fetch_block_counts(reader, number);
    return counts_blocks_of(reader->counts, context);
}

Counts *count_reader_take_all(Profile *profile)
{
    CountReader *reader = count_reader_new(profile);
    count_reader_code(reader);
    for (guint number = 0; number < count_reader_tree(reader)->block_counts->len; number++)
        fetch_block_counts(reader, number);
    Counts *counts = g_steal_pointer(&reader->counts);
    count_reader_free(reader);
    for (LineId id = 1; id <= counts->lines->len; id++)
        g_hash_table_insert(counts->line_ids, g_memdup2(counts_line_row(counts, id), sizeof(LineRow)),
                            GUINT_TO_POINTER(id));
    return counts;
}
