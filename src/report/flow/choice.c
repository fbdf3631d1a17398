#include "report/flow/choice.h"

#include "report/function_table.h"
#include "report/listing.h"
#include "report/sections.h"

#include <string.h>

/* The user may give any number of a path's last parts, and the profile may hold fewer. */
static bool path_ends_with(const char *path, const char *end)
{
    while (g_str_has_prefix(end, "./"))
        end += strlen("./");
    size_t before = strlen(path) - strlen(end);
    return g_str_has_suffix(path, end) && (before == 0 || path[before - 1] == '/');
}

static json_t *loops_at(Profile *profile, const char *file, guint64 line)
{
    g_autoptr(json_t) on_line = document_select(
        profile, "SELECT * FROM loops WHERE line = %" G_GUINT64_FORMAT " AND file != '' ORDER BY share DESC, id", line);
    json_t *loops = json_array();
    EACH_ROW (loop, on_line)
        if (path_ends_with(field_text(loop, "file", ""), file) || path_ends_with(file, field_text(loop, "file", "")))
            json_array_append(loops, loop);
    return loops;
}

json_t *loops_named(Profile *profile, const char *name, GError **error)
{
    const char *colon = strrchr(name, ':');
    guint64 number = 0;
    if (!g_ascii_string_to_unsigned(colon ? colon + 1 : name, 10, 0, G_MAXUINT32, &number, NULL)) {
        fail(error, SONDE_ERROR_USAGE, "--loop takes a loop's id or its FILE:LINE, not '%s'", name);
        return NULL;
    }
    g_autofree char *file = colon ? g_strndup(name, (size_t)(colon - name)) : NULL;
    g_autoptr(json_t) loops =
        file ? loops_at(profile, file, number)
             : document_select(profile, "SELECT * FROM loops WHERE id = %" G_GUINT64_FORMAT, number);
    if (!profile_check(profile, error))
        return NULL;
    if (json_array_size(loops) > 0)
        return g_steal_pointer(&loops);
    fail(error, SONDE_ERROR_USAGE, "no loop that ran %s %s; list them with: sonde report %s --loops --limit 0",
         file ? "starts at" : "has the id", name, profile_name(profile));
    return NULL;
}

static bool loop_matches(const json_t *loop, const char *pattern, const FunctionTable *functions)
{
    const FunctionFacts *function = function_table_at(functions, field_count(loop, "function_id"));
    const char *inlined = field_text(loop, "inlined", NULL);
    return function_matches(pattern, function->module, function->name) ||
           (inlined && function_matches(pattern, function->module, inlined));
}

static json_t *loops_matching(Profile *profile, const json_t *loops, char *const *patterns, GError **error)
{
    g_auto(FunctionTable) functions = function_table_read(profile);
    g_autofree bool *is_wanted = g_new0(bool, json_array_size(loops) + 1);
    for (char *const *pattern = patterns; *pattern; pattern++) {
        bool has_matched = false;
        EACH_ROW (loop, loops)
            if (loop_matches(loop, *pattern, &functions))
                is_wanted[loop_index] = has_matched = true;
        if (!has_matched) {
            fail(error, SONDE_ERROR_USAGE,
                 "no loop ran in a function that matches '%s'; list them with: sonde report %s --loops --limit 0",
                 *pattern, profile_name(profile));
            return NULL;
        }
    }
    json_t *wanted = json_array();
    EACH_ROW (loop, loops)
        if (is_wanted[loop_index])
            json_array_append(wanted, loop);
    return wanted;
}

bool loops_choose(Profile *profile, const char *name, char *const *patterns, int limit, json_t *document,
                  GError **error)
{
    g_autoptr(json_t) candidates =
        name ? loops_named(profile, name, error)
             : document_select(profile,
                               "SELECT * FROM loops l WHERE %d OR EXISTS (SELECT 1 FROM dependences WHERE loop = l.id)"
                               " ORDER BY share DESC, id",
                               patterns != NULL);
    json_t *loops =
        candidates && patterns ? loops_matching(profile, candidates, patterns, error) : json_incref(candidates);
    if (!loops)
        return false;
    size_t count = json_array_size(loops);
    for (size_t left = count; left > limit_count(limit, count); left--)
        json_array_remove(loops, left - 1);
    json_object_set_new(document, "loops", loops);
    json_object_set_new(document, "loops_omitted", document_count(count - json_array_size(loops)));
    return true;
}
