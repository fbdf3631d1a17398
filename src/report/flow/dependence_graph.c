/* Source lines as nodes. Arrows are the dependences that the subject's loops carry and, fainter, other flows of data.
 */
#include "report/export/dot_text.h"
#include "report/flow/phrases.h"
#include "report/flow/subject.h"

enum {
    MOST_DEPENDENCES = 20,
    MOST_FLOWS = 24,
    MOST_NODES = 30, /* past these, a flow adds none */
};

#define ENDS "from_function_id, from_file, from_line, to_function_id, to_file, to_line"

/* An arrow for each loop, kind and pair of lines, named after its commonest variable: beside a lone max(), SQLite takes
 * the other columns from that row. A loop gets arrows in proportion to its share. */
#define DEPENDENCES                                                                                                    \
    "SELECT d.*, count(*) OVER () AS arrows FROM (SELECT *, max(count), count(*) AS variables FROM dependences"        \
    " WHERE loop IN (%s) GROUP BY loop, kind, blocking, " ENDS ") d JOIN loops l ON l.id = loop ORDER BY l.share /"    \
    " row_number() OVER (PARTITION BY loop ORDER BY blocking DESC, kind, count DESC) DESC LIMIT %d"

/* Flows name no loop, so those of one are told by the lines of its blocks. */
#define FLOWS                                                                                                          \
    "WITH spans AS MATERIALIZED (SELECT DISTINCT file, line, max(line, coalesce(last_line, 0)) AS last_line"           \
    " FROM blocks WHERE function_id = %u AND loop IN (%s))"                                                            \
    " SELECT *, max(count), count(*) AS variables, count(*) OVER () AS arrows FROM flows f"                            \
    " WHERE %u IN (from_function_id, to_function_id) AND (%d OR EXISTS (SELECT 1 FROM spans"                           \
    " WHERE (file = from_file AND from_line BETWEEN line AND last_line)"                                               \
    " OR (file = to_file AND to_line BETWEEN line AND last_line))) GROUP BY " ENDS " ORDER BY count DESC LIMIT %d"

typedef struct {
    const Subject *subject;
    GString *out;
    GHashTable *nodes; /* from a label to its number, which counts from 1 */
    uint64_t dependences_drawn, flows_drawn;
} Drawing;

static uint64_t end_function(const json_t *row, const char *end)
{
    return field_count(row, g_str_equal(end, "from") ? "from_function_id" : "to_function_id");
}

static char *end_label(const Drawing *drawing, const json_t *row, const char *end)
{
    GString *label = g_string_new(NULL);
    g_autofree char *place = end_text(row, end);
    dot_append_line(label, place, LABEL_WIDTH);
    bool has_file = field_text(row, g_str_equal(end, "from") ? "from_file" : "to_file", NULL);
    if (has_file && end_function(row, end) != drawing->subject->function)
        dot_append_line(label, function_table_at(drawing->subject->functions, end_function(row, end))->name,
                        LABEL_WIDTH * 2 / 3);
    return g_string_free(label, FALSE);
}

static bool end_is_drawn(const Drawing *drawing, const json_t *row, const char *end)
{
    g_autofree char *label = end_label(drawing, row, end);
    return g_hash_table_contains(drawing->nodes, label);
}

/* Draws the node if it is new. */
static guint put_end(const Drawing *drawing, const json_t *row, const char *end, bool is_faint)
{
    g_autofree char *label = end_label(drawing, row, end);
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(drawing->nodes, label));
    if (number)
        return number;
    number = g_hash_table_size(drawing->nodes) + 1;
    g_string_append_printf(drawing->out, "    d%u [label=\"%s\", style=\"filled,rounded\"%s];\n", number, label,
                           is_faint ? ", color=gray65, fontcolor=gray35" : ", fillcolor=\"#fff3d6\"");
    g_hash_table_insert(drawing->nodes, g_steal_pointer(&label), GUINT_TO_POINTER(number));
    return number;
}

static void put_arrow_opening(const Drawing *drawing, const json_t *row, const char *kind)
{
    guint from = put_end(drawing, row, "from", !kind);
    guint to = put_end(drawing, row, "to", !kind);
    g_string_append_printf(drawing->out, "    d%u -> d%u [label=\" %s%s", from, to, kind ?: "", kind ? " " : "");
    dot_append_line(drawing->out, field_text(row, "variable", ""), LABEL_WIDTH * 2 / 3);
    if (field_count(row, "variables") > 1)
        g_string_append_printf(drawing->out, " and %s more\\n", text_count(field_count(row, "variables") - 1).text);
}

static void put_dependence(Drawing *drawing, const json_t *row)
{
    const char *kind = field_text(row, "kind", "");
    const char *colour = field_count(row, "blocking") ? "#c22b22" : "#2068b0";
    put_arrow_opening(drawing, row, kind);
    g_string_append_printf(drawing->out, " loop %" G_GUINT64_FORMAT, field_count(row, "loop"));
    if (field_count(row, "distance") > 0)
        g_string_append_printf(drawing->out, ", distance %s%s", field_count(row, "exact") ? "" : "~",
                               text_count(field_count(row, "distance")).text);
    g_string_append_printf(drawing->out, "\", color=\"%s\", fontcolor=\"%s\", penwidth=%d, style=%s];\n", colour,
                           colour, field_count(row, "blocking") ? 2 : 1,
                           g_str_equal(kind, "RAW")   ? "solid"
                           : g_str_equal(kind, "WAR") ? "dashed"
                                                      : "dotted");
    drawing->dependences_drawn++;
}

static void put_flow(Drawing *drawing, const json_t *row)
{
    if (g_hash_table_size(drawing->nodes) >= MOST_NODES &&
        !(end_is_drawn(drawing, row, "from") && end_is_drawn(drawing, row, "to")))
        return;
    put_arrow_opening(drawing, row, NULL);
    g_string_append(drawing->out, "\", color=gray70, fontcolor=gray45];\n");
    drawing->flows_drawn++;
}

static void put_omitted(GString *out, const json_t *rows, uint64_t drawn, const char *what)
{
    uint64_t arrows = field_count(json_array_get(rows, 0), "arrows");
    if (arrows > drawn)
        g_string_append_printf(out, "Left out: the lighter %s of %s arrows of %s\\n", text_count(arrows - drawn).text,
                               text_count(arrows).text, what);
}

void dependence_graph_write(const Subject *subject, GString *out)
{
    g_autoptr(json_t) dependences = document_select(subject->profile, DEPENDENCES, subject->loop_ids, MOST_DEPENDENCES);
    g_autoptr(json_t) flows = document_select(subject->profile, FLOWS, subject->function, subject->loop_ids,
                                              subject->function, !subject->loop, MOST_FLOWS);
    g_autoptr(GHashTable) nodes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Drawing drawing = {subject, out, .nodes = nodes};
    g_string_append(out, "  subgraph cluster_dependences {\n");
    EACH_ROW (row, dependences)
        put_dependence(&drawing, row);
    EACH_ROW (row, flows)
        put_flow(&drawing, row);
    if (g_hash_table_size(nodes) == 0)
        g_string_append(out, "    none [label=\"None was seen\", shape=plaintext];\n");
    g_string_append(out, "    color=gray80; fontsize=12; label=\"Dependences, from the earlier access to the later\\n"
                         "Red blocks its loop, blue is a reduction's, and no loop carries grey\\n");
    put_omitted(out, dependences, drawing.dependences_drawn, "carried dependences");
    put_omitted(out, flows, drawing.flows_drawn, "other flows");
    g_string_append(out, "\";\n  }\n");
}
