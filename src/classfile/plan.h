/* Cuts a method into blocks, and gives each the one probe that it needs and its words in a context.
 * The agent rewrites by this plan, and sonde makes it again from the same bytes to read the counts.
 *
 *     static int twice(int x) {        block  probe           words
 *         if (x == 0)                  0      none            its count is the context's calls
 *             return 0;                1      leave(frame, 0) 0: count
 *         return 2 * half(x);          2      call(frame, 1)  1: count, 2: the callee
 *     }                                3      leave(frame, 3) 3: count
 */
#pragma once

#include "classfile/bytecode.h"
#include "classfile/class_file.h"

typedef enum {
    PROBE_NONE,
    PROBE_COUNT,
    PROBE_CALL,  /* also tells the callee where it is called from */
    PROBE_LEAVE, /* also puts back what the caller had told */
    PROBE_CATCH, /* also forgets what the frames that were unwound had told */
} Probe;

enum {
    NO_WORD = -1
};

typedef struct {
    uint32_t offset;
    uint32_t last_offset;
    uint32_t end;
    uint32_t probe_offset; /* nearly always its start */
    Probe probe;
    int32_t count_word; /* none for a first block that nothing jumps to */
    int32_t callee_word;
} PlannedBlock;

typedef struct {
    PlannedBlock *blocks;
    uint32_t block_count;
    uint32_t word_count;
} Plan;

/* Clear it whatever the result. */
Refusal plan_make(Plan *plan, const ClassFile *file, const Method *method);
void plan_clear(Plan *plan);

/* Every constructor ends in this one, which does nothing. It has no probe, and its calls don't end a block. */
bool member_is_root_constructor(Member member);
