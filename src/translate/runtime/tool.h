/* What a tool gives the translator. Each image is linked with one.
 *
 * A tool adds code to the start of each block, and has a register for itself: the cursor. It says how the cursor
 * changes from one block to the next, and the translator builds that into links and look-ups, so that tool_pass() is
 * called only for what has not happened before. */
#pragma once

#include "arch/x86_64/runtime/transfer_code.h"
#include "translate/runtime/block.h"

/* These are called with the lock. */

/* A block that starts at `addr` must end by the result, which is no later than the place's own end. */
uint64_t tool_limit_block(Thread *thread, const CodePlace *place, uint64_t addr);

ToolBlock *tool_describe_block(Thread *thread, const BlockText *text);

/* It may use r10, must keep the flags unless they are dead, and must start with five bytes of one instruction. */
void tool_emit_entry(RawCode *code, const Block *block, const BlockText *text);

/* Around each instruction. The second is not called for a transfer of control. Both must keep the flags. */
void tool_emit_before(Copier *copier, const Block *block, const BlockText *text, unsigned step);
void tool_emit_after(Copier *copier, const Block *block, unsigned step);

/* Turns what an Arrival had remembered into the cursor. */
void tool_emit_landing(RawCode *code);

typedef struct {
    bool is_looked_up; /* like an indirect branch */
    CursorPath path;   /* otherwise; an empty one keeps the cursor */
} Passage;

/* For a direct exit. Where a path meets NULL, tool_pass() is to fill that in. */
Passage tool_plan_passage(const Block *from, Way way, const Block *to);

void tool_begin_process(void);

/* These are called without it. */

/* With the cursor, it tells this block's look-ups from all others. */
int32_t tool_site_offset(const Block *block);

typedef struct {
    Cursor remembered; /* what a look-up should give next time, or NULL if it depends on more than the site */
    bool needs_landing;
} Arrival;

/* Moves the thread's cursor from one block to the next. */
Arrival tool_pass(Thread *thread, const Block *from, Way way, const Block *to);

/* The thread had started the block, and leaves it before this instruction. */
void tool_cut(Thread *thread, const Block *block, unsigned step);

/* A signal's handler is entered from the instruction that was next. Its return brings the cursor that the thread had
 * then, or NULL if the program has moved the frame. */
void tool_enter_handler(Thread *thread, const Block *from, unsigned step, const Block *handler);
void tool_leave_handler(Thread *thread, const Block *from, Cursor interrupted, const Block *to);

/* The code at a block's entry has left by WAY_TOOL, and will then run again. */
void tool_attend(Thread *thread);

/* The result is GATE_RESTART for a call that is to be made again. A call that doesn't return has no second part. */
void tool_before_syscall(Thread *thread, const SystemCall *call);
void tool_after_syscall(Thread *thread, const SystemCall *call, long result);

typedef enum {
    BEGIN_AFRESH,   /* a new program, or a new thread on a stack of its own */
    BEGIN_AS_CLONE, /* within its parent's calls, with the parent's cursor */
} Beginning;

void tool_begin_thread(Thread *thread, Beginning beginning, const Block *first);
void tool_end_thread(Thread *thread);
