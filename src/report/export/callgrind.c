/* Callgrind's format, for KCachegrind and callgrind_annotate: https://valgrind.org/docs/manual/cl-format.html */
#include "base/keys.h"
#include "base/scoped.h"
#include "report/call_edges.h"
#include "report/export/formats.h"
#include "report/line_map.h"

typedef struct {
    const Export *export;
    const LineMap *lines;
    GString *out;
    GHashTable *objects, *files, *functions; /* the format numbers each kind of name apart */
    Weight *by_line;
    Weight *without_line; /* by function */
    const char *file;     /* that of the lines being written */
} Listing;

static void add_leaf(const Leaf *leaf, void *data)
{
    const Listing *listing = data;
    FunctionId function = stacks_at(listing->export->stacks, leaf->stack)->key.function;
    weight_add(leaf->line ? &listing->by_line[leaf->line] : &listing->without_line[function], leaf->weight);
}

/* A name is spelled out once. Numbering all of them also keeps one that starts with a bracket from being misread. */
static void put_name(const Listing *listing, const char *key, GHashTable *numbers, const char *name)
{
    guint known = g_hash_table_size(numbers);
    uint32_t number = text_number(numbers, name);
    g_string_append_printf(listing->out, "%s=(%u)", key, number);
    if (number > known)
        append_printable(g_string_append_c(listing->out, ' '), name[strspn(name, " ")] ? name : "???");
    g_string_append_c(listing->out, '\n');
}

static void put_weight(const Listing *listing, Weight weight)
{
    g_string_append_printf(listing->out, " %" G_GUINT64_FORMAT, weight.work);
    if (!listing->export->stacks->counts)
        g_string_append_printf(listing->out, " %" G_GUINT64_FORMAT, weight.wait_ns);
    g_string_append_c(listing->out, '\n');
}

/* Returns the line's number, which is 0 in the function's own file if it has none. */
static int move_to_line(Listing *listing, const FunctionFacts *function, LineId line)
{
    const LineRow *row = line_map_row(listing->lines, line);
    const char *file = row ? row->file : function->file;
    if (!g_str_equal(file, listing->file))
        put_name(listing, "fi", listing->files, listing->file = file);
    return row ? MAX(row->line, 0) : 0;
}

static void put_own_cost(Listing *listing, const FunctionFacts *function, LineId line, Weight weight)
{
    if (weight_sum(weight) == 0)
        return;
    int number = move_to_line(listing, function, line);
    g_string_append_printf(listing->out, "%d", number);
    put_weight(listing, weight);
}

/* Readers take the cost of no calls for the caller's own, so an edge without any is given one. */
static void put_call(Listing *listing, const FunctionFacts *caller, const CallEdge *edge)
{
    const FunctionFacts *callee = function_table_at(listing->export->functions, edge->callee);
    int number = move_to_line(listing, caller, line_map_at(listing->lines, edge->site));
    put_name(listing, "cob", listing->objects, callee->module_path);
    put_name(listing, "cfi", listing->files, callee->file);
    put_name(listing, "cfn", listing->functions, callee->name);
    g_string_append_printf(listing->out, "calls=%" G_GUINT64_FORMAT " %d\n%d", MAX(edge->hits, 1), callee->line,
                           number);
    put_weight(listing, edge->total);
}

static uint32_t function_of_line(uint32_t line, const void *data)
{
    const Listing *listing = data;
    FunctionId function = line_map_row(listing->lines, line)->function;
    return function <= function_table_last(listing->export->functions) ? function : NO_GROUP;
}

static void put_functions(Listing *listing)
{
    const FunctionTable *functions = listing->export->functions;
    g_autoptr(GArray) edges = call_edges_find(listing->export->stacks, true);
    g_auto(Grouping) lines =
        grouping_make(listing->lines->lines->len, function_table_last(functions), function_of_line, listing);
    guint next_edge = 0;
    for (FunctionId id = 1; id <= function_table_last(functions); id++) {
        const FunctionFacts *function = function_table_at(functions, id);
        g_string_append_c(listing->out, '\n');
        put_name(listing, "ob", listing->objects, function->module_path);
        put_name(listing, "fl", listing->files, listing->file = function->file);
        put_name(listing, "fn", listing->functions, function->name);
        put_own_cost(listing, function, 0, listing->without_line[id]);
        Group own = grouping_find(&lines, id);
        for (uint32_t i = 0; i < own.count; i++)
            put_own_cost(listing, function, own.members[i], listing->by_line[own.members[i]]);
        for (; next_edge < edges->len && g_array_index(edges, CallEdge, next_edge).site.function == id; next_edge++)
            put_call(listing, function, &g_array_index(edges, CallEdge, next_edge));
    }
}

static void put_header(const Listing *listing)
{
    const Export *export = listing->export;
    g_autofree Weight *totals = stacks_totals(export->stacks);
    g_string_append(listing->out, "# callgrind format\nversion: 1\ncreator: sonde " SONDE_VERSION "\ncmd: ");
    append_printable(listing->out, export_run_text(export, "command"));
    const char *counted = document_is_bytecode(export->overview) ? "Bytecodes" : "Ir";
    g_string_append_printf(listing->out, "\npositions: line\nevents: %s\nsummary:",
                           export->stacks->counts ? counted : "Running_ns Waiting_ns");
    put_weight(listing, totals[0]);
}

GBytes *callgrind_write(Export *export)
{
    g_auto(LineMap) lines = line_map_read(export->profile);
    g_autoptr(GHashTable) objects = text_numbers_new();
    g_autoptr(GHashTable) files = text_numbers_new();
    g_autoptr(GHashTable) functions = text_numbers_new();
    g_autofree Weight *by_line = g_new0(Weight, lines.lines->len + 1);
    g_autofree Weight *without_line = g_new0(Weight, export->functions->rows->len);
    Listing listing = {export, &lines, g_string_new(NULL), objects, files, functions, by_line, without_line, ""};
    line_map_visit_leaves(&lines, export->stacks, add_leaf, &listing);
    put_header(&listing);
    put_functions(&listing);
    return g_string_free_to_bytes(listing.out);
}
