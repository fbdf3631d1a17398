#include "report/listing.h"

#include "base/symbol_name.h"
#include "report/sections.h"
#include "report/words.h"

#include <string.h>

/* The colons of a C++ or Rust name come in pairs. */
static const char *module_separator(const char *pattern)
{
    const char *colon = strchr(pattern, ':');
    return colon && colon[1] != ':' ? colon : NULL;
}

/* The text also matches without what follows one of `cuts`: a C++ name's parameters, or a module's version. */
static bool start_matches(const char *glob, const char *text, const char *cuts)
{
    for (const char *end = strpbrk(text, cuts); end; end = strpbrk(end + 1, cuts)) {
        g_autofree char *start = g_strndup(text, (size_t)(end - text));
        if (g_pattern_match_simple(glob, start))
            return true;
    }
    return g_pattern_match_simple(glob, text);
}

bool module_matches(const char *glob, const char *module)
{
    return start_matches(glob, module, ".-");
}

static bool name_matches(const char *glob, const char *name)
{
    if (start_matches(glob, name, "("))
        return true;
    g_autofree char *original = name_without_clone_suffix(name);
    g_autofree char *outline = name_outline(original);
    return g_pattern_match_simple(glob, outline);
}

bool function_matches(const char *pattern, const char *module, const char *name)
{
    const char *separator = module_separator(pattern);
    g_autofree char *module_glob = separator ? g_strndup(pattern, (size_t)(separator - pattern)) : NULL;
    return name_matches(pattern, name) ||
           (separator && module_matches(module_glob, module) && name_matches(separator + 1, name));
}

/* Notes each pattern that matches the query's row. */
static bool row_is_wanted(Query *query, char *const *patterns, bool *matched)
{
    bool is_wanted = !patterns;
    for (size_t i = 0; patterns && patterns[i]; i++)
        if (function_matches(patterns[i], column_text(query, 2), column_text(query, 1)))
            is_wanted = matched[i] = true;
    return is_wanted;
}

static bool check_all_matched(Profile *profile, char *const *patterns, const bool *matched, GError **error)
{
    for (size_t i = 0; patterns && patterns[i]; i++)
        if (!matched[i])
            return fail(error, SONDE_ERROR_USAGE,
                        "no function that ran matches '%s'; list them with: sonde report %s --flat --limit 0",
                        patterns[i], profile_name(profile));
    return true;
}

bool listing_choose(Profile *profile, char *const *patterns, bool needs_lines, int limit, json_t *document,
                    GError **error)
{
    g_autoptr(Query) query =
        profile_query(profile, "SELECT " COUNTED_FUNCTION_COLUMNS ", address, bytecode FROM functions"
                               " WHERE self_instructions > 0 AND (? OR id IN (SELECT function_id FROM lines))"
                               " ORDER BY self_instructions DESC, id");
    sqlite3_bind_int(query, 1, patterns || !needs_lines);
    g_autofree bool *matched = g_new0(bool, patterns ? g_strv_length((char **)patterns) + 1 : 1);
    json_t *functions = json_array();
    size_t wanted = 0;
    while (profile_next_row(profile, query)) {
        if (!row_is_wanted(query, patterns, matched))
            continue;
        wanted++;
        if (limit_count(limit, wanted) == wanted)
            json_array_append_new(functions, document_row(query));
    }
    rows_add_shares(functions, "self_share", "self_instructions", document_instructions(document));
    json_object_set_new(document, "functions", functions);
    json_object_set_new(document, "functions_omitted", json_integer((json_int_t)(wanted - json_array_size(functions))));
    return profile_check(profile, error) && check_all_matched(profile, patterns, matched, error);
}

static void write_heading(const json_t *function, GString *out)
{
    g_autofree char *name = name_fit(field_text(function, "function", "?"), NAME_WIDTH_IN_LINE);
    g_autofree char *module = field_name(function, "module", MODULE_WIDTH);
    g_string_append(out, name);
    if (module)
        g_string_append_printf(out, " in %s", module);
    g_string_append(out, ": ");
    append_instructions(out, field_count(function, "self_instructions"), function_is_bytecode(function));
    g_string_append_printf(out, " (%s), ", text_percent(field_number(function, "self_share")).text);
    append_counted(out, field_count(function, "calls"), "call\n", "calls\n");
}

void listing_write(const json_t *document, void (*write_body)(const json_t *function, GString *out), GString *out)
{
    const json_t *functions = json_object_get(document, "functions");
    EACH_ROW (function, functions) {
        write_heading(function, out);
        write_body(function, out);
        append_break(out);
    }
    uint64_t omitted = field_count(document, "functions_omitted");
    if (omitted > 0)
        g_string_append_printf(out, "… and %s more %s (choose with -f GLOB, or raise --limit)\n",
                               text_count(omitted).text, omitted == 1 ? "function" : "functions");
}
