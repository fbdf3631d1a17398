#include "search/hints.h"

#include "profile/draft_rows.h"

/* A function is left out only if it never came near the threshold. */
#define MOST_PRUNED_SHARE "0.03"

struct Hints {
    char *path;
    GHashTable *by_key;
    const Draft *draft;
};

static char *key_of(const char *hypothesis, const char *module, const char *function)
{
    return g_strjoin("\n", hypothesis ?: "", module ?: "", function ?: "", NULL);
}

static void read_rows(const Hints *hints, Profile *profile, const char *sql, Hint hint)
{
    g_autoptr(Query) query = profile_query(profile, sql);
    while (profile_next_row(profile, query))
        g_hash_table_insert(hints->by_key,
                            key_of((const char *)sqlite3_column_text(query, 0),
                                   (const char *)sqlite3_column_text(query, 1),
                                   (const char *)sqlite3_column_text(query, 2)),
                            GINT_TO_POINTER(hint));
}

Hints *hints_read(const char *path, GError **error)
{
    g_autoptr(Profile) profile = profile_open(path, error);
    if (!profile)
        return NULL;
    g_autoptr(Query) experiments = profile_query(profile, "SELECT 1 FROM experiments");
    if (!profile_next_row(profile, experiments) && profile_check(profile, NULL)) {
        fail(error, SONDE_ERROR_USAGE, "%s holds no search to take hints from; give a profile of sonde diagnose", path);
        return NULL;
    }
    Hints *hints = g_new(Hints, 1);
    *hints = (Hints){g_strdup(path), g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL), NULL};
    read_rows(hints, profile,
              "SELECT hypothesis, module, function FROM experiments e LEFT JOIN functions f ON f.id = e.function_id"
              " GROUP BY 1, 2, 3 HAVING max(verdict = 'true') = 0 AND max(share) < " MOST_PRUNED_SHARE,
              HINT_UNLIKELY);
    read_rows(hints, profile,
              "SELECT kind, module, f.function FROM findings d JOIN functions f ON f.id = d.function_id"
              " UNION SELECT kind, NULL, NULL FROM findings",
              HINT_LIKELY);
    if (!profile_check(profile, error))
        g_clear_pointer(&hints, hints_free);
    return hints;
}

void hints_free(Hints *hints)
{
    g_free(hints->path);
    g_hash_table_unref(hints->by_key);
    g_free(hints);
}

void hints_bind(Hints *hints, Draft *draft)
{
    hints->draft = draft;
    draft_set_text(draft, "hints", hints->path);
}

Hint hints_look_up(Hypothesis hypothesis, FunctionId function, void *data)
{
    const Hints *hints = data;
    const ModuleRow *module = function ? draft_module_of(hints->draft, function) : NULL;
    g_autofree char *key = key_of(hypothesis_names[hypothesis], module ? module->name : NULL,
                                  function ? draft_function_row(hints->draft, function)->name : NULL);
    return (Hint)GPOINTER_TO_INT(g_hash_table_lookup(hints->by_key, key));
}
