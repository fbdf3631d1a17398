#include "base/scoped.h"
#include "report/export/dot_text.h"
#include "report/flow/control_graph.h"
#include "report/flow/phrases.h"

#include <math.h>

enum {
    CALLEES_NAMED = 4,
    THICKEST_POINTS = 4,
};

typedef struct {
    const Subject *subject;
    const ControlGraph *graph;
    GString *out;
} Drawing;

static double share_of(uint64_t part, uint64_t whole)
{
    return (double)part / (double)MAX(whole, 1);
}

static int compare_most_called_first(const void *left, const void *right)
{
    return COMPARE(((const Callee *)right)->count, ((const Callee *)left)->count);
}

static void put_callees(const Drawing *drawing, GArray *callees)
{
    g_array_sort(callees, compare_most_called_first);
    for (guint i = 0; i < MIN(callees->len, CALLEES_NAMED); i++) {
        const Callee *callee = &g_array_index(callees, Callee, i);
        g_string_append_printf(drawing->out, "%s× %s ", text_count(callee->count).text,
                               callee->is_indirect ? "indirect call" : "call");
        dot_append_line(drawing->out, function_table_at(drawing->subject->functions, callee->function)->name,
                        LABEL_WIDTH * 2 / 3);
    }
    if (callees->len > CALLEES_NAMED)
        g_string_append_printf(drawing->out, "and %s more callees\\n", text_count(callees->len - CALLEES_NAMED).text);
}

static void put_place(const Drawing *drawing, const FlowNode *node)
{
    g_autoptr(GString) place = g_string_new(NULL);
    g_autofree char *source = *node->file ? source_fit(node->file, (uint64_t)node->line) : NULL;
    g_string_append(place, source ?: "");
    if (source && node->last_line > node->line)
        g_string_append_printf(place, "–%d", node->last_line);
    g_string_append_printf(place, "%s%c0x%llx", source ? "  " : "", node->offset < 0 ? '-' : '+', llabs(node->offset));
    dot_append_line(drawing->out, place->str, 2 * LABEL_WIDTH);
}

static void put_code(const Drawing *drawing, const FlowNode *node)
{
    double share = share_of(node->work, drawing->graph->work);
    g_string_append_printf(drawing->out, "    b%u [label=\"", node->number);
    put_place(drawing, node);
    g_string_append_printf(drawing->out, "%s× %s instr., %s\\n", text_count(node->count).text,
                           text_count(node->instructions).text, text_percent(share).text);
    put_callees(drawing, node->callees);
    g_string_append_printf(drawing->out, "\", fillcolor=\"0.07 %.2f 1\", self=%" G_GUINT64_FORMAT "];\n",
                           0.7 * sqrt(share), node->work);
}

static void put_cold(const Drawing *drawing, const FlowNode *node)
{
    g_string_append_printf(drawing->out, "    b%u [label=\"", node->number);
    append_counted(drawing->out, node->blocks, "colder block", "colder blocks");
    g_string_append_printf(drawing->out,
                           "\\n%s\", style=\"dashed,filled\", fillcolor=gray95, self=%" G_GUINT64_FORMAT "];\n",
                           text_percent(share_of(node->work, drawing->graph->work)).text, node->work);
}

static void put_node(const Drawing *drawing, const FlowNode *node)
{
    if (node->kind == NODE_CODE)
        put_code(drawing, node);
    else if (node->kind == NODE_COLD)
        put_cold(drawing, node);
    else if (node->edges_in + node->edges_out > 0)
        g_string_append_printf(drawing->out, "    b%u [label=%s, shape=oval];\n", node->number,
                               node->kind == NODE_ENTRY ? "entry" : "exit");
}

static const char *verdict_hue(const char *verdict)
{
    return g_str_equal(verdict, "parallel")    ? "#2e8540"
           : g_str_equal(verdict, "reduction") ? "#2068b0"
           : g_str_equal(verdict, "serial")    ? "#c22b22"
                                               : "#707070";
}

