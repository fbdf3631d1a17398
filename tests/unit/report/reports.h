/* For tests of the views: a draft in, a report out. */
#pragma once

#include "../profile/fixture.h"
#include "report/document.h"
#include "report/view.h"

static inline Draft *draft_of_mode(const char *mode)
{
    Draft *draft = draft_new();
    draft_set_text(draft, "mode", mode);
    draft_set_text(draft, "program", "orders");
    return draft;
}

static inline FunctionId draft_name(Draft *draft, const char *name)
{
    return draft_add_function(draft, 0, name, 0);
}

static inline FunctionId draft_numbered(Draft *draft, const char *stem, int number)
{
    g_autofree char *name = g_strdup_printf("%s%d", stem, number);
    return draft_name(draft, name);
}

static inline char *draft_report(const Draft *draft, ViewRequest request)
{
    g_autoptr(Profile) profile = draft_reopen(draft);
    g_autoptr(GError) error = NULL;
    char *text = report_view(profile, &request, &error);
    assert_string_equal(error ? error->message : "", "");
    return text;
}

static inline char *view_text(const Draft *draft, const char *view)
{
    return draft_report(draft, (ViewRequest){view, LIMIT_DEFAULT, .json = false});
}

static inline json_t *view_json(const Draft *draft, const char *view)
{
    g_autofree char *text = draft_report(draft, (ViewRequest){view, LIMIT_DEFAULT, .json = true});
    json_t *document = json_loads(text, JSON_REJECT_DUPLICATES, NULL);
    assert_non_null(document);
    return document;
}
