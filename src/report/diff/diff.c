#include "report/diff/diff.h"

#include "base/scoped.h"
#include "report/sections.h"
#include "report/words.h"

enum {
    MOST_PATHS = 10000 /* since each is spelled out */
};

/* Each figure that is tested raises the bar for all, so those too small to matter are left out. */
#define SMALLEST_SHARE_TESTED 0.005

/* Figures that are tested together, by ids from 1. Some may be NULL. */
typedef struct {
    const Comparison *comparison;
    const Figure *(*at)(const Comparison *comparison, uint32_t id);
    guint count;
} Family;

typedef struct {
    uint32_t id;
    double size, noise;
} Change;

static const Figure *function_self(const Comparison *comparison, FunctionId id)
{
    return &comparison_function(comparison, id)->self;
}

static const Figure *function_total(const Comparison *comparison, FunctionId id)
{
    return &comparison_function(comparison, id)->total;
}

static bool is_on_one_side(const Comparison *comparison, StackId id)
{
    const Figure *total = &comparison_path(comparison, id)->total;
    return id && (total->mean[SIDE_OLD] == 0 || total->mean[SIDE_NEW] == 0);
}

/* A branch that came or went is one change, at its top. */
static const Figure *path_figure(const Comparison *comparison, StackId id)
{
    if (is_on_one_side(comparison, stacks_at(&comparison->tree.stacks, id)->key.parent))
        return NULL;
    return is_on_one_side(comparison, id) ? &comparison_path(comparison, id)->total
                                          : &comparison_path(comparison, id)->self;
}

static bool never_varies(const Comparison *comparison, const Figure *figure)
{
    return comparison->is_exact && figure->squares[SIDE_OLD] + figure->squares[SIDE_NEW] == 0;
}

static bool is_worth_testing(const Comparison *comparison, const Figure *figure)
{
    if (!figure)
        return false;
    for (Side side = 0; side < SIDES; side++)
        if (figure->mean[side] > SMALLEST_SHARE_TESTED * comparison->whole.mean[side])
            return true;
    return never_varies(comparison, figure);
}

static double noise_of(const Comparison *comparison, const Figure *figure, unsigned figures)
{
    if (!comparison_knows_noise(comparison))
        return comparison->is_exact ? 0 : NAN;
    Trial trial = {
        {comparison_runs(comparison, SIDE_OLD), comparison_runs(comparison, SIDE_NEW)}, comparison->grain, figures};
    return figure_noise(figure, &trial);
}

/* Where the noise is unknown, every change is shown. */
static bool exceeds(double change, double noise)
{
    return fabs(change) > (isnan(noise) ? 0 : noise);
}

static int compare_largest_first(const void *left, const void *right)
{
    return COMPARE(((const Change *)right)->size, ((const Change *)left)->size);
}

static GArray *changes_find(Family family)
{
    const Comparison *comparison = family.comparison;
    unsigned noisy = 0;
    for (guint id = 1; id < family.count; id++) {
        const Figure *figure = family.at(comparison, id);
        noisy += is_worth_testing(comparison, figure) && !never_varies(comparison, figure);
    }
    GArray *changes = g_array_new(FALSE, FALSE, sizeof(Change));
    for (guint id = 1; id < family.count; id++) {
        const Figure *figure = family.at(comparison, id);
        if (!is_worth_testing(comparison, figure))
            continue;
        Change change = {id, fabs(figure_change(figure)), noise_of(comparison, figure, MAX(noisy, 1))};
        if (exceeds(change.size, change.noise))
            g_array_append_val(changes, change);
    }
    g_array_sort(changes, compare_largest_first);
    return changes;
}

bool *diff_changed_functions(const Comparison *comparison)
{
    bool *changed = g_new0(bool, comparison->functions->len);
    memset(changed, !comparison_knows_noise(comparison), comparison->functions->len);
    Family families[] = {{comparison, function_self, comparison->functions->len},
                         {comparison, function_total, comparison->functions->len}};
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
        g_autoptr(GArray) changes = changes_find(families[i]);
        EACH_ITEM (Change, change, changes)
            changed[change->id] = true;
    }
    return changed;
}

static json_t *rounded(double value)
{
    return fabs(value) < 0x1p63 ? json_integer(llround(value)) : json_null();
}

static json_t *figure_row(const Figure *figure, double noise, double old_whole)
{
    return json_pack("{sososososo}", "old", rounded(figure->mean[SIDE_OLD]), "new", rounded(figure->mean[SIDE_NEW]),
                     "change", rounded(figure_change(figure)), "share",
                     document_real(figure_change(figure) / old_whole), "noise", rounded(noise));
}

static json_t *change_row(const Family *family, const Change *change, FunctionId function)
{
    const Comparison *comparison = family->comparison;
    const Match *match = matcher_at(comparison->matcher, function);
    json_t *row = json_pack("{sososo}", "function", document_string(match->name), "module",
                            document_string(match->module), "file", document_string(*match->file ? match->file : NULL));
    json_object_update_new(
        row, figure_row(family->at(comparison, change->id), change->noise, comparison->whole.mean[SIDE_OLD]));
    return row;
}

