/* Source lines as nodes, in a column and in their order. Arrows are the dependences that the subject's loops carry and,
 * fainter, other flows of data. */
#include "base/scoped.h"
#include "report/export/dot_text.h"
#include "report/flow/phrases.h"
#include "report/flow/subject.h"

#include <string.h>

enum {
    MOST_DEPENDENCES = 16,
    MOST_FLOWS = 16,
    MOST_LINES = 20, /* past these, a flow adds none */
    WRAP_WIDTH = 20,
};

#define ENDS "from_function_id, from_file, from_line, to_function_id, to_file, to_line"

/* An arrow for each kind and pair of lines, which tells of its commonest row: beside a lone max(), SQLite takes the
 * other columns from that row. A loop gets arrows in proportion to its share. */
#define DEPENDENCES                                                                                                    \
    "SELECT d.*, count(*) OVER () AS arrows FROM (SELECT *, max(count), count(*) AS rows FROM dependences"             \
    " WHERE loop IN (%s) GROUP BY kind, blocking, " ENDS ") d JOIN loops l ON l.id = loop ORDER BY l.share /"          \
    " row_number() OVER (PARTITION BY loop ORDER BY blocking DESC, kind, count DESC) DESC LIMIT %d"

/* Flows name no loop, so those of one are told by the lines of its blocks. */
#define FLOWS                                                                                                          \
    "WITH spans AS MATERIALIZED (SELECT DISTINCT file, line, max(line, coalesce(last_line, 0)) AS last_line"           \
    " FROM blocks WHERE function_id = %u AND loop IN (%s))"                                                            \
    " SELECT *, max(count), count(*) AS rows, count(*) OVER () AS arrows FROM flows f"                                 \
    " WHERE %u IN (from_function_id, to_function_id) AND (%d OR EXISTS (SELECT 1 FROM spans"                           \
    " WHERE (file = from_file AND from_line BETWEEN line AND last_line)"                                               \
    " OR (file = to_file AND to_line BETWEEN line AND last_line))) GROUP BY " ENDS " ORDER BY count DESC LIMIT %d"

typedef struct {
    char *label;
    const char *file;
    uint64_t line;
    bool is_faint;
} Line;

typedef struct {
    const Subject *subject;
    GString *out;
    GArray *lines; /* Line */
} Drawing;

static void line_clear(gpointer line)
{
    g_free(((Line *)line)->label);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Line, line_clear)

/* At the start of an arrow, or at its end. Another function than the subject's is named. */
static Line line_of(const Drawing *drawing, const json_t *row, bool is_start)
{
    GString *label = g_string_new(NULL);
    g_autofree char *place = end_text(row, is_start ? "from" : "to");
    const char *file = field_text(row, is_start ? "from_file" : "to_file", "");
    uint64_t function = field_count(row, is_start ? "from_function_id" : "to_function_id");
    dot_append_line(label, place, LABEL_WIDTH);
    if (*file && function != drawing->subject->function)
        dot_append_line(label, function_table_at(drawing->subject->functions, function)->name, LABEL_WIDTH * 2 / 3);
    return (Line){g_string_free(label, FALSE), file, field_count(row, is_start ? "from_line" : "to_line"),
                  !json_object_get(row, "kind")};
}

/* The number of lines, if it is not among them. */
static guint line_index(const Drawing *drawing, const json_t *row, bool is_start)
{
    g_auto(Line) line = line_of(drawing, row, is_start);
    guint index = 0;
    while (index < drawing->lines->len && !g_str_equal(g_array_index(drawing->lines, Line, index).label, line.label))
        index++;
    return index;
}

static void note_lines(const Drawing *drawing, const json_t *rows, guint most)
{
    EACH_ROW (row, rows) {
        if (drawing->lines->len >= most)
            return;
        for (int is_start = 0; is_start <= 1; is_start++) {
            if (line_index(drawing, row, is_start) < drawing->lines->len)
                continue;
            Line line = line_of(drawing, row, is_start);
            g_array_append_val(drawing->lines, line);
        }
    }
}

static int compare_lines(const void *left, const void *right)
{
    const Line *a = left;
    const Line *b = right;
    return strcmp(a->file, b->file) ?: COMPARE(a->line, b->line) ?: strcmp(a->label, b->label);
}

