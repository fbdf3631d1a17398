#include "../profile/followed.h"
#include "reports.h"

#include "report/export/export.h"
#include "report/flow/graphs.h"

static void assert_in_order(const char *text, const char *const *parts)
{
    for (const char *const *part = parts; *part; part++) {
        assert_holds(text, *part);
        text = strstr(text, *part) + strlen(*part);
    }
}
#define ASSERT_IN_ORDER(text, ...) assert_in_order(text, (const char *[]){__VA_ARGS__, NULL})

static void the_summary_ranks_loops_and_tasks_and_then_names_what_blocks(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_followed();
    g_autofree char *text = view_text(draft, "summary");
    ASSERT_IN_ORDER(text, "1. Loop 2 at relax.f90:5 in sweep, inlined in relax: parallel, 70%",
                    "!$omp parallel do private(t)\n", "10 entries × 700 iterations", "critical path ~1,000 of 700,000",
                    "1.50× on 2 cores, 2.50× on 8, 3.25× on 64", "2. Recursive calls at main.c:40", "#pragma omp task",
                    "3. Loop 3", "#pragma omp parallel for reduction(+:sum)\n", "Loop 1 at main.c:10 in main: serial",
                    "read after write of grid, from main.c:12 to relax.f90:6, at distance 1", "4,096 bytes",
                    "what one run showed");
    assert_lacks(text, "Loop 4");
    g_autoptr(json_t) document = view_json(draft, "summary");
    assert_string_equal(field_text(json_array_get(json_object_get(document, "advice"), 1), "kind", ""), "task");
}

static void the_nest_is_depth_first_and_keeps_the_parents_of_heavy_loops(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_followed();
    draft_add_loop(draft, &(LoopRow){4, spot_at(FLOW_RELAX, 50), .grain = grain_unranked(20000)});
    draft_add_loop(draft, &(LoopRow){1, spot_at(FLOW_RELAX, 60), .grain = grain_unranked(20)});
    g_autofree char *text = view_text(draft, "loops");
    ASSERT_IN_ORDER(text, "main.c:10 in main  [1 folded]", "· relax.f90:5 ", "  main.c:20", "  main.c:30",
                    "· relax.f90:50", "1 more loop");
    g_autofree char *all = draft_report(draft, (ViewRequest){"loops", .limit = LIMIT_NONE});
    ASSERT_IN_ORDER(all, "· relax.f90:5 ", "· relax.f90:60", "main.c:20");
}

static void a_loop_is_chosen_by_id_place_or_function(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_followed();
    g_autoptr(Profile) profile = draft_reopen(draft);
    static const char *const names[] = {"3", "main.c:20", "./src/main.c:20", "/home/src/main.c:20"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *text = report_view(profile, &(ViewRequest){"dependences", .loop = names[i]}, NULL);
        ASSERT_IN_ORDER(text, "Loop 3", "reduction: sum (+)", "499         1  RAW   no      register");
        assert_lacks(text, "Loop 1");
    }
    g_autofree char *text =
        report_view(profile, &(ViewRequest){"dependences", .functions = (char *[]){"sw*", NULL}}, NULL);
    ASSERT_IN_ORDER(text, "Loop 2", "private: t");
    assert_lacks(text, "Loop 3");
    GError *error = NULL;
    assert_null(report_view(profile, &(ViewRequest){"dependences", .loop = "ain.c:20"}, &error));
    assert_error(&error, "no loop that ran starts at ain.c:20; list them with");
    assert_null(report_view(profile, &(ViewRequest){"dependences", .loop = "main"}, &error));
    assert_error(&error, "id or its FILE:LINE");
}

static void views_and_formats_that_a_profile_cannot_give_name_the_command_that_can(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_followed();
    g_autoptr(Profile) flow = draft_reopen(draft);
    g_autoptr(Profile) sampled = profile_open(OLD_PROFILES "/format-3.sonde", NULL);
    GError *error = NULL;
    assert_null(report_view(flow, &(ViewRequest){.view = "top-down"}, &error));
    assert_error(&error, "run: sonde record");
    assert_null(export_profile(flow, EXPORT_PPROF, TIME_RUNNING, &(Folding){0}, &error));
    assert_error(&error, "needs stacks");
    assert_null(report_view(sampled, &(ViewRequest){.view = "loops"}, &error));
    assert_error(&error, "run: sonde flow");
    assert_null(flow_graphs_write(sampled, &(GraphRequest){.loop = "1"}, &error));
    assert_error(&error, "run: sonde flow");
    g_autofree char *flat = view_text(draft, "flat");
    assert_holds(flat, " 10%              100,000                   10  memcpy");
}

