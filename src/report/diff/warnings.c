#include "report/diff/diff.h"
#include "report/sections.h"

/* Keys of `run` that should be the same in every profile. */
static const struct {
    const char *key, *message;
} agreements[] = {
    {"command", "The commands differ"},
    {"cpu_features", "The CPUs' features differ, so libraries may have chosen other routines"},
    {"jvm", "The JVMs differ"},
    {"exit_status", "The exit statuses differ"},
    {"sampler", "The samplers differ"},
    {"within", "They differ in --within"},
};

/* And those that no profile should have. */
static const struct {
    const char *key, *message;
} faults[] = {
    {"stopped_by", "A profile is incomplete, since sonde had to end a process"},
    {"contexts_limited", "A profile reached its limit on contexts, so only the figures by function are exact"},
    {"detached_by", "A profile is of an attach, so its weight depends on its length and on the load"},
};

static char *value_text(const json_t *overview, const char *key)
{
    const json_t *value = json_object_get(document_run(overview), key);
    if (json_is_integer(value))
        return g_strdup_printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
    return g_strdup(json_string_value(value) ?: "");
}

/* The words of one text that another lacks. */
static char *words_beyond(const char *text, const char *other)
{
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    g_auto(GStrv) others = g_strsplit(other, " ", -1);
    GString *beyond = g_string_new(NULL);
    for (char **word = words; *word; word++)
        if (!g_strv_contains((const char *const *)others, *word))
            g_string_append_printf(beyond, "%s%s", beyond->len ? " " : "", *word);
    return g_string_free(beyond, FALSE);
}

static json_t *warning_row(const char *key, const char *message, const char *old, const char *new)
{
    bool is_list = old && g_str_equal(key, "cpu_features");
    g_autofree char *old_part = is_list ? words_beyond(old, new) : g_strdup(old);
    g_autofree char *new_part = is_list ? words_beyond(new, old) : g_strdup(new);
    return json_pack("{sssssoso}", "key", key, "message", message, "old", document_string(old_part), "new",
                     document_string(new_part));
}

/* The first value that is not the given one, or NULL. */
static char *other_value(const Comparison *comparison, const char *key, const char *value)
{
    for (Side side = SIDES; side-- > 0;) {
        EACH_ROW (overview, comparison->runs[side]) {
            g_autofree char *found = value_text(overview, key);
            if (!g_str_equal(found, value))
                return g_steal_pointer(&found);
        }
    }
    return NULL;
}

json_t *diff_warnings(const Comparison *comparison)
{
    json_t *warnings = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(agreements); i++) {
        g_autofree char *first = value_text(json_array_get(comparison->runs[SIDE_OLD], 0), agreements[i].key);
        g_autofree char *other = other_value(comparison, agreements[i].key, first);
        if (other)
            json_array_append_new(warnings, warning_row(agreements[i].key, agreements[i].message, first, other));
    }
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        g_autofree char *found = other_value(comparison, faults[i].key, "");
        if (found)
            json_array_append_new(warnings, warning_row(faults[i].key, faults[i].message, NULL, NULL));
    }
    return warnings;
}
