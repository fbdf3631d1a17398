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
            uint64_t mark : MARK_BITS;       /* the loops in which it has been rewritten */
            uint64_t read_spans : SPAN_BITS; /* the spans before that of `read` in which it was read too */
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
    uint16_t capacity;
    uint16_t wide_writes; /* over several cells, since one was last split */
} Line;

enum {
    ADDRESS_BITS = 47,
    REGION_BITS = 26,
    PAGE_BITS = 12,
    PAGES_IN_REGION = 1 << (REGION_BITS - PAGE_BITS),
    NEAR_LINES = 1 << 14,
};

/* The kernel's state has cells too, at addresses that no program can have. */
#define KERNEL_STATE_ADDR (UINT64_C(1) << ADDRESS_BITS)
#define REGION_COUNT (UINT64_C(2) << (ADDRESS_BITS - REGION_BITS))

/* A copy of a line that was used lately. It is two loads nearer to an address than the line itself. */
typedef struct {
    uint64_t last_addr; /* so 0 is none */
    uint64_t starts;
    Cell *cells;
} __attribute__((aligned(sizeof(Cell)))) NearLine;

typedef struct {
    NearLine *near;
    Cell *base;
    ShadowRef *regions; /* each is a table of pages, and each of those has its lines */
} Shadow;

extern Shadow shadow __attribute__((visibility("hidden")));

/* In a new process, forked or not, it starts empty. */
void shadow_begin(ProcessRecord *process);

/* The count may be 64. */
static inline uint64_t low_bits(uint64_t bits, unsigned count)
{
    return __builtin_ia32_bzhi_di(bits, count);
}

/* Where a reference is none, it leads to zeros: a line without cells. */
static inline Line *shadow_line(uint64_t addr)
{
    const ShadowRef *pages = (const ShadowRef *)(shadow.base + shadow.regions[(addr >> REGION_BITS) % REGION_COUNT]);
    Line *lines = (Line *)(shadow.base + pages[(addr >> PAGE_BITS) % PAGES_IN_REGION]);
    return &lines[addr % KERNEL_PAGE_BYTES / LINE_BYTES];
}

/* Another line may be there. */
static inline NearLine *shadow_near_place(uint64_t addr)
{
    return &shadow.near[addr / LINE_BYTES % NEAR_LINES];
}

static inline bool line_is_at(const NearLine *line, uint64_t addr)
{
    return line->last_addr == (addr | (LINE_BYTES - 1));
}

/* It holds until a line is next asked for or changed. */
static inline const NearLine *shadow_near_line(uint64_t addr)
{
    NearLine *near = shadow_near_place(addr);
    if (!line_is_at(near, addr)) {
        const Line *line = shadow_line(addr);
        *near = (NearLine){addr | (LINE_BYTES - 1), line->starts, shadow.base + line->cells};
    }
    return near;
}

/* Whether one cell is just these bytes. Once rotated, the start of the first cell stands for the end of the last. */
static inline bool line_has_cell(const NearLine *line, uint64_t addr, unsigned bytes)
{
    uint64_t starts = line->starts >> addr % LINE_BYTES | line->starts << -addr % LINE_BYTES;
    return (unsigned)__builtin_ia32_tzcnt_u64(starts - 1) == bytes;
}

/* The one that starts there. */
static inline Cell *line_cell(const NearLine *line, uint64_t addr)
{
    return line->cells + __builtin_popcountll(low_bits(line->starts, addr % LINE_BYTES));
}

typedef struct {
    Cell *cells;
    uint64_t ends; /* a bit for the last byte of each */
} CellRow;

/* The cells that are just these bytes, which are no more than a line's; or none, if the cells have other borders. */
static inline CellRow line_row(const NearLine *line, uint64_t addr, unsigned bytes)
{
    unsigned at = addr % LINE_BYTES;
    uint64_t ends = low_bits((line->starts >> 1 | UINT64_C(1) << 63) >> at, bytes);
    return (CellRow){line_cell(line, addr), line->starts >> at & ends >> (bytes - 1) ? ends : 0};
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
