/* The inside of a draft's counts, for code that reads them back or reworks them. A reader of a profile unpacks the
 * same rows. The row with id N is at index N - 1. Use them from one thread. */
#pragma once

#include "binary/reader.h"
#include "profile/counts.h"

#define FOLDED_ROOT_NAME "[folded]"

enum {
    CHUNK_ROWS = 4096
};

typedef uint32_t LineId;

/* A source line, as one function holds it. */
typedef struct {
    FunctionId function;
    int line;
    const char *file;
    const char *inlined; /* the innermost inlined function, or NULL */
} LineRow;

/* Neighbouring instructions of a block that share a line, or have none. */
typedef struct {
    LineId line;
    uint32_t instructions;
    uint32_t size;
} LineRun;

typedef struct {
    FunctionId function;
    int32_t offset;
    uint32_t instructions;
    uint32_t size;
    uint32_t code_at;
    uint32_t first_run, run_count; /* its runs cover it from its start; it has none without line information */
    uint64_t count;                /* over all contexts */
} StaticBlock;

typedef struct {
    ContextKey key;
    uint32_t block_counts_at; /* in its chunk */
    uint64_t entries;
    uint64_t self_instructions;
} ContextRow;

typedef struct {
    unsigned number;
    const char *name; /* NULL if the system's headers have none */
    uint64_t count;
} SyscallRow;

/* A bytecode that names a class or a member. */
typedef struct {
    FunctionId function;
    int32_t offset;
    const char *opcode;
    const char *target;
    uint64_t count;
} SiteRow;

typedef struct {
    GStringChunk *strings;
    GArray *blocks; /* StaticBlock */
    GByteArray *code;
    GArray *runs;            /* LineRun */
    GArray *lines;           /* LineRow */
    GHashTable *line_ids;    /* by LineRow */
    GArray *contexts;        /* ContextRow; a parent comes before its children */
    GPtrArray *block_counts; /* a packed GByteArray for each CHUNK_ROWS contexts */
    GArray *folded_calls;    /* FoldedCall */
    GArray *syscalls;        /* SyscallRow */
    GArray *sites;           /* SiteRow */
} Counts;

Counts *counts_new(void);
void counts_free(Counts *counts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Counts, counts_free)

const char *counts_intern(Counts *counts, const char *text);
BlockId counts_add_block(Counts *counts, const BlockRow *block);
void counts_add_syscalls(Counts *counts, const SyscallRow *syscalls);
void counts_add_site(Counts *counts, const SiteRow *site);

/* Finds it or adds it. */
LineId counts_line(Counts *counts, const LineRow *line);

/* Gives the next instructions of a block their line. Finish one block before starting another. */
void counts_add_run(Counts *counts, BlockId block, LineRun run);

/* The line of the instruction that lies so many bytes into a block; 0 if it has none. */
LineId counts_line_in_block(const Counts *counts, const StaticBlock *block, uint32_t distance);

static inline StaticBlock *counts_block(const Counts *counts, BlockId block)
{
    return &g_array_index(counts->blocks, StaticBlock, block - 1);
}

static inline const uint8_t *counts_code(const Counts *counts, const StaticBlock *block)
{
    return counts->code->data + block->code_at;
}

static inline const LineRun *counts_run(const Counts *counts, const StaticBlock *block, uint32_t index)
{
    return &g_array_index(counts->runs, LineRun, block->first_run + index);
}

/* NULL for 0. */
static inline const LineRow *counts_line_row(const Counts *counts, LineId line)
{
    return line ? &g_array_index(counts->lines, LineRow, line - 1) : NULL;
}

static inline ContextRow *counts_context(const Counts *counts, ContextId context)
{
    return &g_array_index(counts->contexts, ContextRow, context - 1);
}

/* Goes through one context's block counts. They are packed as their number, and then for each the step from the
 * last block's id, and the count. */
typedef struct {
    Reader packed;
    uint64_t left;
    BlockCount current;
} BlockCursor;

BlockCursor block_cursor_start(Reader packed);
bool block_cursor_next(BlockCursor *cursor);
BlockCursor counts_blocks_of(const Counts *counts, ContextId context);
