#include "profile/merge.h"

#include "base/error.h"
#include "base/scoped.h"
#include "profile/call_merge.h"
#include "profile/count_merge.h"
#include "profile/draft_rows.h"

enum {
    FIRST_SPARE_ID = 5000000 /* above every pid */
};

struct Merger {
    Draft *draft;
    char *first_name;
    GHashTable *runs; /* these three by a text that identifies them */
    GHashTable *modules;
    GHashTable *functions;
    GHashTable *used_ids; /* of processes and threads */
    int32_t spare_id;
    double whole_stacks;
    uint64_t weight_ns;
    CountMerger *counts;
    CallMerger *calls;
};

/* From one part's ids to the merged draft's. */
typedef struct {
    Merger *merger;
    const Draft *part;
    uint32_t *modules, *functions, *objects, *contexts;
    GHashTable *ids;
} Translation;

Merger *merger_new(void)
{
    Merger *merger = g_new(Merger, 1);
    *merger = (Merger){
        .draft = draft_new(),
        .runs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .functions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .used_ids = g_hash_table_new(NULL, NULL),
        .spare_id = FIRST_SPARE_ID,
    };
    merger->counts = count_merger_new(merger->draft);
    merger->calls = call_merger_new(merger->draft);
    return merger;
}

void merger_free(Merger *merger)
{
    count_merger_free(merger->counts);
    call_merger_free(merger->calls);
    draft_free(merger->draft);
    g_free(merger->first_name);
    g_hash_table_unref(merger->modules);
    g_hash_table_unref(merger->functions);
    g_hash_table_unref(merger->used_ids);
    g_hash_table_unref(merger->runs);
    g_free(merger);
}

static const char *text_of(const Draft *draft, const char *key)
{
    return value_string(draft_get(draft, key)) ?: "";
}

static double number_of(const Draft *draft, const char *key)
{
    double number = value_number(draft_get(draft, key));
    return isnan(number) ? 0 : number;
}

static bool check_fits(const Merger *merger, const Draft *part, const char *name, GError **error)
{
    const Draft *draft = merger->draft;
    if (draft_mode_is(part, "watch"))
        return fail(error, SONDE_ERROR_USAGE,
                    "%s is of sonde watch, whose phases can't be matched afterwards; to join such runs, give each "
                    "--send and the URL of sonde collect",
                    name);
    if (merger->first_name && draft_is_counted(part) != draft_is_counted(draft))
        return fail(error, SONDE_ERROR_USAGE,
                    "%s is of sonde %s, and %s of sonde %s; merge those of sonde count only with each other", name,
                    text_of(part, "mode"), merger->first_name, text_of(draft, "mode"));
    if (merger->first_name && draft_mode_is(part, "probe") != draft_mode_is(draft, "probe"))
        return fail(error, SONDE_ERROR_USAGE, "%s is of sonde %s, and %s of sonde %s; merge counts and samples apart",
                    name, text_of(part, "mode"), merger->first_name, text_of(draft, "mode"));
    if (merger->first_name && (!g_str_equal(text_of(part, "within"), text_of(draft, "within")) ||
                               number_of(part, "slower_than_ns") != number_of(draft, "slower_than_ns")))
        return fail(error, SONDE_ERROR_USAGE,
                    "%s and %s differ in --within or --slower-than; merge only those that agree", name,
                    merger->first_name);
    return true;
}

static Value number_like(Value model, double number)
{
    return model.type == VALUE_INTEGER ? value_rounded(number) : value_real(number);
}

