#include "arch/disassembly.h"
#include "base/join.h"
#include "base/scoped.h"
#include "report/bytecode_text.h"
#include "report/call_edges.h"
#include "report/code_map.h"
#include "report/listing.h"
#include "report/sections.h"
#include "report/steps.h"
#include "report/table.h"
#include "report/words.h"

typedef struct {
    int32_t offset;
    uint32_t length;
    const uint8_t *bytes;
    LineId line;
    uint64_t count;
} Executed;

typedef struct {
    Profile *profile;
    CodeMap code;
    const GArray *edges;
    GHashTable *named; /* from a bytecode's place to the class or member that it names */
} Lister;

/* The tree names the targets of indirect calls, and those behind the PLT, as well as direct ones. */
static json_t *callee_rows(const Lister *lister, Place site)
{
    const GPtrArray *names = count_reader_function_names(profile_counts(lister->profile));
    SiteEdges callees = call_edges_at(lister->edges, site);
    json_t *rows = json_array();
    for (guint i = 0; i < callees.count; i++) {
        const CallEdge *edge = &callees.edges[i];
        json_array_append_new(rows, json_pack("{sIsosI}", "function_id", (json_int_t)edge->callee, "function",
                                              document_string(names->pdata[edge->callee - 1]), "calls",
                                              (json_int_t)edge->hits));
    }
    return rows;
}

static void named_find(const Lister *lister, GHashTable *listed)
{
    g_autoptr(Query) query = profile_query(lister->profile, "SELECT function_id, offset, target FROM sites");
    while (profile_next_row(lister->profile, query)) {
        Place site = {(FunctionId)sqlite3_column_int(query, 0), sqlite3_column_int(query, 1)};
        if (g_hash_table_contains(listed, GUINT_TO_POINTER(site.function)))
            g_hash_table_insert(lister->named, place_to_key(site), document_cell_text(query, 2));
    }
}

static void executed_add_block(GArray *executed, const Lister *lister, const StaticBlock *block, bool is_bytecode)
{
    const Counts *counts = lister->code.counts;
    g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(Step));
    steps_add_block(steps, lister->profile, block, is_bytecode);
    EACH_ITEM (Step, step, steps) {
        uint32_t at = (uint32_t)step->place.offset - (uint32_t)block->offset;
        Executed one = {step->place.offset, step->kind.length, counts_code(counts, block) + at,
                        counts_line_in_block(counts, block, at), step->count};
        g_array_append_val(executed, one);
    }
}

static int executed_compare(const void *left, const void *right)
{
    const Executed *a = left;
    const Executed *b = right;
    return COMPARE(a->offset, b->offset) ?: COMPARE(a->length, b->length) ?: memcmp(a->bytes, b->bytes, a->length);
}

/* In the order of their addresses. An instruction that overlapping blocks share is there once. */
static GArray *executed_in(const Lister *lister, FunctionId function, bool is_bytecode)
{
    GArray *executed = g_array_new(FALSE, FALSE, sizeof(Executed));
    Group blocks = grouping_find(&lister->code.blocks, function);
    for (uint32_t i = 0; i < blocks.count; i++)
        if (counts_block(lister->code.counts, blocks.members[i])->count > 0)
            executed_add_block(executed, lister, counts_block(lister->code.counts, blocks.members[i]), is_bytecode);
    JOIN_ALIKE(Executed, executed, executed_compare, count);
    return executed;
}

static char *executed_text(const Lister *lister, const Executed *one, Place place, uint64_t addr, bool is_bytecode)
{
    Bytecode bytecode;
    InstructionText text;
    if (!is_bytecode)
        return instruction_format(one->bytes, one->length, addr, &text) ? g_strdup(text.text) : NULL;
    const char *named = g_hash_table_lookup(lister->named, place_to_key(place));
    Reader code = {.bytes = one->bytes, .left = one->length};
    return bytecode_next(&code, (uint32_t)one->offset, &bytecode) ? bytecode_format(&bytecode, named) : NULL;
}