static void put_loop_opening(const Drawing *drawing, const json_t *loop)
{
    GString *out = drawing->out;
    const char *verdict = field_text(loop, "verdict", "unknown");
    g_autofree char *source = field_source(loop);
    uint64_t id = field_count(loop, "id");
    g_string_append_printf(
        out, "    subgraph cluster_loop_%" G_GUINT64_FORMAT " {\n    label=\"loop %" G_GUINT64_FORMAT ": %s%s", id, id,
        verdict, source ? ", " : "");
    dot_append_line(out, source ?: "", LABEL_WIDTH);
    append_trips(out, loop);
    g_string_append_printf(
        out, "\"; labeljust=l; fontsize=11; style=rounded; penwidth=1.5; color=\"%s\"; fontcolor=\"%s\";\n",
        verdict_hue(verdict), verdict_hue(verdict));
}

static void put_nodes_of(const Drawing *drawing, const Region *region)
{
    EACH_POINTER (FlowNode, node, drawing->graph->nodes)
        if (node->region == region && !node->merged_into)
            put_node(drawing, node);
}

/* The first loop to draw directly inside a region, after `*index` in the list of all; or NULL. */
static const Region *next_inside(const ControlGraph *graph, const Region *parent, guint *index)
{
    while (++*index < graph->regions->len) {
        const Region *region = graph->regions->pdata[*index];
        if (region->is_drawn && region->parent == parent)
            return region;
    }
    return NULL;
}

/* Depth first, so that the clusters nest as the loops do. */
static void put_regions(const Drawing *drawing)
{
    const Region *open = drawing->graph->regions->pdata[0];
    put_nodes_of(drawing, open);
    for (guint index = 0; open;) {
        const Region *inner = next_inside(drawing->graph, open, &index);
        if (inner) {
            put_loop_opening(drawing, inner->loop);
            put_nodes_of(drawing, inner);
        } else if (open->parent) {
            g_string_append(drawing->out, "    }\n");
            g_ptr_array_find(drawing->graph->regions, open, &index);
        }
        open = inner ?: open->parent;
    }
}

static void put_edges(const Drawing *drawing)
{
    const GArray *edges = drawing->graph->edges;
    EACH_ITEM (FlowEdge, edge, edges) {
        double weight = share_of(edge->count, g_array_index(edges, FlowEdge, 0).count);
        bool is_cold = edge->from->kind == NODE_COLD || edge->to->kind == NODE_COLD;
        g_string_append_printf(drawing->out, "    b%u -> b%u [label=\" %s\", penwidth=%.1f%s];\n", edge->from->number,
                               edge->to->number, text_count(edge->count).text, 0.7 + THICKEST_POINTS * weight,
                               edge->is_indirect ? ", style=dashed, color=\"#7a3fc0\", fontcolor=\"#7a3fc0\""
                               : is_cold         ? ", color=gray65, fontcolor=gray45"
                                                 : "");
    }
}

static void put_legend(const ControlGraph *graph, GString *out)
{
    g_string_append(out, "Control flow: ");
    append_counted(out, graph->blocks, "block", "blocks");
    g_string_append(out, ", whose shares are of the ");
    append_instructions(out, graph->work, false);
    g_string_append(out, " that they ran\\nA dashed arrow is an indirect jump\\n");
    if (graph->cold_blocks > 0)
        g_string_append_printf(out, "Folded: %s of the blocks, with %s of those instructions\\n",
                               text_count(graph->cold_blocks).text,
                               text_percent(share_of(graph->cold_work, graph->work)).text);
    if (graph->omitted_edges > 0)
        g_string_append_printf(out, "Left out: %s lighter arrows, with %s of the count of all\\n",
                               text_count(graph->omitted_edges).text,
                               text_percent(share_of(graph->omitted_jumps, graph->jumps)).text);
}

void control_graph_write(const Subject *subject, GString *out)
{
    g_auto(ControlGraph) graph = control_graph_read(subject);
    control_graph_fold(&graph);
    Drawing drawing = {subject, &graph, out};
    g_string_append(out, "  subgraph cluster_control {\n    color=gray80; fontsize=12; label=\"");
    put_legend(&graph, out);
    g_string_append(out, "\";\n");
    put_regions(&drawing);
    put_edges(&drawing);
    g_string_append(out, "  }\n");
}
