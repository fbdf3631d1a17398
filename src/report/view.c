#include "report/view.h"

#include "profile/one_phase.h"
#include "report/flow/choice.h"
#include "report/flow/views.h"
#include "report/listing.h"
#include "report/needs.h"
#include "report/sections.h"

typedef struct {
    const char *name;
    Need need;
    int default_limit;
    void (*build)(Profile *profile, int limit, json_t *document);
    void (*write)(const json_t *document, GString *out);
} View;

/* Of two views with one name, the first that the profile can give is used, and an error tells of the last. */
static const View views[] = {
    {"summary", NEEDS_COUNTS, 15, counted_build, counted_write},
    {"summary", NEEDS_FLOW, 5, advice_build, advice_write},
    {"summary", NEEDS_NOTHING, 15, summary_build, summary_write},
    {"findings", NEEDS_SEARCH, 15, summary_build, summary_write},
    {"flat", NEEDS_COUNTS, 40, counted_build, counted_write},
    {"flat", NEEDS_FLOW, 40, counted_build, counted_write},
    {"flat", NEEDS_SAMPLES, 40, flat_build, flat_write},
    {"flat", NEEDS_NOTHING, 40, probed_build, probed_write},
    {"top-down", NEEDS_COUNTS, 20, top_down_build, top_down_write},
    {"top-down", NEEDS_SAMPLES, 20, top_down_build, top_down_write},
    {"bottom-up", NEEDS_COUNTS, 10, bottom_up_build, bottom_up_write},
    {"bottom-up", NEEDS_SAMPLES, 10, bottom_up_build, bottom_up_write},
    {"contexts", NEEDS_COUNTS, 20, contexts_build, contexts_write},
    {"lines", NEEDS_COUNTS, 40, lines_build, lines_write},
    {"lines", NEEDS_SAMPLES, 40, lines_build, lines_write},
    {"source", NEEDS_COUNTS, 3, source_build, source_write},
    {"disassembly", NEEDS_COUNTS, 3, disassembly_build, disassembly_write},
    {"phases", NEEDS_PHASES, 40, phases_build, phases_write},
    {"waits", NEEDS_THREADS, 40, waits_build, waits_write},
    {"threads", NEEDS_FLOW, 40, thread_flows_build, thread_flows_write},
    {"threads", NEEDS_THREADS, 40, threads_build, threads_write},
    {"search", NEEDS_SEARCH, 10, history_build, history_write},
    {"loops", NEEDS_FLOW, 40, nest_build, nest_write},
    {"dependences", NEEDS_FLOW, 10, dependences_build, dependences_write},
    {"tasks", NEEDS_FLOW, 40, tasks_build, tasks_write},
    {"thread-flows", NEEDS_FLOW, 40, thread_flows_build, thread_flows_write},
};

static const View *view_choose(const Profile *profile, const char *name, const json_t *document, GError **error)
{
    const View *lacking = NULL;
    for (const View *view = views; view < views + G_N_ELEMENTS(views); view++) {
        if (!g_str_equal(view->name, name))
            continue;
        if (need_is_met(view->need, document))
            return view;
        lacking = view;
    }
    if (!lacking)
        fail(error, SONDE_ERROR_USAGE,
             "no view is called '%s'; choose summary, findings, flat, top-down, bottom-up, contexts, lines, source,"
             " disassembly, phases, waits, threads, search, loops, dependences, tasks or thread-flows",
             name);
    else
        need_check(lacking->need, profile, document, name, "view", error);
    return NULL;
}

/* Some views are of chosen functions or loops. */
static bool view_choose_subjects(const View *view, Profile *profile, const ViewRequest *request, int limit,
                                 json_t *document, GError **error)
{
    char *const *patterns = request->functions;
    if (view->build == dependences_build)
        return loops_choose(profile, request->loop, patterns, limit, document, error);
    if (request->loop)
        return fail(error, SONDE_ERROR_USAGE, "--loop shows one loop's dependences; leave out the %s view", view->name);
    if (view->build == source_build || view->build == disassembly_build)
        return listing_choose(profile, patterns, view->build == source_build, limit, document, error);
    return !patterns || fail(error, SONDE_ERROR_USAGE, "-f chooses the functions to annotate; add %s",
                             profile_is_flow(profile) ? "--dependences" : "--source or --disassembly");
}

static char *view_render(const View *view, const json_t *document, bool json)
{
    if (json)
        return document_text(document);
    GString *out = g_string_new(NULL);
    overview_write_header(document, out);
    view->write(document, out);
    overview_write_losses(document, out);
    if (view->write == summary_write || g_str_equal(view->name, "summary"))
        overview_write_cost(document, out);
    return g_string_free(out, FALSE);
}

static char *report_whole(Profile *profile, const ViewRequest *request, GError **error)
{
    g_autoptr(json_t) document = json_object();
    json_object_set_new(document, "view", document_string(request->view));
    overview_build(profile, document);
    const View *view = profile_check(profile, error) ? view_choose(profile, request->view, document, error) : NULL;
    if (!view)
        return NULL;
    int limit = request->limit == LIMIT_DEFAULT ? view->default_limit : request->limit;
    json_object_set_new(document, "limit", json_integer(limit));
    if (!view_choose_subjects(view, profile, request, limit, document, error))
        return NULL;
    view->build(profile, limit, document);
    return profile_check(profile, error) ? view_render(view, document, request->json) : NULL;
}

char *report_view(Profile *profile, const ViewRequest *request, GError **error)
{
    if (!request->phase)
        return report_whole(profile, request, error);
    if (g_str_equal(request->view, "phases")) {
        fail(error, SONDE_ERROR_USAGE, "the phases view shows them all; leave out --phase, or choose another view");
        return NULL;
    }
    g_autoptr(Profile) part = profile_of_one_phase(profile, request->phase, error);
    return part ? report_whole(part, request, error) : NULL;
}
