#include "flow/runtime/shadow.h"

#include "translate/runtime/memory.h"

enum {
    PAGE_TABLE_CELLS = (sizeof(ShadowRef) << (REGION_BITS - PAGE_BITS)) / sizeof(Cell),
    PAGE_CELLS = KERNEL_PAGE_BYTES / LINE_BYTES * sizeof(Line) / sizeof(Cell),
    MOST_CELLS_FOR_ACCESS = PAGE_TABLE_CELLS + PAGE_CELLS + 3 * LINE_BYTES,
    SIZE_CLASSES = 7,
    SMALLEST_EVEN_CELL_BYTES = 4,
    FIRST_COMPACTION_CELLS = (96 << 20) / sizeof(Cell),
};

Shadow shadow;
static ProcessRecord *owner;
static uint64_t used_cells, most_cells, compaction_cells;
static ShadowRef free_rows[SIZE_CLASSES];

/* Memory starts with the zeros to which a missing reference leads, and then has the near lines. */
static void start_empty(void)
{
    used_cells = PAGE_TABLE_CELLS + NEAR_LINES;
    compaction_cells = MIN(FIRST_COMPACTION_CELLS, most_cells / 2);
    for (size_t i = 0; i < SIZE_CLASSES; i++)
        free_rows[i] = 0;
}

void shadow_begin(ProcessRecord *process)
{
    uint64_t bytes = FLOW_HEADER->max_shadow_bytes & -HUGE_PAGE_BYTES;
    most_cells = bytes / sizeof(Cell);
    owner = process;
    start_empty();
    if (shadow.base)
        return;
    Cell *base = heap_take_pages(bytes);
    shadow = (Shadow){(NearLine *)(base + PAGE_TABLE_CELLS), base, heap_take_pages(REGION_COUNT * sizeof(ShadowRef))};
    KERNEL(madvise, (uintptr_t)shadow.base + HUGE_PAGE_BYTES, bytes - HUGE_PAGE_BYTES, MADV_HUGEPAGE);
    KERNEL(madvise, (uintptr_t)shadow.base, bytes, MADV_WIPEONFORK);
    KERNEL(madvise, (uintptr_t)shadow.regions, REGION_COUNT * sizeof(ShadowRef), MADV_WIPEONFORK);
}

static void drop_all(void)
{
    heap_release_pages(shadow.base, most_cells * sizeof(Cell));
    heap_release_pages(shadow.regions, REGION_COUNT * sizeof(ShadowRef));
    start_empty();
    owner->drops++;
}

static ShadowRef take_zeros(uint64_t cells)
{
    used_cells += cells;
    owner->peak_shadow_bytes = MAX(owner->peak_shadow_bytes, used_cells * sizeof(Cell));
    return (ShadowRef)(used_cells - cells);
}

/* It may hold anything. */
static ShadowRef take_row(unsigned capacity)
{
    ShadowRef *head = &free_rows[__builtin_ctz(capacity)];
    ShadowRef row = *head;
    if (!row)
        return take_zeros(capacity);
    *head = (ShadowRef)shadow.base[row].write;
    return row;
}

static void free_row(const Line *line)
{
    ShadowRef *head = &free_rows[__builtin_ctz(line->capacity)];
    shadow.base[line->cells].write = *head;
    *head = line->cells;
}

static ShadowRef *region_at(uint64_t addr)
{
    return &shadow.regions[(addr >> REGION_BITS) % REGION_COUNT];
}

static ShadowRef *page_at(uint64_t addr)
{
    return (ShadowRef *)(shadow.base + *region_at(addr)) + (addr >> PAGE_BITS) % PAGES_IN_REGION;
}

static Line *line_to_change(uint64_t addr)
{
    shadow_near_place(addr)->last_addr = 0;
    return shadow_line(addr);
}

static unsigned starts_below(const Line *line, unsigned at)
{
    return (unsigned)__builtin_popcountll(at < LINE_BYTES ? line->starts & ((UINT64_C(1) << at) - 1) : line->starts);
}

/* The first access to part of a line is taken for one of many alike; a small one only if the line before is so. */
static bool is_one_of_many(uint64_t addr, unsigned bytes)
{
    if (bytes & (bytes - 1) || bytes == LINE_BYTES || addr & (bytes - 1))
        return false;
    return bytes >= SMALLEST_EVEN_CELL_BYTES ||
           (addr % LINE_BYTES == 0 && starts_below(shadow_line(addr - LINE_BYTES), LINE_BYTES) * bytes == LINE_BYTES);
}

/* For a line of one cell, or none. */
static void divide_evenly(Line *line, unsigned bytes)
{
    Cell whole = line->starts ? shadow.base[line->cells] : (Cell){0};
    if (line->starts)
        free_row(line);
    line->capacity = LINE_BYTES >> __builtin_ctz(bytes);
    line->starts = 1;
    for (unsigned stride = bytes; stride < LINE_BYTES; stride *= 2)
        line->starts |= line->starts << stride;
    line->cells = take_row(line->capacity);
    for (Cell *cell = shadow.base + line->cells, *end = cell + line->capacity; cell < end; cell++)
        *cell = whole;
}

