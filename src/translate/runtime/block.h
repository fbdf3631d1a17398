/* A basic block of the program, and its copy in the cache.
 *
 * A block is translated when it is first reached, so nothing is translated that doesn't run. It ends at a transfer of
 * control or at the end of its function, and a jump into its middle starts another. One that is translated straight
 * after its predecessor replaces the jump to it, so the path that ran first becomes a superblock. */
#pragma once

#include "arch/x86_64/runtime/guest_instruction.h"
#include "translate/runtime/code_map.h"
#include "translate/runtime/memory.h"

typedef struct ToolBlock ToolBlock;

typedef enum {
    WAY_ONWARD, /* a branch, taken or not; or the next instruction */
    WAY_JUMP,
    WAY_CALL,
    WAY_INDIRECT_JUMP,
    WAY_INDIRECT_CALL,
    WAY_UNPAIRED_RETURN, /* to somewhere other than the end of the call that made its frame */

    /* No tool passes by these. */
    WAY_SYSCALL,
    WAY_TOOL,
    WAY_STALE,   /* the block's bytes have changed */
    WAY_RETIRED, /* something led to it after that */
} Way;

/* A way out of a block. Its HeapRef is its id in the cache. */
typedef struct {
    uint64_t target_addr; /* of a direct one */
    HeapRef from;
    HeapRef next_incoming;
    uint32_t link_end; /* offsets into the cache, of a direct one's link and where that first leads */
    uint32_t stub;
    Way way : 8;
    bool is_linked;
    bool is_looked_up;
} Exit;

typedef struct __attribute__((packed)) {
    uint16_t code_offset; /* here the thread's state is all the program's, but for what Block and GuestCpu say */
    uint8_t length : 4;
    uint8_t spilled : 4; /* a Gpr, or GPR_RSP for none */
} Step;

struct Block {
    uint64_t addr;
    uint64_t code_addr;
    Routine *routine;
    ToolBlock *tool;
    int32_t offset;
    uint32_t landing; /* an offset into the cache, once a look-up has needed one */
    HeapRef exits[2]; /* taken, and next */
    HeapRef incoming; /* the exits that are linked to a volatile one */
    HeapRef next_in_page;
    uint16_t size;
    uint16_t code_size;
    uint8_t count;
    uint8_t first_parked_step;
    bool is_volatile;
    bool is_retired;
    Step steps[];
};

enum {
    BLOCK_MAX_INSTRUCTIONS = 128
};

/* A block as it was decoded. It lasts until the next is. */
typedef struct {
    CodePlace place;
    const GuestInstruction *instructions;
    size_t count;
    const uint8_t *bytes;
    size_t size;
    Way way; /* of its last instruction */

    /* Where a direct call or jump leads, if that stays as it is for as long as the block does. */
    bool has_fixed_target;
    CodePlace target;
} BlockText;

static inline uint64_t block_end(const Block *block)
{
    return block->addr + block->size;
}

/* How far into the block an instruction starts. */
static inline unsigned block_bytes_before(const Block *block, unsigned step)
{
    unsigned bytes = 0;
    for (unsigned i = 0; i < step; i++)
        bytes += block->steps[i].length;
    return bytes;
}

static inline uint64_t cache_addr(uint32_t offset)
{
    return IMAGE_ADDR + offset;
}

static inline uint32_t cache_offset(uint64_t addr)
{
    return (uint32_t)(addr - IMAGE_ADDR);
}

/* Both need the lock. NULL if the CPU would fault on running this address. */
const BlockText *block_decode(Thread *thread, uint64_t addr);
Block *block_new(Thread *thread, const BlockText *text);
void block_emit(Block *block, const BlockText *text, RawCode *code);
