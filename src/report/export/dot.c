/* The call graph, for Graphviz: the heaviest functions, and one more node that holds the rest of the total. */
#include "base/scoped.h"
#include "report/call_edges.h"
#include "report/export/dot_text.h"
#include "report/export/formats.h"

enum {
    MOST_NODES = 60,
    NAME_WIDTH = 40,
    THICKEST_POINTS = 6,
};

#define SMALLEST_EDGE_SHARE 0.001

typedef struct {
    FunctionId function;
    uint64_t self, total;
} Node;

typedef struct {
    const Export *export;
    GString *out;
    uint64_t whole;
} Drawing;

static GArray *nodes_weigh(const Export *export)
{
    GArray *nodes = g_array_new(FALSE, FALSE, sizeof(Node));
    g_autofree FunctionWeights *weights = stacks_by_function(export->stacks, export->functions->rows->len);
    for (FunctionId id = 0; id <= function_table_last(export->functions); id++) {
        uint64_t total = export->stacks->counts ? function_table_at(export->functions, id)->total : weights[id].total;
        Node node = {id, weights[id].self, total};
        g_array_append_val(nodes, node);
    }
    return nodes;
}

/* A long chain of mere callers must not crowd out the functions that do the work. */
static double node_claim(const Node *node)
{
    return (double)node->total + 10 * (double)node->self;
}

static int compare_claims(const void *left, const void *right)
{
    const Node *a = left;
    const Node *b = right;
    return COMPARE(node_claim(b), node_claim(a)) ?: COMPARE(a->function, b->function);
}

static double share_of(const Drawing *drawing, uint64_t weight)
{
    return (double)weight / (double)MAX(drawing->whole, 1);
}

static void put_header(const Drawing *drawing)
{
    const Export *export = drawing->export;
    static const char *const times[] = {"running", "waiting", "running or waiting"};
    g_string_append(drawing->out, "digraph calls {\n  graph [fontname=Helvetica, labelloc=t, label=\"");
    dot_append_line(drawing->out, export_run_text(export, "command"), 2 * NAME_WIDTH);
    if (export->stacks->counts)
        g_string_append_printf(drawing->out, "%s %s", text_count(drawing->whole).text, export_count_unit(export));
    else
        g_string_append_printf(drawing->out, "%s %s, as estimated from samples",
                               text_duration((double)drawing->whole).text, times[export->time]);
    g_string_append(drawing->out,
                    "\"];\n  node [shape=box, style=\"filled,rounded\", fontname=Helvetica, fontsize=11];\n"
                    "  edge [fontname=Helvetica, fontsize=10, color=gray40];\n");
}

static void put_node(const Drawing *drawing, const Node *node)
{
    const FunctionFacts *function = function_table_at(drawing->export->functions, node->function);
    g_string_append_printf(drawing->out, "  f%u [label=\"", node->function);
    dot_append_line(drawing->out, function->name, NAME_WIDTH);
    if (*function->module)
        dot_append_line(drawing->out, function->module, NAME_WIDTH);
    g_string_append_printf(drawing->out,
                           "%s self, %s%s total\", fillcolor=\"0.05 %.2f 1\", self=%" G_GUINT64_FORMAT
                           ", total=%" G_GUINT64_FORMAT "];\n",
                           text_percent(share_of(drawing, node->self)).text, function->total_is_estimate ? "~" : "",
                           text_percent(share_of(drawing, node->total)).text,
                           0.03 + 0.7 * sqrt(share_of(drawing, node->self)), node->self, node->total);
}

/* The work of a folded call lies elsewhere. */
static void put_edge(const Drawing *drawing, const CallEdge *edge)
{
    double share = share_of(drawing, edge->total.work);
    bool is_counted = drawing->export->stacks->counts;
    if (share < SMALLEST_EDGE_SHARE && (share > 0 || !is_counted))
        return;
    g_string_append_printf(drawing->out, "  f%u -> f%u [label=\" %s", edge->site.function, edge->callee,
                           share > 0 ? text_percent(share).text : "folded");
    if (is_counted)
        g_string_append_printf(drawing->out, "\\n %s×", text_count(edge->hits).text);
    g_string_append_printf(drawing->out, "\", penwidth=%.1f%s];\n", 0.5 + THICKEST_POINTS * share,
                           share > 0 ? "" : ", style=dashed, constraint=false");
}

GBytes *dot_write(Export *export)
{
    g_autoptr(GArray) nodes = nodes_weigh(export);
    Drawing drawing = {export, .out = g_string_new(NULL)};
    EACH_ITEM (Node, node, nodes)
        drawing.whole += node->self;
    put_header(&drawing);

    g_autofree bool *is_drawn = g_new0(bool, nodes->len);
    uint64_t drawn = 0;
    uint64_t others = 0;
    uint64_t rest = 0;
    g_array_sort(nodes, compare_claims);
    EACH_ITEM (Node, node, nodes) {
        if (drawn < MOST_NODES && share_of(&drawing, node->total) >= SMALLEST_SHARE_SHOWN) {
            put_node(&drawing, node);
            is_drawn[node->function] = true;
            drawn++;
        } else if (node->self > 0) {
            rest += node->self;
            others++;
        }
    }
    if (others > 0)
        g_string_append_printf(drawing.out,
                               "  rest [label=\"%s more\\n%s self\", style=dashed, self=%" G_GUINT64_FORMAT "];\n",
                               text_count(others).text, text_percent(share_of(&drawing, rest)).text, rest);

    g_autoptr(GArray) edges = call_edges_find(export->stacks, false);
    EACH_ITEM (CallEdge, edge, edges)
        if (is_drawn[edge->site.function] && is_drawn[edge->callee])
            put_edge(&drawing, edge);
    return g_string_free_to_bytes(g_string_append(drawing.out, "}\n"));
}
