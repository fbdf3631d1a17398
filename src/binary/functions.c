#include "binary/functions.h"

#include "arch/frame_code.h"
#include "base/scoped.h"
#include "binary/by_addr.h"

static const Symbol *piece_symbols(const FunctionIndex *table, const Piece *piece)
{
    return &g_array_index(table->symbols, Symbol, piece->first_symbol);
}

static Function function_of_piece(Module *module, const FunctionIndex *table, const Piece *piece)
{
    Function function = {
        .module = module,
        .parts = {piece->addrs},
        .has_symbol = piece->symbol_count > 0,
        .is_plt = piece->is_plt,
    };
    for (size_t i = 0; i < piece->symbol_count; i++)
        function.is_ifunc_resolver |= piece_symbols(table, piece)[i].type == STT_GNU_IFUNC;
    return function;
}

static void make_functions(Module *module, FunctionIndex *table)
{
    Piece *pieces = (Piece *)table->pieces->data;
    table->functions = g_new(Function, table->pieces->len);
    for (size_t i = 0; i < table->pieces->len; i++) {
        if (pieces[i].parent == NO_INDEX) {
            pieces[i].function = (uint32_t)table->function_count;
            table->functions[table->function_count++] = function_of_piece(module, table, &pieces[i]);
        }
    }
    for (size_t i = 0; i < table->pieces->len; i++) {
        if (pieces[i].parent != NO_INDEX) {
            pieces[i].function = pieces[pieces[i].parent].function;
            table->functions[pieces[i].function].parts[1] = pieces[i].addrs;
        }
    }
    table->names = g_new0(char *, table->function_count);
}

FunctionIndex *module_function_index(Module *module)
{
    if (!module->functions) {
        FunctionIndex *table = module->functions = g_new0(FunctionIndex, 1);
        table->symbols = symbols_load(module);
        table->unwind_entries = unwind_entries_load(module, &table->unwind_entries_whole);
        table->pieces = pieces_find(module, table);
        cold_parts_link(module, table);
        make_functions(module, table);
    }
    return module->functions;
}

void function_index_free(FunctionIndex *table)
{
    for (size_t i = 0; i < table->function_count; i++)
        g_free(table->names[i]);
    g_free((void *)table->names);
    g_free(table->functions);
    g_array_unref(table->pieces);
    g_array_unref(table->unwind_entries);
    g_array_unref(table->symbols);
    g_free(table);
}

static const Piece *find_piece(const Module *module, uint64_t addr)
{
    const FunctionIndex *table = module->functions;
    const Piece *pieces = (const Piece *)table->pieces->data;
    size_t next = by_addr_count_up_to(table->pieces, addr);
    if (next > 0 && range_holds(pieces[next - 1].addrs, addr))
        return &pieces[next - 1];
    if (next < table->pieces->len && pieces[next].addrs.start == addr + 1 &&
        (pieces[next].has_lead_byte || frame_signal_registers_offset(module_code_at(module, addr + 1))))
        return &pieces[next];
    return NULL;
}

const Function *module_function_at(Module *module, uint64_t addr)
{
    const FunctionIndex *table = module_function_index(module);
    const Piece *piece = find_piece(module, addr);
    return piece ? &table->functions[piece->function] : NULL;
}

const Function *module_functions(Module *module, size_t *count)
{
    const FunctionIndex *table = module_function_index(module);
    *count = table->function_count;
    return table->functions;
}

const Function *module_function_named(Module *module, const char *symbol)
{
    const FunctionIndex *table = module_function_index(module);
    size_t length = strlen(symbol);
    EACH_ITEM (Piece, piece, table->pieces) {
        for (size_t alias = 0; piece->parent == NO_INDEX && alias < piece->symbol_count; alias++)
            if (symbol_is_named(&piece_symbols(table, piece)[alias], symbol, length))
                return &table->functions[piece->function];
    }
    return NULL;
}

const Symbol *function_symbols(const Function *function, size_t *count)
{
    const FunctionIndex *table = function->module->functions;
    const Piece *piece = find_piece(function->module, function_entry(function));
    *count = piece->symbol_count;
    return piece_symbols(table, piece);
}
