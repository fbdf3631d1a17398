/* What `sonde count` adds to a draft: exact counts of calls and basic blocks, by context.
 * A draft has these or samples, never both. There can be millions of contexts, so they are packed as they come. */
#pragma once

#include "profile/draft.h"

typedef uint32_t BlockId;

/* Instructions that always ran together. A function's blocks overlap only where its code changed during the run, or
 * where a jump lands inside an instruction. */
typedef struct {
    FunctionId function;
    int32_t offset; /* from the function's entry */
    uint32_t instructions;
    uint32_t size;
    const uint8_t *bytes; /* the draft copies them */
} BlockRow;

BlockId draft_add_block(Draft *draft, const BlockRow *block);

typedef struct {
    BlockId block;
    uint64_t count; /* above 0 */
} BlockCount;

/* By block, for sort functions. */
int block_count_compare(const void *a, const void *b);

typedef struct {
    ContextKey key;
    uint64_t entries;         /* the calls that came from its parent, at its site */
    const BlockCount *blocks; /* of its function, in ascending order of their ids */
    size_t block_count;
} CountedContext;

/* Adds a context after its parent. It is not looked up first, so each key must come once. */
ContextId draft_add_counted_context(Draft *draft, const CountedContext *context);

/* An edge that is not the tree's own: to an ancestor or the context itself, for a recursion; or to a child of the
 * thread's [folded] root, past the limit on contexts. */
typedef struct {
    ContextId context;
    int32_t site;
    ContextId callee;
    uint64_t count;
} FoldedCall;

/* Each edge comes once, in any order, after both of its contexts. */
void draft_add_folded_call(Draft *draft, const FoldedCall *call);

/* Adds to the count of one system call, by the kernel's number for it. */
void draft_add_syscalls(Draft *draft, unsigned number, uint64_t count);