static json_t *executed_row(const Lister *lister, const Executed *one, const json_t *function)
{
    Place place = {(FunctionId)field_count(function, "function_id"), one->offset};
    uint64_t addr = field_count(function, "address") + (uint64_t)one->offset;
    g_autofree char *text = executed_text(lister, one, place, addr, function_is_bytecode(function));
    json_t *row = json_pack("{sisIsIsIso}", "offset", one->offset, "address", (json_int_t)addr, "size",
                            (json_int_t)one->length, "count", (json_int_t)one->count, "text", document_string(text));
    code_map_describe_line(&lister->code, one->line, row, "file", "line");
    json_object_set_new(row, "callees", callee_rows(lister, place));
    return row;
}

void disassembly_build(Profile *profile, G_GNUC_UNUSED int limit, json_t *document)
{
    const json_t *functions = json_object_get(document, "functions");
    g_autoptr(GHashTable) lists = rows_add_lists(functions, "function_id", "code");
    g_auto(Stacks) stacks = stacks_read(profile);
    g_autoptr(GArray) edges = call_edges_find(&stacks, true);
    g_autoptr(GHashTable) named = g_hash_table_new_full(pair_hash, NULL, NULL, g_free);
    g_auto(CodeMap) code = code_map_read(profile);
    Lister lister = {profile, code, edges, named};
    named_find(&lister, lists);
    EACH_ROW (function, functions) {
        g_autoptr(GArray) executed =
            executed_in(&lister, (FunctionId)field_count(function, "function_id"), function_is_bytecode(function));
        EACH_ITEM (Executed, one, executed)
            json_array_append_new(json_object_get(function, "code"), executed_row(&lister, one, function));
    }
}

static uint64_t row_addr(const json_t *row)
{
    return (uint64_t)json_integer_value(json_object_get(row, "address"));
}

/* A call of bytecode names its callee already, unless it reached others. */
static bool callees_are_news(const json_t *row, bool is_bytecode)
{
    const json_t *callees = json_object_get(row, "callees");
    if (!is_bytecode || json_array_size(callees) != 1)
        return json_array_size(callees) > 0;
    return !g_str_has_suffix(field_text(row, "text", ""), field_text(json_array_get(callees, 0), "function", "?"));
}

/* A line is named only where it changes. */
static void table_add_instruction(Table *table, const json_t *row, const json_t *row_before, bool is_bytecode)
{
    g_autofree char *source = field_source(row);
    g_autofree char *source_before = field_source(row_before);
    table_add(table, text_count(field_count(row, "count")).text);
    table_add_printf(table, is_bytecode ? "%" G_GUINT64_FORMAT : "%" G_GINT64_MODIFIER "x", row_addr(row));
    table_add(table, g_strcmp0(source, source_before) != 0 ? source : NULL);
    g_autoptr(GString) text = g_string_new(field_text(row, "text", "?"));
    if (callees_are_news(row, is_bytecode))
        append_names(g_string_append(text, "  → "), json_object_get(row, "callees"), "function");
    table_add(table, text->str);
}

static void write_function(const json_t *function, GString *out)
{
    bool is_bytecode = function_is_bytecode(function);
    g_autoptr(Table) table = table_new();
    table_add_columns(table, ALIGN_RIGHT, (const char *[]){"count", is_bytecode ? "offset" : "address", NULL});
    table_add_columns(table, ALIGN_LEFT, (const char *[]){"source", is_bytecode ? "bytecode" : "instruction", NULL});
    const json_t *code = json_object_get(function, "code");
    const json_t *before = NULL;
    for (size_t i = 0; i < json_array_size(code); before = json_array_get(code, i++)) {
        if (before && row_addr(json_array_get(code, i)) > row_addr(before) + field_count(before, "size")) {
            table_skip(table, 1);
            table_add(table, "…");
            table_skip(table, 2);
        }
        table_add_instruction(table, json_array_get(code, i), before, is_bytecode);
    }
    append_break(out);
    table_render(table, out);
}

void disassembly_write(const json_t *document, GString *out)
{
    if (document_instructions(document) == 0) {
        append_no_instructions(out);
        return;
    }
    listing_write(document, write_function, out);
    append_break(out);
    g_string_append_printf(out, "Only code that ran is shown, at its %s. → names the functions that it entered.\n",
                           document_is_bytecode(document) ? "class file's own offsets" : "module's own addresses");
}
