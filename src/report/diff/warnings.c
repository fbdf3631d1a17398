#include "report/diff/diff.h"
#include "report/sections.h"

typedef struct {
    const char *key, *message;
    const char *refusal; /* why no gate can judge such profiles, and the fix; or NULL */
} Doubt;

/* Keys of `run` that should be the same in every profile. */
static const Doubt disagreements[] = {
    {"command", "The commands differ", NULL},
    {"cpu_features", "The CPUs' features differ, so libraries may have chosen other routines", NULL},
    {"jvm", "The JVMs differ", NULL},
    {"exit_status", "The exit statuses differ", NULL},
    {"sampler", "The samplers differ", NULL},
    {"within", "They differ in --within", NULL},
    {"merged", "They are sums of different numbers of runs",
     "a merged profile is a sum; merge as many on each side, or give the runs themselves, as OLD... --to NEW..."},
};

static bool is_stopped(const json_t *run)
{
    return json_object_get(run, "stopped_by");
}

static bool is_limited(const json_t *run)
{
    return json_object_get(run, "contexts_limited");
}

static bool is_attached(const json_t *run)
{
    return json_object_get(run, "detached_by");
}

static bool is_killed(const json_t *run)
{
    return field_count(run, "exit_status") > STATUS_OF_SIGNALS;
}

static bool is_rebuilt(const json_t *run)
{
    return g_str_equal(field_text(run, "mode", ""), "watch");
}

static bool has_bytecodes(const json_t *run)
{
    return field_count(run, "bytecodes") > 0;
}

/* What no profile should show; or, where it `may_be_shared`, not some without the others. */
static const struct {
    bool (*shows)(const json_t *run);
    bool may_be_shared;
    Doubt doubt;
} faults[] = {
    {is_stopped,
     false,
     {"stopped_by", "A profile is incomplete, since sonde had to end a process",
      "a profile is incomplete; see why with sonde report"}},
    {is_killed,
     true,
     {"signal", "A signal ended some of the runs",
      "a run that a signal ended may have left work undone; run it again"}},
    {has_bytecodes,
     true,
     {"bytecodes", "Some profiles count bytecodes, and others machine code",
      "bytecodes and machine instructions are different units; count both sides in the same way"}},
    {is_limited,
     false,
     {"contexts_limited", "A profile reached its limit on contexts, so only the figures by function are exact", NULL}},
    {is_attached,
     false,
     {"detached_by", "A profile is of an attach, so its weight depends on its length and on the load", NULL}},
    {is_rebuilt,
     false,
     {"intervals_profiled",
      "A profile is rebuilt from a few intervals, so a change of a few percent may be its own error", NULL}},
    {run_has_long_pause,
     false,
     {"longest_sampling_pause_ns",
      "Sampling paused for much of a run, so the figures by function are unsure; raise --budget", NULL}},
};

static const Doubt other_probes = {
    "probed", "Some functions were not probed in every run",
    "the runs probed different functions; give each the same -f, for functions that all have"};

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

static json_t *warning_row(const Doubt *doubt, const char *before, const char *after)
{
    bool is_list = before && g_str_equal(doubt->key, "cpu_features");
    g_autofree char *old_part = is_list ? words_beyond(before, after) : g_strdup(before);
    g_autofree char *new_part = is_list ? words_beyond(after, before) : g_strdup(after);
    return json_pack("{sssssososs?}", "key", doubt->key, "message", doubt->message, "old", document_string(old_part),
                     "new", document_string(new_part), "refusal", doubt->refusal);
}

/* Two builds of a program lie in different folders. */
static const char *compared_part(const char *key, const char *value)
{
    const char *slash = g_str_equal(key, "command") ? memrchr(value, '/', strcspn(value, " ")) : NULL;
    return slash ? slash + 1 : value;
}

/* The first value that is not the given one, or NULL. */
static char *other_value(const Comparison *comparison, const char *key, const char *value)
{
    for (Side side = SIDES; side-- > 0;) {
        EACH_ROW (overview, comparison->runs[side]) {
            g_autofree char *found = value_text(overview, key);
            if (!g_str_equal(compared_part(key, found), compared_part(key, value)))
                return g_steal_pointer(&found);
        }
    }
    return NULL;
}

static unsigned count_runs(const Comparison *comparison, bool (*shows)(const json_t *run))
{
    unsigned count = 0;
    for (Side side = 0; side < SIDES; side++)
        EACH_ROW (overview, comparison->runs[side])
            count += shows(document_run(overview));
    return count;
}

static bool probes_differ(const Comparison *comparison, unsigned runs)
{
    for (FunctionId id = 1; comparison->measure == MEASURE_CALLS && id < comparison->functions->len; id++)
        if (comparison_function(comparison, id)->probed_runs % runs != 0)
            return true;
    return false;
}

json_t *diff_warnings(const Comparison *comparison)
{
    json_t *warnings = json_array();
    for (const Doubt *doubt = disagreements; doubt < disagreements + G_N_ELEMENTS(disagreements); doubt++) {
        g_autofree char *first = value_text(json_array_get(comparison->runs[SIDE_OLD], 0), doubt->key);
        g_autofree char *other = other_value(comparison, doubt->key, first);
        if (other)
            json_array_append_new(warnings, warning_row(doubt, first, other));
    }
    unsigned runs = comparison_runs(comparison, SIDE_OLD) + comparison_runs(comparison, SIDE_NEW);
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++) {
        unsigned count = count_runs(comparison, faults[i].shows);
        if (count > 0 && (count < runs || !faults[i].may_be_shared))
            json_array_append_new(warnings, warning_row(&faults[i].doubt, NULL, NULL));
    }
    if (probes_differ(comparison, runs))
        json_array_append_new(warnings, warning_row(&other_probes, NULL, NULL));
    return warnings;
}
