#include "report/flow/graphs.h"

#include "report/export/dot_text.h"
#include "report/flow/choice.h"
#include "report/flow/phrases.h"
#include "report/flow/subject.h"
#include "report/listing.h"
#include "report/needs.h"
#include "report/sections.h"

const char *const graph_choice_names[] = {"both", "control", "dependences", NULL};

static void subject_clear(Subject *subject)
{
    json_decref(subject->loops);
    g_free(subject->loop_ids);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Subject, subject_clear)

static bool subject_choose_loop(Subject *subject, const char *name, GError **error)
{
    g_autoptr(json_t) loops = loops_named(subject->profile, name, error);
    subject->function = (FunctionId)field_count(json_array_get(loops, 0), "function_id");
    subject->loop = (uint32_t)field_count(json_array_get(loops, 0), "id");
    return loops != NULL;
}

static bool subject_choose_function(Subject *subject, const char *pattern, GError **error)
{
    g_autoptr(Query) query =
        profile_query(subject->profile, "SELECT id FROM functions WHERE id IN (SELECT function_id FROM blocks)"
                                        " ORDER BY system, self_instructions DESC, id");
    while (profile_next_row(subject->profile, query)) {
        subject->function = (FunctionId)column_count(query, 0);
        const FunctionFacts *function = function_table_at(subject->functions, subject->function);
        if (!pattern || function_matches(pattern, function->module, function->name))
            return true;
    }
    const char *name = profile_name(subject->profile);
    if (!profile_check(subject->profile, error))
        return false;
    if (!pattern)
        return fail(error, SONDE_ERROR_USAGE,
                    "%s has no graph, since none of the program's own code ran; see: sonde report %s", name, name);
    return fail(
        error, SONDE_ERROR_USAGE,
        "no function with a graph matches '%s': it didn't run, was inlined, or is the system's; list them with: "
        "sonde report %s --flat --limit 0",
        pattern, name);
}

/* A parent's id is below its children's, so one pass finds all that lie in a loop. */
static void subject_find_loops(Subject *subject)
{
    g_autoptr(json_t) all =
        document_select(subject->profile, "SELECT * FROM loops WHERE function_id = %u ORDER BY id", subject->function);
    g_autoptr(GHashTable) inside = g_hash_table_new(NULL, NULL);
    GString *ids = g_string_new(NULL);
    subject->loops = json_array();
    EACH_ROW (loop, all) {
        uint64_t id = field_count(loop, "id");
        if (subject->loop && id != subject->loop &&
            !g_hash_table_contains(inside, GSIZE_TO_POINTER(field_count(loop, "parent"))))
            continue;
        g_hash_table_add(inside, GSIZE_TO_POINTER(id));
        json_array_append(subject->loops, loop);
        g_string_append_printf(ids, "%s%" G_GUINT64_FORMAT, ids->len ? "," : "", id);
    }
    subject->loop_ids = g_string_free(ids, FALSE);
}

static char *subject_title(const Subject *subject, const json_t *overview)
{
    GString *title = g_string_new(NULL);
    const FunctionFacts *function = function_table_at(subject->functions, subject->function);
    if (subject->loop) {
        append_loop_heading(title, json_array_get(subject->loops, 0));
        return g_strchomp(g_string_free(title, FALSE));
    }
    g_autofree char *name = name_fit(function->name, NAME_WIDTH_IN_LINE);
    g_string_append_printf(title, "%s: ", name);
    append_counted(title, function->calls, "call", "calls");
    g_string_append_printf(title, ", %s of all instructions in itself",
                           text_percent((double)function->self / MAX(document_instructions(overview), 1)).text);
    return g_string_free(title, FALSE);
}

static void write_header(const Subject *subject, const json_t *overview, GString *out)
{
    g_autofree char *title = subject_title(subject, overview);
    g_string_append(out, "digraph flow {\n  graph [fontname=Helvetica, fontsize=14, labelloc=t, newrank=true,"
                         " nodesep=0.3, ranksep=0.3, label=\"");
    dot_append_line(out, title, 4 * LABEL_WIDTH);
    g_string_append(out, "As seen in one run of ");
    dot_append_line(out, field_text(document_run(overview), "command", "the program"), 2 * LABEL_WIDTH);
    g_string_append(out, "\"];\n  node [shape=box, style=filled, fillcolor=white, fontname=Helvetica, fontsize=11,"
                         " height=0.3];\n  edge [fontname=Helvetica, fontsize=10, color=gray30, arrowsize=0.7];\n");
}

GBytes *flow_graphs_write(Profile *profile, const GraphRequest *request, GError **error)
{
    g_autoptr(json_t) overview = json_object();
    overview_build(profile, overview);
    g_auto(FunctionTable) functions = function_table_read(profile);
    g_auto(Subject) subject = {profile, .functions = &functions};
    if (!profile_check(profile, error) ||
        !need_check(NEEDS_FLOW, profile, overview,
                    request->loop       ? "--loop"
                    : request->function ? "--function"
                                        : "--graph",
                    "option", error) ||
        !(request->loop ? subject_choose_loop(&subject, request->loop, error)
                        : subject_choose_function(&subject, request->function, error)))
        return NULL;
    subject_find_loops(&subject);
    g_autoptr(GString) out = g_string_new(NULL);
    write_header(&subject, overview, out);
    if (request->graphs != GRAPH_DEPENDENCES)
        control_graph_write(&subject, out);
    if (request->graphs != GRAPH_CONTROL)
        dependence_graph_write(&subject, out);
    g_string_append(out, "}\n");
    return profile_check(profile, error) ? g_string_free_to_bytes(g_steal_pointer(&out)) : NULL;
}
