/* Cuts code into pieces in one sweep up the addresses, over the symbols and the unwind entries together.
 *
 * A symbol's size is the best evidence of where a piece ends, then an unwind entry that starts at the same address.
 * With neither, the piece runs to the next one or to the end of its section; but in a stripped file, where nameless
 * code may follow, only as far as its instructions lead. Whatever starts inside a bounded piece is only a label, unless
 * it has a size of its own that reaches at least as far: then the first piece runs on into it. */
#include "arch/instruction.h"
#include "base/scoped.h"
#include "binary/by_addr.h"
#include "binary/functions.h"

typedef struct {
    Range addrs;
    bool is_plt;
} CodeArea;

typedef struct {
    const Module *module;
    bool has_all_symbols;
    const FunctionIndex *table;
    GArray *pieces;
    uint32_t next_symbol;
    uint32_t next_entry;
    uint64_t bounded_end; /* of the last piece that had a known end */
    uint64_t unwound_end; /* the furthest that any entry so far reaches */
} Sweep;

static bool is_plt_section(const char *name)
{
    return g_str_equal(name, ".plt") || g_str_has_prefix(name, ".plt.") || g_str_equal(name, ".iplt");
}

/* The executable sections, or without any the executable segments; by address, and no larger than the file holds. */
static GArray *find_code_areas(const Module *module)
{
    GArray *areas = g_array_new(FALSE, FALSE, sizeof(CodeArea));
    for (size_t i = 0; i < module->file->section_count; i++) {
        const Section *section = &module->file->sections[i];
        uint64_t addr = section->header.sh_addr;
        uint64_t size = MIN(section->header.sh_size, module_reader(module, addr).left);
        CodeArea area = {{addr, addr + size}, is_plt_section(section->name)};
        if ((section->header.sh_flags & SHF_EXECINSTR) && size > 0)
            g_array_append_val(areas, area);
    }
    bool has_sections = areas->len > 0;
    for (size_t i = 0; !has_sections && i < module->segments->len; i++) {
        const Segment *segment = &g_array_index(module->segments, Segment, i);
        CodeArea area = {.addrs = segment->addrs};
        if (segment->executable)
            g_array_append_val(areas, area);
    }
    by_addr_sort(areas);
    return areas;
}

static const Symbol *next_symbol(const Sweep *sweep)
{
    GArray *symbols = sweep->table->symbols;
    return sweep->next_symbol < symbols->len ? &g_array_index(symbols, Symbol, sweep->next_symbol) : NULL;
}

static const UnwindEntry *next_entry(const Sweep *sweep)
{
    GArray *entries = sweep->table->unwind_entries;
    return sweep->next_entry < entries->len ? &g_array_index(entries, UnwindEntry, sweep->next_entry) : NULL;
}

static uint64_t next_addr(const Sweep *sweep)
{
    const Symbol *symbol = next_symbol(sweep);
    const UnwindEntry *entry = next_entry(sweep);
    return MIN(symbol ? symbol->addr : UINT64_MAX, entry ? entry->addrs.start : UINT64_MAX);
}

static Piece piece_at(uint64_t addr)
{
    return (Piece){.addrs = {addr, addr}, .unwind_entry = NO_INDEX, .parent = NO_INDEX};
}

/* Takes all the symbols and entries at an address. The piece ends where its symbols say: it is empty if none does. */
static Piece take_piece(Sweep *sweep, uint64_t addr)
{
    Piece piece = piece_at(addr);
    piece.first_symbol = sweep->next_symbol;
    for (const Symbol *symbol; (symbol = next_symbol(sweep)) && symbol->addr == addr; sweep->next_symbol++) {
        piece.symbol_count++;
        piece.addrs.end = MAX(piece.addrs.end, addr + symbol->size);
    }
    for (const UnwindEntry *entry; (entry = next_entry(sweep)) && entry->addrs.start == addr; sweep->next_entry++) {
        piece.unwind_entry = sweep->next_entry;
        piece.has_lead_byte = entry->has_lead_byte;
        sweep->unwound_end = MAX(sweep->unwound_end, entry->addrs.end);
    }
    return piece;
}

static void add_piece(Sweep *sweep, Piece piece)
{
    if (sweep->pieces->len > 0) {
        Piece *last = &g_array_index(sweep->pieces, Piece, sweep->pieces->len - 1);
        last->addrs.end = MIN(last->addrs.end, piece.addrs.start);
    }
    g_array_append_val(sweep->pieces, piece);
}

static bool last_piece_has_size(const Sweep *sweep)
{
    const Piece *last = &g_array_index(sweep->pieces, Piece, sweep->pieces->len - 1);
    for (size_t i = 0; i < last->symbol_count; i++)
        if (g_array_index(sweep->table->symbols, Symbol, last->first_symbol + i).size > 0)
            return true;
    return false;
}

/* Just past the first instruction that doesn't go on, and that no branch before it leads beyond. */
static uint64_t end_of_flow(const Module *module, uint64_t addr, uint64_t area_end)
{
    Instruction instruction;
    for (uint64_t reach = addr; addr <= reach && addr < area_end; addr = instruction_end(&instruction)) {
        if (!module_decode_at(module, addr, &instruction))
            return area_end;
        reach = MAX(reach, instruction_falls_through(&instruction) ? instruction_end(&instruction) : 0);
        reach = MAX(reach, instruction.flow == FLOW_BRANCH ? instruction.target : 0);
    }
    return MIN(addr, area_end);
}

static void place_piece(Sweep *sweep, Piece piece, uint64_t area_end)
{
    bool has_size = range_size(piece.addrs) > 0;
    bool has_entry = piece.unwind_entry != NO_INDEX;
    if (piece.addrs.start < sweep->bounded_end) {
        if (!has_size || (piece.addrs.end < sweep->bounded_end && last_piece_has_size(sweep)))
            return;
    } else if (!has_size && !has_entry && piece.addrs.start < sweep->unwound_end) {
        return;
    }
    if (!has_size && has_entry)
        piece.addrs.end = g_array_index(sweep->table->unwind_entries, UnwindEntry, piece.unwind_entry).addrs.end;
    if (has_size || has_entry)
        sweep->bounded_end = piece.addrs.end = MIN(piece.addrs.end, area_end);
    else
        piece.addrs.end = sweep->has_all_symbols ? area_end : end_of_flow(sweep->module, piece.addrs.start, area_end);
    add_piece(sweep, piece);
}

static void sweep_area(Sweep *sweep, const CodeArea *area)
{
    for (uint64_t addr; (addr = next_addr(sweep)) < area->addrs.end;) {
        Piece piece = take_piece(sweep, addr);
        if (addr >= area->addrs.start && !area->is_plt)
            place_piece(sweep, piece, area->addrs.end);
    }
    if (area->is_plt) {
        Piece stubs = piece_at(area->addrs.start);
        stubs.addrs = area->addrs;
        stubs.is_plt = true;
        add_piece(sweep, stubs);
    }
    sweep->unwound_end = 0;
}

GArray *pieces_find(const Module *module, const FunctionIndex *table)
{
    g_autoptr(GArray) areas = find_code_areas(module);
    Sweep sweep = {module, elf_file_section(module->file, ".symtab") || module->debug_file, .table = table};
    sweep.pieces = g_array_sized_new(FALSE, FALSE, sizeof(Piece), table->unwind_entries->len + areas->len);
    uint64_t swept_end = 0;
    EACH_ITEM (CodeArea, area, areas) {
        if (area->addrs.start >= swept_end) {
            sweep_area(&sweep, area);
            swept_end = area->addrs.end;
        }
    }
    return sweep.pieces;
}
