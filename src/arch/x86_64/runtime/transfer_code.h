/* The code that ends a block, and that which leads from one block to the next. All of it keeps the flags.
 *
 * Calls and returns stay calls and returns, so the CPU predicts them. A translated call pushes an address in the cache,
 * which is at once replaced by the program's own and kept in a ReturnSlot. A return puts it back, and the code that it
 * reaches checks that the program meant to go there.
 *
 * A link is a jump or branch that goes to an exit until its target has been translated. A function that emits one
 * returns the address at which it ends. */
#pragma once

#include "arch/x86_64/runtime/copier.h"

typedef uint32_t ExitId;

/* A tool that keeps a trace sets this before any code is emitted. Returns and look-ups then take the cursor from
 * GuestCpu's `trace`, and look-ups are keyed by ANY_CURSOR. */
extern bool cursor_follows_trace;

#define ANY_CURSOR ((Cursor)1)

enum {
    EXIT_MAX_BYTES = 11,
    LINK_BYTES = JUMP_BYTES,
};

void emit_exit(RawCode *code, ExitId id);
uint64_t emit_link(RawCode *code, uint64_t exit_addr);

typedef struct {
    uint64_t taken;
    uint64_t next;
} LinkPair;

/* Each takes the exits, and returns the links. */
LinkPair emit_branch_links(RawCode *code, const GuestInstruction *instruction, LinkPair exits);
LinkPair emit_direct_call(RawCode *code, uint64_t return_addr, LinkPair exits);

/* `site_offset` is added to the cursor, to tell this branch's targets from those of others. */
void emit_indirect_jump(Copier *copier, const GuestInstruction *instruction, int32_t site_offset, ExitId miss);
uint64_t emit_indirect_call(Copier *copier, const GuestInstruction *instruction, int32_t site_offset, ExitId miss,
                            uint64_t next_exit_addr);
void emit_lookup_of(RawCode *code, uint64_t target_addr, int32_t site_offset, ExitId miss);

void emit_translated_return(Copier *copier, const GuestInstruction *instruction, ExitId unpaired);
void emit_push_constant(RawCode *code, uint64_t value);

/* A way to the next cursor through memory: each word is found at an offset from the one before. */
typedef struct {
    unsigned count;
    struct {
        int32_t offset;
        bool may_be_null; /* then the cursor stays, and the link's exit is taken */
    } loads[2];
} CursorPath;

static inline bool cursor_path_may_escape(const CursorPath *path)
{
    return path->loads[0].may_be_null || path->loads[1].may_be_null;
}

/* Such a path needs this within a short jump before it. A direct call has one where its `next` link ends. */
uint64_t emit_path_escape(RawCode *code, uint64_t exit_addr);
void emit_cursor_path(RawCode *code, const CursorPath *path, uint64_t escape_addr);

/* Adds one to the word at this offset from the cursor. It starts with an instruction that a jump can replace. */
void emit_increment(RawCode *code, int32_t offset, bool are_flags_dead);

/* Goes to the exit unless the program's code still has these bytes. It starts in the same way. */
void emit_code_check(RawCode *code, uint64_t addr, const uint8_t *bytes, size_t size, uint64_t stale_exit_addr);
void emit_stale_exit(RawCode *code, ExitId id);

/* Each is one store, so a thread that runs the code meets the old or the new. The bytes must share a cache line. */
void code_patch(uint64_t addr, const uint8_t *bytes, size_t size);
void code_redirect(uint64_t link_end_addr, uint64_t target_addr);
void code_replace_by_jump(uint64_t addr, uint64_t target_addr);

/* Has a branch and the jump after it trade targets, unless it can't be inverted. No other thread may run them. */
bool code_invert_branch(uint64_t branch_end_addr, uint64_t jump_end_addr);