/* Unseen edges hold the column together. */
static void put_lines(const Drawing *drawing)
{
    g_array_sort(drawing->lines, compare_lines);
    for (guint i = 0; i < drawing->lines->len; i++) {
        const Line *line = &g_array_index(drawing->lines, Line, i);
        g_string_append_printf(drawing->out, "    d%u [label=\"%s\", group=lines, style=\"filled,rounded\", %s];\n", i,
                               line->label,
                               line->is_faint ? "color=gray65, fontcolor=gray35" : "fillcolor=\"#fff3d6\"");
        if (i > 0)
            g_string_append_printf(drawing->out, "    d%u -> d%u [style=invis, weight=100];\n", i - 1, i);
    }
    if (drawing->lines->len == 0)
        g_string_append(drawing->out, "    none [label=\"None was seen\", shape=plaintext];\n");
}

/* The name of a block of memory is a phrase, and would make the graph wide. */
static void put_wrapped(GString *out, const char *foreign)
{
    g_autofree char *name = name_fit(foreign, NAME_WIDTH_IN_LINE);
    char *start = name;
    for (char *space = strchr(name, ' '); space; space = strchr(space + 1, ' ')) {
        if (space + 1 + strcspn(space + 1, " ") - start > WRAP_WIDTH) {
            *space = '\0';
            dot_append_line(out, start, NAME_WIDTH_IN_LINE);
            start = space + 1;
        }
    }
    dot_append_line(out, start, NAME_WIDTH_IN_LINE);
}

/* Every edge is written downwards, so that none upsets the column. A line's own arrows are on both of its sides. */
static bool put_arrow_opening(const Drawing *drawing, const json_t *row)
{
    guint from = line_index(drawing, row, true);
    guint to = line_index(drawing, row, false);
    if (MAX(from, to) == drawing->lines->len)
        return false;
    const char *port = from == to && g_str_equal(field_text(row, "kind", ""), "WAR") ? ":w" : "";
    g_string_append_printf(drawing->out, "    d%u%s -> d%u%s [%slabel=\"", MIN(from, to), port, MAX(from, to), port,
                           from > to ? "dir=back, " : "");
    return true;
}

static void put_dependence(const Drawing *drawing, const json_t *row)
{
    GString *out = drawing->out;
    const char *kind = field_text(row, "kind", "");
    const char *colour = field_count(row, "blocking") ? "#c22b22" : "#2068b0";
    put_arrow_opening(drawing, row);
    g_string_append_printf(out, "%s in loop %" G_GUINT64_FORMAT "\\n", kind, field_count(row, "loop"));
    put_wrapped(out, field_text(row, "variable", "?"));
    if (field_count(row, "distance") > 0)
        g_string_append_printf(out, "distance %s%s\\n", field_count(row, "exact") ? "" : "~",
                               text_count(field_count(row, "distance")).text);
    if (field_count(row, "rows") > 1)
        g_string_append_printf(out, "and %s more\\n", text_count(field_count(row, "rows") - 1).text);
    g_string_append_printf(out, "\", color=\"%s\", fontcolor=\"%s\", penwidth=%d, style=%s];\n", colour, colour,
                           field_count(row, "blocking") ? 2 : 1,
                           g_str_equal(kind, "RAW")   ? "solid"
                           : g_str_equal(kind, "WAR") ? "dashed"
                                                      : "dotted");
}

/* Returns how many had both their lines. */
static uint64_t put_flows(const Drawing *drawing, const json_t *rows)
{
    uint64_t drawn = 0;
    EACH_ROW (row, rows) {
        if (!put_arrow_opening(drawing, row))
            continue;
        put_wrapped(drawing->out, field_text(row, "variable", ""));
        g_string_append(drawing->out, "\", color=gray70, fontcolor=gray45];\n");
        drawn++;
    }
    return drawn;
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
    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(Line));
    g_array_set_clear_func(lines, line_clear);
    Drawing drawing = {subject, out, lines};
    note_lines(&drawing, dependences, G_MAXUINT);
    note_lines(&drawing, flows, MOST_LINES);
    g_string_append(out, "  subgraph cluster_dependences {\n");
    put_lines(&drawing);
    EACH_ROW (row, dependences)
        put_dependence(&drawing, row);
    uint64_t flows_drawn = put_flows(&drawing, flows);
    g_string_append(out, "    color=gray80; fontsize=12; label=\"Dependences, from the earlier access to the later\\n"
                         "Red blocks its loop, blue is a reduction's, and no loop carries grey\\n");
    put_omitted(out, dependences, json_array_size(dependences), "carried dependences");
    put_omitted(out, flows, flows_drawn, "other flows");
    g_string_append(out, "\";\n  }\n");
}