static void resize(Line *line, unsigned capacity)
{
    ShadowRef row = take_row(capacity);
    for (size_t i = 0; i < MIN(line->capacity, capacity); i++)
        shadow.base[row + i] = shadow.base[line->cells + i];
    free_row(line);
    line->cells = row;
    line->capacity = (uint16_t)capacity;
}

static void split(Line *line, unsigned at)
{
    if (at == LINE_BYTES || line->starts >> at & 1)
        return;
    unsigned count = starts_below(line, LINE_BYTES);
    if (count == line->capacity)
        resize(line, 2 * line->capacity);
    Cell *cells = shadow.base + line->cells;
    for (unsigned i = count, first = starts_below(line, at); i >= first; i--)
        cells[i] = cells[i - 1];
    line->starts |= UINT64_C(1) << at;
    line->wide_writes = 0;
}

CellRow shadow_divide(uint64_t addr, unsigned bytes)
{
    if (used_cells + MOST_CELLS_FOR_ACCESS > most_cells)
        drop_all();
    if (!*region_at(addr))
        *region_at(addr) = take_zeros(PAGE_TABLE_CELLS);
    if (!*page_at(addr))
        *page_at(addr) = take_zeros(PAGE_CELLS);
    Line *line = line_to_change(addr);
    unsigned at = addr % LINE_BYTES;
    if (line->starts <= 1 && is_one_of_many(addr, bytes))
        divide_evenly(line, bytes);
    else if (!line->starts)
        divide_evenly(line, LINE_BYTES);
    split(line, at);
    split(line, at + bytes);
    return line_row(shadow_near_line(addr), addr, bytes);
}

void shadow_join(uint64_t addr, unsigned bytes)
{
    Line *line = line_to_change(addr);
    unsigned at = addr % LINE_BYTES;
    Cell *cells = shadow.base + line->cells;
    unsigned to = starts_below(line, at) + 1;
    for (unsigned from = starts_below(line, at + bytes), count = starts_below(line, LINE_BYTES); from < count; from++)
        cells[to++] = cells[from];
    line->starts &= ~((((UINT64_C(1) << (bytes - 1)) - 1) << 1) << at);
}

static void compact_line(Line *line, CellBlender *blend, const void *data)
{
    Cell *cells = shadow.base + line->cells;
    unsigned count = 1;
    const Cell *cell = cells + 1;
    for (uint64_t left = line->starts & (line->starts - 1); left; left &= left - 1, cell++) {
        if (blend(&cells[count - 1], cell, data))
            line->starts &= ~(left & -left);
        else
            cells[count++] = *cell;
    }
    unsigned capacity = 1U << (31 - __builtin_clz(2 * count - 1));
    if (capacity < line->capacity && used_cells + capacity <= most_cells)
        resize(line, capacity);
}

/* Returns how many cells it then takes. */
static uint64_t compact_region(const ShadowRef *pages, CellBlender *blend, const void *data)
{
    uint64_t cells = PAGE_TABLE_CELLS;
    for (const ShadowRef *page = pages; page < pages + PAGES_IN_REGION; page++) {
        Line *lines = (Line *)(shadow.base + *page);
        for (Line *line = lines; *page && line < lines + KERNEL_PAGE_BYTES / LINE_BYTES; line++) {
            if (line->capacity > LINE_BYTES / SMALLEST_EVEN_CELL_BYTES)
                compact_line(line, blend, data);
            cells += line->capacity;
        }
        cells += *page ? PAGE_CELLS : 0;
    }
    return cells;
}

void shadow_compact_if_due(CellBlender *blend, const void *data)
{
    if (used_cells < compaction_cells)
        return;
    uint64_t kept_cells = 0;
    for (const ShadowRef *region = shadow.regions; region < shadow.regions + REGION_COUNT; region++)
        kept_cells += *region ? compact_region((const ShadowRef *)(shadow.base + *region), blend, data) : 0;
    __builtin_memset(shadow.near, 0, NEAR_LINES * sizeof(NearLine));
    compaction_cells = MAX(used_cells + used_cells / 32, kept_cells + kept_cells / 2);
}

static void forget_in_line(uint64_t addr, unsigned bytes)
{
    Line *line = line_to_change(addr);
    if (line->starts && bytes == LINE_BYTES) {
        free_row(line);
        *line = (Line){0};
    } else if (line->starts) {
        CellRow row = shadow_divide(addr, bytes);
        for (; row.ends; row.ends &= row.ends - 1)
            *row.cells++ = (Cell){0};
    }
}

void shadow_forget(Range addrs)
{
    for (uint64_t addr = addrs.start, next; addr < MIN(addrs.end, KERNEL_STATE_ADDR); addr = next) {
        uint64_t stride = !*region_at(addr) ? UINT64_C(1) << REGION_BITS
                          : !*page_at(addr) ? KERNEL_PAGE_BYTES
                                            : LINE_BYTES;
        next = MIN((addr | (stride - 1)) + 1, addrs.end);
        if (stride == LINE_BYTES)
            forget_in_line(addr, (unsigned)(next - addr));
    }
}
