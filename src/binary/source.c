#include "binary/source.h"

#include "binary/demangle.h"
#include "binary/module_private.h"
#include "binary/units.h"

#include <dwarf.h>
#include <stdio.h>

struct SourceIndex {
    UnitTable *units;
    GStringChunk *strings;
    GHashTable *names; /* demangled, by the address of the symbol's text */
};

static SourceIndex *source_index_of(Module *module)
{
    if (!module->source) {
        module->source = g_new(SourceIndex, 1);
        *module->source =
            (SourceIndex){unit_table_new(module, false), g_string_chunk_new(BUFSIZ), g_hash_table_new(NULL, NULL)};
    }
    return module->source;
}

void source_index_free(SourceIndex *index)
{
    unit_table_free(index->units);
    g_string_chunk_free(index->strings);
    g_hash_table_unref(index->names);
    g_free(index);
}

static const char *name_of(SourceIndex *index, Dwarf_Die *function)
{
    const char *symbol =
        die_inherited_string(function, DW_AT_linkage_name) ?: die_inherited_string(function, DW_AT_MIPS_linkage_name);
    const char *plain = die_inherited_string(function, DW_AT_name);
    /* In C a linkage name is an internal alias, such as __GI_abort. */
    if (!symbol || (plain && !is_mangled(symbol)))
        return plain ?: "[unknown]";
    if (!g_hash_table_contains(index->names, symbol)) {
        g_autofree char *name = demangle(symbol);
        g_hash_table_insert(index->names, (void *)symbol, g_string_chunk_insert_const(index->strings, name));
    }
    return g_hash_table_lookup(index->names, symbol);
}

static bool line_at(SourceIndex *index, Unit *unit, uint64_t addr, SourceFrame *frame)
{
    Dwarf_Line *row = dwarf_getsrc_die(&unit->root, addr);
    *frame = (SourceFrame){.file = unit_full_path(index->units, unit, dwarf_linesrc(row, NULL, NULL))};
    return frame->file && dwarf_lineno(row, &frame->line) == 0 && dwarf_linecol(row, &frame->column) == 0;
}

/* The outermost inlined call within a scope that holds the address. A block need not state its addresses. */
static bool find_inlined_call(Dwarf_Die *scope, uint64_t addr, int depth, Dwarf_Die *call)
{
    Dwarf_Die die;
    if (depth == DIE_MAX_DEPTH || dwarf_child(scope, &die) != 0)
        return false;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&die, addr) > 0) {
            *call = die;
            return true;
        }
        if (tag == DW_TAG_lexical_block && find_inlined_call(&die, addr, depth + 1, call))
            return true;
    } while (dwarf_siblingof(&die, &die) == 0);
    return false;
}

/* Outermost first. */
static size_t inlined_calls_at(const Unit *unit, uint64_t addr, Dwarf_Die calls[DIE_MAX_DEPTH])
{
    Dwarf_Die scope;
    size_t count = 0;
    if (unit_function_at(unit, addr, &scope))
        while (count < DIE_MAX_DEPTH && find_inlined_call(&scope, addr, 0, &calls[count]))
            scope = calls[count++];
    return count;
}

static SourceFrame site_of(SourceIndex *index, Unit *unit, Dwarf_Die *call)
{
    Dwarf_Attribute file;
    return (SourceFrame){
        .file = unit_file_named_by(index->units, unit, dwarf_attr(call, DW_AT_call_file, &file)) ?: "[unknown]",
        .line = (int)die_number(call, DW_AT_call_line),
        .column = (int)die_number(call, DW_AT_call_column),
    };
}

size_t source_frames_at(Module *module, uint64_t addr, SourceFrame *frames, size_t capacity)
{
    SourceIndex *index = source_index_of(module);
    Unit *unit = unit_table_find(index->units, addr);
    if (!unit || capacity == 0 || !line_at(index, unit, addr, frames))
        return 0;
    Dwarf_Die calls[DIE_MAX_DEPTH];
    size_t count = 1;
    for (size_t depth = inlined_calls_at(unit, addr, calls); depth-- > 0;) {
        frames[count - 1].function = name_of(index, &calls[depth]);
        if (count == capacity)
            break;
        frames[count++] = site_of(index, unit, &calls[depth]);
    }
    return count;
}

bool source_innermost_at(Module *module, uint64_t addr, SourceFrame *frame)
{
    SourceIndex *index = source_index_of(module);
    Unit *unit = unit_table_find(index->units, addr);
    if (!unit || !line_at(index, unit, addr, frame))
        return false;
    Dwarf_Die call;
    if (unit_innermost_call_at(unit, addr, &call))
        frame->function = name_of(index, &call);
    return true;
}

bool source_covers(Module *module, uint64_t addr)
{
    return unit_table_find(source_index_of(module)->units, addr) != NULL;
}

bool source_of_function(const Function *function, SourceFrame *definition)
{
    SourceIndex *index = source_index_of(function->module);
    Unit *unit = function->is_plt ? NULL : unit_table_find(index->units, function_entry(function));
    if (!unit)
        return false;
    Dwarf_Die die;
    Dwarf_Attribute file;
    if (unit_function_at(unit, function_entry(function), &die)) {
        *definition = (SourceFrame){
            .file = unit_file_named_by(index->units, unit, dwarf_attr_integrate(&die, DW_AT_decl_file, &file)),
            .line = (int)die_inherited_number(&die, DW_AT_decl_line),
            .column = (int)die_inherited_number(&die, DW_AT_decl_column),
        };
        if (definition->file && definition->line > 0)
            return true;
    }
    return line_at(index, unit, function_entry(function), definition); /* assembly has only lines */
}

bool source_function_is_inlined_too(const Function *function)
{
    Unit *unit = unit_table_find(source_index_of(function->module)->units, function_entry(function));
    Dwarf_Die die;
    return unit && unit_function_at(unit, function_entry(function), &die) && unit_inlines(unit, &die);
}
