#include "report/view.h"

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
    {"summary", NEEDS_NOTHING, 15, summary_build, summary_write},
    {"findings", NEEDS_SEARCH, 15, summary_build, summary_write},
    {"flat", NEEDS_COUNTS, 40, counted_build, counted_write},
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
    {"waits", NEEDS_SAMPLES, 40, waits_build, waits_write},
    {"threads", NEEDS_SAMPLES, 40, threads_build, threads_write},
    {"search", NEEDS_SEARCH, 10, history_build, history_write},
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
             " disassembly, waits, threads or search",
             name);
    else
        need_check(lacking->need, profile, document, name, "view", error);
    return NULL;
}

static bool view_choose_functions(const View *view, Profile *profile, char *const *patterns, int limit,
                                  json_t *document, GError **error)
{
    if (view->build == source_build || view->build == disassembly_build)
        return listing_choose(profile, patterns, view->build == source_build, limit, document, error);
    return !patterns ||
           fail(error, SONDE_ERROR_USAGE, "-f chooses the functions to annotate; add --source or --disassembly");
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

char *report_view(Profile *profile, const ViewRequest *request, GError **error)
{
    g_autoptr(json_t) document = json_object();
    json_object_set_new(document, "view", document_string(request->view));
    overview_build(profile, document);
    const View *view = profile_check(profile, error) ? view_choose(profile, request->view, document, error) : NULL;
    if (!view)
        return NULL;
    int limit = request->limit == LIMIT_DEFAULT ? view->default_limit : request->limit;
    json_object_set_new(document, "limit", json_integer(limit));
    if (!view_choose_functions(view, profile, request->functions, limit, document, error))
        return NULL;
    view->build(profile, limit, document);
    return profile_check(profile, error) ? view_render(view, document, request->json) : NULL;
}
