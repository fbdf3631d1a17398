/* What is remembered of each byte of the program's memory. Only the thread that has the turn uses it.
 *
 * Bytes with the same history share a cell. A line of 64 bytes has a bit for each byte at which a cell starts, and its
 * cells lie in a row. So an array of doubles takes a cell for eight bytes, and a byte beside it has one of its own. */
#pragma once

#include "base/range.h"
#include "flow/records.h"

/* A tick of the clock, and below it the site's number. 0 is never. */
typedef uint64_t Stamp;

enum {
    SPAN_BITS = 40,
    MARK_BITS = 24,
    LINE_BYTES = 64,
};

typedef struct {
    Stamp write;
    Stamp read;         /* the last since then */
    Stamp earlier_read; /* the last that was in a span; or SEVERAL_READERS, with a bit for each thread */
    union {
        struct {
            uint64_t read_spans : SPAN_BITS; /* the spans before that of `read` in which it was read too */
            uint64_t mark : MARK_BITS;       /* the loops in which it has been rewritten */
        };
        uint64_t notes;
    };
} Cell;

#define SEVERAL_READERS (UINT64_C(1) << 63)

/* Into shadow memory, in cells. 0 is none. */
typedef uint32_t ShadowRef;

typedef struct {
    uint64_t starts;
    ShadowRef cells;
    uint32_t capacity;
} Line;

enum {
    ADDRESS_BITS = 47,
    REGION_BITS = 26,
    PAGE_BITS = 12,
};

/* The kernel's state has cells too, at addresses that no program can have. */
#define KERNEL_STATE_ADDR (UINT64_C(1) << ADDRESS_BITS)
#define REGION_COUNT (UINT64_C(2) << (ADDRESS_BITS - REGION_BITS))

typedef struct {
    Cell *base;
    ShadowRef *regions; /* each is a table of pages, and each of those has its lines */
} Shadow;

extern Shadow shadow __attribute__((visibility("hidden")));

/* In a new process, forked or not, it starts empty. */
void shadow_begin(ProcessRecord *process);

#define ONE_CELL (UINT64_C(1) << 63)

typedef struct {
    Cell *cells;
    uint64_t ends; /* a bit for the last byte of each; the top one is that of the last */
} CellRow;

/* The cells that are just these bytes, which are no more than a line's; or none, if the cells have other borders. */
static inline CellRow shadow_find(Shadow from, uint64_t addr, unsigned bytes)
{
    /* Where a reference is none, it leads to zeros. */
    const ShadowRef *pages = (const ShadowRef *)(from.base + from.regions[(addr >> REGION_BITS) % REGION_COUNT]);
    const Line *lines = (const Line *)(from.base + pages[(addr >> PAGE_BITS) % (1 << (REGION_BITS - PAGE_BITS))]);
    const Line *line = &lines[addr % KERNEL_PAGE_BYTES / LINE_BYTES];
    unsigned at = addr % LINE_BYTES;
    /* With the bits of other bytes shifted out, each of these has its top one set if there is a border. */
    uint64_t starts = line->starts << (63 - at);
    uint64_t ends = (line->starts >> 1 | UINT64_C(1) << 63) >> at << (LINE_BYTES - bytes);
    return (CellRow){from.base + line->cells + __builtin_popcountll(starts) - 1,
                     (int64_t)(starts & ends) < 0 ? ends : 0};
}

/* For bytes within one line. If memory is short, this first drops all that is remembered. */
CellRow shadow_divide(uint64_t addr, unsigned bytes);

/* Makes one cell of those that were just divided. It has the first one's history. */
void shadow_join(uint64_t addr, unsigned bytes);

/* Single bytes take 32 times their size. Once memory has grown enough since the last time, this joins neighbours that
 * can be blended, in lines of many cells. No cell may be in use. */
typedef bool CellBlender(Cell *into, const Cell *other, const void *data);
void shadow_compact_if_due(CellBlender *blend, const void *data);

/* The bytes are new, or gone. */
void shadow_forget(Range addrs);
