/* What a function is called. Names are chosen and demangled only when asked for. */
#include "binary/by_addr.h"
#include "binary/demangle.h"
#include "binary/functions.h"

#include <inttypes.h>

/* Negative if a programmer would sooner write the first. */
static int compare_aliases(const Symbol *a, const Symbol *b)
{
    const size_t ranks[][2] = {
        {a->type == STT_NOTYPE, b->type == STT_NOTYPE},
        {a->binding == STB_LOCAL, b->binding == STB_LOCAL}, /* not __GI_abort */
        {strspn(a->name, "_"), strspn(b->name, "_")},       /* not __libc_malloc */
        {a->binding == STB_WEAK, b->binding == STB_WEAK},   /* strchr, not index */
        {symbol_name_length(a), symbol_name_length(b)},     /* open, not open64 */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(ranks); i++)
        if (ranks[i][0] != ranks[i][1])
            return ranks[i][0] < ranks[i][1] ? -1 : 1;
    return strcmp(a->name, b->name);
}

static char *name_without_symbol(const Function *function)
{
    if (function->is_plt)
        return g_strdup_printf("%s@plt", function->module->name);
    return g_strdup_printf("%s+0x%" PRIx64, function->module->name, function_entry(function));
}

static char *best_name(const Symbol *aliases, size_t count)
{
    const Symbol *best = aliases;
    for (size_t i = 1; i < count; i++)
        if (compare_aliases(&aliases[i], best) < 0)
            best = &aliases[i];
    g_autofree char *symbol = symbol_without_version(best);
    return demangle(symbol);
}

const char *function_name(const Function *function)
{
    FunctionIndex *table = function->module->functions;
    char **name = &table->names[function - table->functions];
    if (!*name) {
        size_t count;
        const Symbol *aliases = function_symbols(function, &count);
        *name = function->has_symbol ? best_name(aliases, count) : name_without_symbol(function);
    }
    return *name;
}

char *module_name_at_entry(Module *module, uint64_t entry_addr)
{
    GArray *symbols = module_function_index(module)->symbols;
    size_t first = by_addr_count_up_to(symbols, entry_addr - 1);
    size_t count = by_addr_count_up_to(symbols, entry_addr) - first;
    return entry_addr && count ? best_name(&g_array_index(symbols, Symbol, first), count) : NULL;
}

/* A name can come from two tables, in two versions, or from two symbols that demangle alike. */
static void visit_aliases(const Function *function, FunctionNameVisitor *visit, void *data)
{
    size_t count;
    const Symbol *aliases = function_symbols(function, &count);
    g_autoptr(GHashTable) seen = count > 1 ? g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) : NULL;
    for (size_t i = 0; i < count; i++) {
        g_autofree char *symbol = symbol_without_version(&aliases[i]);
        g_autofree char *name = demangle(symbol);
        if (!seen || g_hash_table_add(seen, g_strdup(name))) {
            g_autofree char *bare_name = demangle_bare(symbol);
            visit(function, name, bare_name, data);
        }
    }
}

void function_visit_names(const Function *function, FunctionNameVisitor *visit, void *data)
{
    if (function->has_symbol) {
        visit_aliases(function, visit, data);
        return;
    }
    g_autofree char *name = name_without_symbol(function);
    visit(function, name, name, data);
}

void module_visit_names(Module *module, FunctionNameVisitor *visit, void *data)
{
    size_t count;
    const Function *functions = module_functions(module, &count);
    for (size_t i = 0; i < count; i++)
        function_visit_names(&functions[i], visit, data);
}