/* Graphviz lays the graphs out without a remark, and prints a line for each node and edge. */
static char *graphs_laid_out(const Draft *draft, GraphRequest request, char **source)
{
    g_autoptr(Profile) profile = draft_reopen(draft);
    g_autoptr(GBytes) bytes = flow_graphs_write(profile, &request, NULL);
    assert_non_null(bytes);
    *source = g_strndup(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    assert_true(g_file_set_contents("graphs.dot", *source, -1, NULL));
    char *plain = NULL;
    g_autofree char *remarks = NULL;
    assert_true(g_spawn_command_line_sync("dot -Tplain graphs.dot", &plain, &remarks, NULL, NULL));
    assert_string_equal(remarks, "");
    return plain;
}

static void graphs_show_blocks_loops_calls_and_dependences(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_followed();
    draft_add_data_flow(draft, &(DataFlowRow){spot_at(FLOW_MAIN, 9), spot_at(FLOW_MAIN, 21), "\"];\\N&lt;\n", 1});
    g_autofree char *source = NULL;
    g_autofree char *plain = graphs_laid_out(draft, (GraphRequest){.function = "main"}, &source);
    ASSERT_IN_ORDER(source, "cluster_loop_1", "serial", "10 iterations", "main.c:11–13", "10× call relax",
                    "10× indirect call memcpy", "}", "cluster_loop_3", "[label=\" 1\", penwidth=0.7, style=dashed");
    assert_holds(plain, "RAW in loop 1\\ngrid\\ndistance 1");
    assert_holds(plain, "\\\"];\\\\N&lt;\\\\x0a");

    g_autofree char *of_loop = NULL;
    g_free(graphs_laid_out(draft, (GraphRequest){.loop = "main.c:10"}, &of_loop));
    ASSERT_IN_ORDER(of_loop, "entry", "exit", "WAR in loop 1", "next");
    assert_lacks(of_loop, "main.c:21");

    g_autofree char *hottest = NULL;
    g_free(graphs_laid_out(draft, (GraphRequest){.graphs = GRAPH_CONTROL}, &hottest));
    assert_holds(hottest, "relax: 10 calls");
    assert_lacks(hottest, "cluster_dependences");
}

static void a_large_graph_is_folded_and_keeps_its_total(G_GNUC_UNUSED void **state)
{
    g_autoptr(Draft) draft = draft_followed();
    FunctionId function = draft_name(draft, "interpret");
    uint64_t total = 0;
    for (int32_t offset = 0; offset < 3000; offset++) {
        uint64_t count = 1 + 1000000 / (uint64_t)(offset + 1);
        draft_add_graph_block(draft, &(GraphBlockRow){{.function = function}, .offset = offset, 1, count});
        draft_add_graph_edge(draft, &(GraphEdgeRow){function, function, 0, offset, EDGE_INDIRECT, count});
        draft_add_graph_edge(draft, &(GraphEdgeRow){function, function, offset, 0, EDGE_DIRECT, count});
        total += count;
    }
    g_autofree char *source = NULL;
    g_autofree char *plain = graphs_laid_out(draft, (GraphRequest){"interpret", .graphs = GRAPH_CONTROL}, &source);
    g_auto(GStrv) nodes = g_strsplit(plain, "\nnode ", -1);
    assert_in_range(g_strv_length(nodes), 20, 50);
    assert_holds(source, "Folded: 2,9");
    for (const char *at = strstr(source, "self="); at; at = strstr(at + 1, "self="))
        total -= g_ascii_strtoull(at + strlen("self="), NULL, 10);
    assert_int_equal(total, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(the_summary_ranks_loops_and_tasks_and_then_names_what_blocks),
        FOLDER_TEST(the_nest_is_depth_first_and_keeps_the_parents_of_heavy_loops),
        FOLDER_TEST(a_loop_is_chosen_by_id_place_or_function),
        FOLDER_TEST(views_and_formats_that_a_profile_cannot_give_name_the_command_that_can),
        FOLDER_TEST(graphs_show_blocks_loops_calls_and_dependences),
        FOLDER_TEST(a_large_graph_is_folded_and_keeps_its_total),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
