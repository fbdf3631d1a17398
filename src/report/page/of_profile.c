#include "base/scoped.h"
#include "report/flow/views.h"
#include "report/metrics/metrics.h"
#include "report/page/page.h"
#include "report/page/parts.h"
#include "report/sections.h"
#include "report/timeline.h"
#include "report/words.h"

enum {
    ROWS_LISTED = 15,
    MOST_EDGES = 200 * 1000,
    MOST_LOOPS = 1000,
    FLOW_ROWS_LISTED = 30,
};

static void add_words(json_t *document, const char *key, void (*write)(const json_t *document, GString *out))
{
    g_autoptr(GString) text = g_string_new(NULL);
    write(document, text);
    json_object_set_new(document, key, document_string(g_strstrip(text->str)));
}

static json_t *function_rows(const FunctionTable *functions)
{
    json_t *rows = json_array();
    EACH_ITEM (FunctionFacts, function, functions->rows)
        json_array_append_new(
            rows, json_pack("{sosososisbsososbsosb}", "name", printable_string(function->name), "module",
                            printable_string(function->module), "file", printable_string(function->file), "line",
                            function->line, "system", function->is_system, "self", document_count(function->self),
                            "total", document_count(function->total), "total_is_estimate", function->total_is_estimate,
                            "calls", document_count(function->calls), "exact", function->calls_are_exact));
    return rows;
}

static int compare_heaviest_first(const void *left, const void *right)
{
    const CallEdge *a = left;
    const CallEdge *b = right;
    return COMPARE(weight_sum(b->total), weight_sum(a->total)) ?: COMPARE(b->hits, a->hits);
}

/* A profile of flow has no stacks, and so knows the calls along an edge but not their work. */
static GArray *call_edges_of_flow(Profile *profile)
{
    GArray *edges = g_array_new(FALSE, FALSE, sizeof(CallEdge));
    g_autoptr(Query) query = profile_query(
        profile, "SELECT function_id, to_function_id, sum(count) FROM edges WHERE kind GLOB '*call' GROUP BY 1, 2");
    while (profile_next_row(profile, query)) {
        CallEdge edge = {.site.function = (FunctionId)column_count(query, 0),
                         .callee = (FunctionId)column_count(query, 1),
                         .hits = column_count(query, 2)};
        g_array_append_val(edges, edge);
    }
    return edges;
}

static void add_edges(const PageData *page, Profile *profile, const Stacks *stacks)
{
    g_autoptr(GArray) edges = profile_is_flow(profile) ? call_edges_of_flow(profile) : call_edges_find(stacks, false);
    g_array_sort(edges, compare_heaviest_first);
    Columns columns = {.names = {"caller", "callee", "hits", "work", "wait"}};
    EACH_ITEM (CallEdge, edge, edges)
        if (columns.rows < MOST_EDGES)
            columns_add_row(&columns, (uint64_t[]){edge->site.function, edge->callee, edge->hits, edge->total.work,
                                                   edge->total.wait_ns});
    json_object_set_new(page_data_take_columns(page, "edges", &columns), "omitted",
                        document_count(edges->len - columns.rows));
}

static json_t *both_metrics(Profile *profile, const FunctionTable *functions, const Stacks *stacks)
{
    g_autoptr(Ground) ground = ground_read(profile, functions, stacks);
    json_t *metrics = json_pack("{s{}s{}}", "all", "own");
    metrics_build(ground, &(MetricsRequest){.limit = ROWS_LISTED}, json_object_get(metrics, "all"));
    metrics_build(ground, &(MetricsRequest){.is_own = true, .limit = ROWS_LISTED}, json_object_get(metrics, "own"));
    return metrics;
}

static Folding add_stacks(const PageData *page, Profile *profile, const FunctionTable *functions, Stacks *stacks)
{
    double past_limit_share = stacks_past_limit_share(stacks, functions);
    StackId last_context = stacks_last(stacks);
    g_autofree StackId *nodes = stacks_merge(stacks, true);
    Folding folding = stacks_fold(stacks, NULL, PAGE_MOST_NODES, nodes, last_context + 1);
    folding.past_limit_share = past_limit_share;
    g_autoptr(json_t) labels = thread_labels_read(profile);
    page_add_tree(page, stacks, labels, folding);
    page_add_timeline(page, profile, nodes, last_context);
    page_add_phases(page, profile, nodes, last_context);
    return folding;
}

static void add_tables(json_t *document, Profile *profile)
{
    static const char *const tables[][2] = {
        {"timed",
         "SELECT function_id, calls_timed, mean_ns, p50_ns, p99_ns, max_ns FROM functions WHERE calls_timed > 0"},
        {"latencies", "SELECT function_id, from_ns, to_ns, calls FROM latencies ORDER BY from_ns"},
        {"costs", "SELECT time_ns, cost FROM costs ORDER BY time_ns"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        json_object_set_new(document, tables[i][0], document_select(profile, "%s", tables[i][1]));
    findings_build(profile, 0, document);
    if (document_mode_is(document, "diagnose"))
        findings_add_words(document);
    waits_build(profile, ROWS_LISTED, document);
    history_build(profile, 0, document);
}

static json_t *flow_views(Profile *profile)
{
    json_t *flow = json_object();
    advice_build(profile, FLOW_ROWS_LISTED, flow);
    nest_build_down_to(profile, MOST_LOOPS, 0, flow);
    dependences_build(profile, FLOW_ROWS_LISTED, flow);
    tasks_build(profile, FLOW_ROWS_LISTED, flow);
    return flow;
}

static const char *unit_of(const json_t *document)
{
    return document_has_instructions(document) ? instructions_word(document_is_bytecode(document)) : "ns";
}

GBytes *page_of_profile(Profile *profile, bool with_source_text, Folding *folding, GError **error)
{
    g_autoptr(json_t) overview = json_object();
    overview_build(profile, overview);
    g_auto(FunctionTable) functions = function_table_read(profile);
    g_auto(Stacks) stacks = stacks_read(profile);
    if (!profile_check(profile, error))
        return NULL;
    g_auto(PageData) page =
        page_data_new(field_text(document_run(overview), "program", "A profile"), unit_of(overview));
    json_t *document = page.document;
    json_object_update(document, overview);
    add_words(document, "header", overview_write_header);
    add_words(document, "losses", overview_write_losses);
    add_words(document, "cost", overview_write_cost);
    add_tables(document, profile);
    json_object_set_new(document, "functions", function_rows(&functions));
    add_edges(&page, profile, &stacks);
    json_object_set_new(document, "sources", page_sources(profile, with_source_text));
    if (stacks.counts)
        json_object_set_new(document, "metrics", both_metrics(profile, &functions, &stacks));
    if (profile_is_flow(profile))
        json_object_set_new(document, "flow", flow_views(profile));
    *folding = add_stacks(&page, profile, &functions, &stacks);
    return profile_check(profile, error) ? page_assemble(&page) : NULL;
}