/* For any other key, the first profile that has it stands for all. */
static void merge_key(Merger *merger, const char *key, Value value)
{
    static const char *const summed[] = {
        "cpu_ns",         "threads",    "processes",   "samples",       "samples_lost",   "sonde_cpu_ns",
        "patch_pauses",   "calls_slow", "calls_other", "calls_slow_ns", "calls_other_ns", "unsampled_system_ns",
        "merged_repeats", NULL};
    static const char *const greatest[] = {
        "wall_ns",       "cost_predicted", "cost_observed", "sonde_peak_bytes",          "call_longest_ns",
        "untimed_share", "exit_status",    "budget",        "longest_sampling_pause_ns", NULL};
    static const char *const dropped[] = {"pid",          "merged",     "hints",       "hints_started",
                                          "hints_pruned", "cleaned_up", "detached_by", NULL};
    Draft *draft = merger->draft;
    if (g_strv_contains(summed, key))
        draft_set(draft, key, number_like(value, number_of(draft, key) + value_number(value)));
    else if (g_strv_contains(greatest, key))
        draft_set(draft, key, number_like(value, fmax(number_of(draft, key), value_number(value))));
    else if (g_str_equal(key, "layout_fixed") && value_number(value) == 0)
        draft_set(draft, key, value);
    else if (!g_strv_contains(dropped, key) && draft_get(draft, key).type == VALUE_NULL)
        draft_set(draft, key, value.type == VALUE_TEXT ? value_text(draft_intern(draft, value.text)) : value);
}

static double runs_in(const Draft *part)
{
    return fmax(number_of(part, "merged"), 1);
}

/* A copy is as much a repeat as the file itself, and no two runs last the same nanoseconds. */
static bool is_repeat(const Merger *merger, const Draft *part)
{
    return number_of(part, "wall_ns") > 0 &&
           !g_hash_table_add(merger->runs,
                             g_strdup_printf("%.0f %.0f %.0f %s", number_of(part, "pid"), number_of(part, "wall_ns"),
                                             number_of(part, "cpu_ns"), text_of(part, "command")));
}

static void merge_run(Merger *merger, const Draft *part)
{
    Draft *draft = merger->draft;
    EACH_ITEM (RunRow, row, part->run)
        merge_key(merger, row->key, row->value);
    if (number_of(part, "contexts_limited"))
        draft_set(draft, "max_contexts", draft_get(part, "max_contexts"));
    EACH_ITEM (SkippedRow, row, part->skipped)
        draft_add_skipped(draft, row->what, row->reason);
    if (draft_mode_is(part, "diagnose"))
        draft_set_text(draft, "mode", "diagnose");
    merger->whole_stacks += number_of(part, "stacks_whole") * number_of(part, "samples");
    draft_set_real(draft, "stacks_whole", merger->whole_stacks / number_of(draft, "samples"));
    draft_set_integer(draft, "merged", (int64_t)(number_of(draft, "merged") + runs_in(part)));
    if (is_repeat(merger, part))
        draft_set_integer(draft, "merged_repeats", (int64_t)number_of(draft, "merged_repeats") + 1);
}

static void merge_modules(const Translation *to)
{
    for (guint i = 0; i < to->part->modules->len; i++) {
        const ModuleRow *row = &g_array_index(to->part->modules, ModuleRow, i);
        const char *key = row->build_id ?: row->path;
        ModuleId id = GPOINTER_TO_UINT(g_hash_table_lookup(to->merger->modules, key));
        to->modules[i + 1] = id = id ?: draft_add_module(to->merger->draft, row->path, row->build_id);
        g_hash_table_insert(to->merger->modules, g_strdup(key), GUINT_TO_POINTER(id));
    }
}

static FunctionId merge_function(const Translation *to, const FunctionRow *row)
{
    Draft *draft = to->merger->draft;
    ModuleId module = to->modules[row->module];
    char *key =
        g_strdup_printf("%u %" G_GUINT64_FORMAT " %s", module, row->entry_addr, row->entry_addr ? "" : row->name);
    FunctionId id = GPOINTER_TO_UINT(g_hash_table_lookup(to->merger->functions, key))
                        ?: draft_add_function(draft, module, row->name, row->entry_addr);
    g_hash_table_insert(to->merger->functions, key, GUINT_TO_POINTER(id));
    FunctionRow *merged = draft_function_row(draft, id);
    merged->is_system |= row->is_system;
    merged->is_bytecode |= row->is_bytecode;
    merged->unseen_calls += row->unseen_calls;
    if (row->file && !merged->file) {
        merged->name = draft_intern(draft, row->name);
        draft_set_function_source(draft, id, row->file, row->line);
    }
    return id;
}

