/* Where memory is allocated: by a call of an allocator, by a bytecode, or by boxing a primitive. */
#include "base/scoped.h"
#include "report/metrics/parts.h"

static bool is_allocator(const char *name)
{
    static const char *const globs[] = {
        "malloc",
        "calloc",
        "realloc",
        "reallocarray",
        "aligned_alloc",
        "memalign",
        "posix_memalign",
        "valloc",
        "strdup",
        "strndup",
        "__libc_malloc",
        "__libc_calloc",
        "__libc_realloc",
        "__libc_memalign",
        "operator new*",
        "*__rust_alloc",
        "*__rust_alloc_z*",
        "*__rust_realloc",
        "*__rdl_alloc*",
        "*__rdl_realloc",
        "runtime.mallocgc",
        "runtime.newobject",
        "runtime.makeslice",
        "runtime.growslice",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(globs); i++)
        if (g_pattern_match_simple(globs[i], name))
            return true;
    return false;
}

/* One allocator's call of another is the same allocation. A stub is a caller only past the limit on contexts, and
 * there it may be an allocator's. */
static void add_allocator_calls(const MetricScope *scope, GArray *sites)
{
    const FunctionTable *functions = scope->ground->functions;
    g_autofree bool *allocates = g_new0(bool, functions->rows->len);
    for (FunctionId id = 1; id <= function_table_last(functions); id++)
        allocates[id] =
            !function_table_at(functions, id)->is_bytecode && is_allocator(function_table_at(functions, id)->name);
    EACH_ITEM (CallEdge, edge, scope->ground->edges)
        if (allocates[edge->callee] && !allocates[edge->site.function] && scope->holds[edge->site.function] &&
            edge->hits > 0 && !function_is_stub(function_table_at(functions, edge->site.function)))
            tallied_add(sites, edge->site, function_table_at(functions, edge->callee)->name, edge->hits);
}

/* The query gives `function_id, offset, what, count` from the table `sites`. */
static void add_bytecodes(const MetricScope *scope, const char *sql, GStringChunk *texts, GArray *sites)
{
    const Ground *ground = scope->ground;
    g_autoptr(Query) query = profile_query(ground->profile, sql);
    while (profile_next_row(ground->profile, query)) {
        uint64_t function = column_count(query, 0);
        if (function <= function_table_last(ground->functions) && scope->holds[function])
            tallied_add(sites, (Place){(FunctionId)function, sqlite3_column_int(query, 1)},
                        g_string_chunk_insert_const(texts, column_text(query, 2)), column_count(query, 3));
    }
}

static json_t *describe_sites(const MetricScope *scope, GArray *sites)
{
    uint64_t count = 0;
    EACH_ITEM (Tallied, site, sites)
        count += site->count;
    json_t *top = json_array();
    for (guint i = 0, listed = tallied_rank(sites, scope->limit); i < listed; i++) {
        const Tallied *site = &g_array_index(sites, Tallied, i);
        json_t *row = place_row(scope->ground, site->place);
        json_object_set_new(row, "what", document_string(site->what));
        json_object_set_new(row, "count", document_count(site->count));
        json_array_append_new(top, row);
    }
    rows_add_shares(top, "share", "count", (double)count);
    return json_pack("{sosososo}", "count", document_count(count), "sites", document_count(sites->len), "by_what",
                     tallied_by_what(sites, "what", "count", scope->limit), "top", top);
}

json_t *measure_allocation(const MetricScope *scope)
{
    g_autoptr(GStringChunk) texts = g_string_chunk_new(1 << 12);
    g_autoptr(GArray) sites = g_array_new(FALSE, FALSE, sizeof(Tallied));
    add_allocator_calls(scope, sites);
    add_bytecodes(scope,
                  "SELECT function_id, offset, target || iif(opcode IN ('newarray', 'anewarray'), '[]', ''), count"
                  " FROM sites WHERE opcode IN ('new', 'newarray', 'anewarray', 'multianewarray')",
                  texts, sites);
    return describe_sites(scope, sites);
}

static bool holds_bytecode(const MetricScope *scope)
{
    for (FunctionId id = 1; id <= function_table_last(scope->ground->functions); id++)
        if (scope->holds[id] && function_table_at(scope->ground->functions, id)->is_bytecode)
            return true;
    return false;
}

/* The valueOf that takes one primitive, in any class of java.lang but String. */
json_t *measure_boxing(const MetricScope *scope)
{
    if (!holds_bytecode(scope))
        return json_null();
    g_autoptr(GStringChunk) texts = g_string_chunk_new(1 << 12);
    g_autoptr(GArray) sites = g_array_new(FALSE, FALSE, sizeof(Tallied));
    add_bytecodes(scope,
                  "SELECT function_id, offset, substr(target, 1, instr(target, '.valueOf') - 1), count FROM sites"
                  " WHERE target GLOB 'java.lang.[A-Z]*.valueOf(?)L*' AND target NOT GLOB 'java.lang.String.*'",
                  texts, sites);
    return describe_sites(scope, sites);
}