static json_t *function_row(const Family *family, const Change *change)
{
    const Comparison *comparison = family->comparison;
    const FunctionFigures *figures = comparison_function(comparison, change->id);
    bool has_totals = comparison->measure != MEASURE_CALLS;
    bool has_calls = comparison->measure != MEASURE_TIME;
    json_t *row = change_row(family, change, change->id);
    json_object_set_new(row, "old_total", rounded(has_totals ? figures->total.mean[SIDE_OLD] : NAN));
    json_object_set_new(row, "new_total", rounded(has_totals ? figures->total.mean[SIDE_NEW] : NAN));
    json_object_set_new(row, "total_exact", json_boolean(comparison->is_exact && !figures->total_is_estimate));
    json_object_set_new(row, "old_calls", rounded(has_calls ? figures->calls.mean[SIDE_OLD] : NAN));
    json_object_set_new(row, "new_calls", rounded(has_calls ? figures->calls.mean[SIDE_NEW] : NAN));
    return row;
}

/* The last of a path's functions that is the program's own, or NULL. */
static const char *owner_of_path(const Comparison *comparison, StackId id)
{
    for (const Stacks *tree = &comparison->tree.stacks; id; id = stacks_at(tree, id)->key.parent) {
        const Match *match = matcher_at(comparison->matcher, stacks_at(tree, id)->key.function);
        if (!match->is_library)
            return match->name;
    }
    return NULL;
}

static json_t *context_row(const Family *family, const Change *change)
{
    const Stacks *tree = &family->comparison->tree.stacks;
    json_t *row = change_row(family, change, stacks_at(tree, change->id)->key.function);
    json_t *path = json_array();
    for (StackId id = change->id; id; id = stacks_at(tree, id)->key.parent)
        json_array_insert_new(
            path, 0, document_string(matcher_at(family->comparison->matcher, stacks_at(tree, id)->key.function)->name));
    json_object_set_new(row, "path", path);
    json_object_set_new(row, "owner", document_string(owner_of_path(family->comparison, change->id)));
    json_object_set_new(row, "with_callees", json_boolean(is_on_one_side(family->comparison, change->id)));
    return row;
}

static void add_list(json_t *document, const char *key, Family family, int limit,
                     json_t *(*make_row)(const Family *family, const Change *change))
{
    g_autoptr(GArray) changes = changes_find(family);
    json_t *rows = json_array();
    for (guint i = 0; i < limit_count(limit, changes->len); i++)
        json_array_append_new(rows, make_row(&family, &g_array_index(changes, Change, i)));
    g_autofree char *omitted_key = g_strconcat(key, "_omitted", NULL);
    json_object_set_new(document, omitted_key, document_count(changes->len - json_array_size(rows)));
    json_object_set_new(document, key, rows);
}

/* NULL if it can be judged. */
static const char *reason_to_refuse(const json_t *warnings, double noise)
{
    EACH_ROW (warning, warnings)
        if (field_text(warning, "refusal", NULL))
            return field_text(warning, "refusal", NULL);
    return isnan(noise) ? "one sampled run on a side can't tell a change from noise; give several runs each"
                          " (OLD... --to NEW...), or compare exact profiles of sonde count"
                        : NULL;
}

static json_t *gate_row(const Comparison *comparison, const json_t *warnings, double noise, double fail_above)
{
    if (isnan(fail_above))
        return json_null();
    double change = figure_change(&comparison->whole);
    bool fails = exceeds(change, noise) && change > fail_above * comparison->whole.mean[SIDE_OLD];
    const char *reason = reason_to_refuse(warnings, noise);
    const char *verdict = fails ? "failed" : "passed";
    return json_pack("{sfssss?}", "fail_above", fail_above, "verdict", reason ? "refused" : verdict, "reason", reason);
}

static const char *measure_name(const Comparison *comparison)
{
    static const char *const times[] = {"running_ns", "waiting_ns", "thread_ns"};
    if (comparison->measure == MEASURE_INSTRUCTIONS)
        return instructions_word(document_is_bytecode(json_array_get(comparison->runs[SIDE_NEW], 0)));
    return comparison->measure == MEASURE_TIME ? times[comparison->time] : "calls";
}

static json_t *side_rows(const Comparison *comparison, Side side)
{
    json_t *rows = json_array();
    EACH_ROW (overview, comparison->runs[side])
        json_array_append_new(rows, json_pack("{sOsO}", "profile", json_object_get(overview, "profile"), "run",
                                              json_object_get(overview, "run")));
    return rows;
}

json_t *diff_build(const Comparison *comparison, double fail_above, int limit)
{
    double noise = noise_of(comparison, &comparison->whole, 1);
    json_t *warnings = diff_warnings(comparison);
    json_t *total = figure_row(&comparison->whole, noise, comparison->whole.mean[SIDE_OLD]);
    json_t *document =
        json_pack("{sssbsososososo}", "measure", measure_name(comparison), "exact", comparison->is_exact, "old",
                  side_rows(comparison, SIDE_OLD), "new", side_rows(comparison, SIDE_NEW), "warnings", warnings,
                  "total", total, "gate", gate_row(comparison, warnings, noise, fail_above));
    if (comparison->measure == MEASURE_TIME)
        json_object_set_new(document, "wall_ns",
                            figure_row(&comparison->wall_ns, noise_of(comparison, &comparison->wall_ns, 1),
                                       comparison->wall_ns.mean[SIDE_OLD]));
    add_list(document, "functions", (Family){comparison, function_self, comparison->functions->len}, limit,
             function_row);
    guint paths = comparison->measure == MEASURE_CALLS ? 0 : comparison->paths->len;
    add_list(document, "contexts", (Family){comparison, path_figure, paths}, MIN(limit ?: MOST_PATHS, MOST_PATHS),
             context_row);
    return document;
}