static void merge_code(const Translation *to)
{
    Draft *draft = to->merger->draft;
    merge_modules(to);
    for (FunctionId id = 1; id <= to->part->functions->len; id++)
        to->functions[id] = merge_function(to, draft_function_row(to->part, id));
    EACH_ITEM (LocationRow, row, to->part->locations) {
        LocationRow location = *row;
        location.function = to->functions[row->function];
        draft_add_location(draft, &location);
    }
    /* A diagnosis counts only the functions that it finds, so its counts would be those of some of the runs. */
    if (draft_mode_is(to->part, "probe"))
        call_merger_add(to->merger->calls, to->part, runs_in(to->part), to->modules, to->functions);
}

static int32_t translate_id(const Translation *to, int32_t id)
{
    int32_t merged = GPOINTER_TO_INT(g_hash_table_lookup(to->ids, GINT_TO_POINTER(id)));
    if (merged)
        return merged;
    for (merged = id; !merged || !g_hash_table_add(to->merger->used_ids, GINT_TO_POINTER(merged));)
        merged = to->merger->spare_id++;
    g_hash_table_insert(to->ids, GINT_TO_POINTER(id), GINT_TO_POINTER(merged));
    return merged;
}

static void merge_threads(const Translation *to)
{
    Draft *draft = to->merger->draft;
    EACH_POINTER (ThreadRow, row, to->part->threads) {
        ThreadRow thread = *row;
        thread.process = translate_id(to, row->process);
        thread.thread = translate_id(to, row->thread);
        thread.name = draft_intern(draft, row->name);
        thread.program = draft_intern(draft, row->program);
        thread.running_samples = 0;
        memset(thread.sampled_ns, 0, sizeof thread.sampled_ns);
        *draft_thread(draft, thread.process, thread.thread) = thread;
    }
}

static void merge_samples(const Translation *to)
{
    Draft *draft = to->merger->draft;
    for (ObjectId id = 1; id <= to->part->objects->len; id++)
        to->objects[id] =
            draft_object(draft, draft_object_row(to->part, id)->kind, draft_object_row(to->part, id)->name);
    for (ContextId id = 1; id <= to->part->contexts->len; id++) {
        const ContextKey *key = draft_context_key(to->part, id);
        to->contexts[id] =
            draft_context(draft, &(ContextKey){to->contexts[key->parent], to->functions[key->function], key->site,
                                               translate_id(to, key->process), translate_id(to, key->thread)});
    }
    EACH_ITEM (SampleRow, row, to->part->samples) {
        SampleRow sample = *row;
        sample.context = to->contexts[row->context];
        sample.owner = to->contexts[row->owner];
        sample.object = to->objects[row->object];
        draft_add_sample(draft, &sample);
    }
    EACH_ITEM (HolderRow, row, to->part->holders)
        draft_add_holder(draft, &(HolderRow){to->objects[row->lock], to->contexts[row->context], row->offset,
                                             to->contexts[row->owner], row->is_inferred});
}

static int32_t translate_task(int32_t id, const void *to)
{
    return translate_id(to, id);
}

bool merger_add(Merger *merger, const Draft *part, const char *name, GError **error)
{
    if (!check_fits(merger, part, name, error))
        return false;
    EACH_ITEM (SampleRow, row, part->samples)
        merger->weight_ns += (uint64_t)row->weight_ns;
    if (merger->weight_ns > DRAFT_MOST_WEIGHT_NS)
        return fail(error, SONDE_ERROR_FORMAT, "with %s the samples add up to over 146 years; merge fewer profiles",
                    name);
    merger->first_name = merger->first_name ?: g_strdup(name);
    g_autofree uint32_t *modules = g_new0(uint32_t, part->modules->len + 1);
    g_autofree uint32_t *functions = g_new0(uint32_t, part->functions->len + 1);
    g_autofree uint32_t *objects = g_new0(uint32_t, part->objects->len + 1);
    g_autofree uint32_t *contexts = g_new0(uint32_t, part->contexts->len + 1);
    g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);
    Translation to = {merger, part, modules, functions, objects, contexts, ids};
    merge_run(merger, part);
    merge_code(&to);
    merge_threads(&to);
    merge_samples(&to);
    count_merger_add(merger->counts, part, &(IdMap){functions, translate_task, &to});
    return true;
}

Draft *merger_finish(Merger *merger)
{
    call_merger_finish(merger->calls);
    return merger->draft;
}
