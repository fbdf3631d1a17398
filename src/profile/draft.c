#include "profile/draft_rows.h"

#include "base/scoped.h"
#include "profile/flow_draft.h"

#include <string.h>

enum {
    FIRST_CONTEXT_SLOTS = 1024
};

/* The strings of a pair are interned, so their addresses identify them. */
static guint skipped_hash(gconstpointer pair)
{
    const SkippedRow *row = pair;
    return g_direct_hash(row->what) * 31 + g_direct_hash(row->reason);
}

static gboolean skipped_equal(gconstpointer a, gconstpointer b)
{
    return memcmp(a, b, sizeof(SkippedRow)) == 0;
}

Draft *draft_new(void)
{
    Draft *draft = g_new(Draft, 1);
    *draft = (Draft){
        .strings = g_string_chunk_new(4096),
        .run = ROWS_OF(RunRow),
        .skipped = ROWS_OF(SkippedRow),
        .modules = ROWS_OF(ModuleRow),
        .functions = ROWS_OF(FunctionRow),
        .latencies = ROWS_OF(LatencyRow),
        .contexts = ROWS_OF(ContextKey),
        .samples = ROWS_OF(SampleRow),
        .locations = ROWS_OF(LocationRow),
        .findings = ROWS_OF(FindingRow),
        .experiments = ROWS_OF(ExperimentRow),
        .refinements = ROWS_OF(RefinementRow),
        .costs = ROWS_OF(CostRow),
        .phases = ROWS_OF(PhaseRow),
        .intervals = ROWS_OF(IntervalRow),
        .hits = ROWS_OF(HitsRow),
        .objects = ROWS_OF(ObjectRow),
        .holders = ROWS_OF(HolderRow),
        .threads = g_ptr_array_new_with_free_func(g_free),
        .threads_by_id = g_hash_table_new(NULL, NULL),
        .skipped_pairs = g_hash_table_new_full(skipped_hash, skipped_equal, g_free, NULL),
        .context_slots = g_new0(ContextId, FIRST_CONTEXT_SLOTS),
        .context_slot_count = FIRST_CONTEXT_SLOTS,
        .counts = counts_new(),
        .flow = flow_rows_new(),
    };
    for (int kind = 0; kind < OBJECT_KIND_COUNT; kind++)
        draft->object_ids[kind] = g_hash_table_new(NULL, NULL);
    return draft;
}

void draft_free(Draft *draft)
{
    if (!draft)
        return;
    for (FunctionId id = 1; id <= draft->functions->len; id++)
        g_free(draft_function_row(draft, id)->figures);
    GArray *tables[] = {draft->run,         draft->skipped, draft->modules,   draft->functions, draft->latencies,
                        draft->contexts,    draft->samples, draft->locations, draft->findings,  draft->experiments,
                        draft->refinements, draft->costs,   draft->objects,   draft->holders,   draft->phases,
                        draft->intervals,   draft->hits};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_array_unref(tables[i]);
    for (int kind = 0; kind < OBJECT_KIND_COUNT; kind++)
        g_hash_table_unref(draft->object_ids[kind]);
    g_ptr_array_unref(draft->threads);
    g_hash_table_unref(draft->threads_by_id);
    g_hash_table_unref(draft->skipped_pairs);
    g_string_chunk_free(draft->strings);
    g_free(draft->context_slots);
    counts_free(draft->counts);
    flow_rows_free(draft->flow);
    g_free(draft);
}

const char *draft_intern(Draft *draft, const char *text)
{
    return text ? g_string_chunk_insert_const(draft->strings, text) : NULL;
}

Value draft_get(const Draft *draft, const char *key)
{
    EACH_ITEM (RunRow, row, draft->run)
        if (g_str_equal(row->key, key))
            return row->value;
    return value_null();
}

bool draft_mode_is(const Draft *draft, const char *mode)
{
    return g_strcmp0(value_string(draft_get(draft, "mode")), mode) == 0;
}

bool draft_is_counted(const Draft *draft)
{
    return draft->counts->contexts->len > 0 || draft_mode_is(draft, "count");
}

void draft_set(Draft *draft, const char *key, Value value)
{
    RunRow row = {draft_intern(draft, key), value};
    guint index = 0;
    while (index < draft->run->len && g_array_index(draft->run, RunRow, index).key != row.key)
        index++;
    if (index == draft->run->len)
        g_array_set_size(draft->run, index + 1);
    g_array_index(draft->run, RunRow, index) = row;
    if (value.type == VALUE_NULL)
        g_array_remove_index(draft->run, index);
}

void draft_set_text(Draft *draft, const char *key, const char *value)
{
    draft_set(draft, key, value_text(draft_intern(draft, value)));
}

void draft_set_integer(Draft *draft, const char *key, int64_t value)
{
    draft_set(draft, key, value_integer(value));
}

void draft_set_real(Draft *draft, const char *key, double value)
{
    draft_set(draft, key, value_real(value));
}

void draft_add_skipped(Draft *draft, const char *what, const char *reason)
{
    SkippedRow row = {draft_intern(draft, what), draft_intern(draft, reason)};
    if (g_hash_table_add(draft->skipped_pairs, g_memdup2(&row, sizeof row)))
        g_array_append_val(draft->skipped, row);
}

ModuleId draft_add_module(Draft *draft, const char *path, const char *build_id)
{
    g_autofree char *name = g_path_get_basename(path);
    ModuleRow row = {draft_intern(draft, name), draft_intern(draft, path), draft_intern(draft, build_id)};
    return g_array_append_val(draft->modules, row)->len;
}

FunctionId draft_add_function(Draft *draft, ModuleId module, const char *name, uint64_t entry_addr)
{
    g_assert(module <= draft->modules->len);
    FunctionRow row = {.module = module, .name = draft_intern(draft, name), .entry_addr = entry_addr};
    return g_array_append_val(draft->functions, row)->len;
}

void draft_mark_system_function(Draft *draft, FunctionId function)
{
    draft_function_row(draft, function)->is_system = true;
}

void draft_set_function_source(Draft *draft, FunctionId function, const char *file, int line)
{
    FunctionRow *row = draft_function_row(draft, function);
    row->file = draft_intern(draft, file);
    row->line = line;
}

CallFigures call_figures_unmeasured(void)
{
    const double none = UNMEASURED;
    return (CallFigures){none, false, false, none, none, none, none, none, none, none, none, none, none};
}

void draft_set_function_calls(Draft *draft, FunctionId function, const CallFigures *figures)
{
    FunctionRow *row = draft_function_row(draft, function);
    g_free(row->figures);
    row->figures = g_memdup2(figures, sizeof *figures);
}

void draft_add_latency(Draft *draft, FunctionId function, double from_ns, double to_ns, double calls)
{
    LatencyRow row = {function, from_ns, to_ns, calls};
    g_array_append_val(draft->latencies, row);
}

static size_t context_hash(const ContextKey *key)
{
    const uint64_t golden = 0x9e3779b97f4a7c15;
    uint64_t hash = ((uint64_t)key->parent << 32 | key->function) * golden;
    hash = (hash ^ hash >> 32 ^ ((uint64_t)(uint32_t)key->thread << 32 | (uint32_t)key->site)) * golden;
    return hash >> 32;
}

/* The slot that holds the key's id, or the empty one where it belongs. */
static ContextId *context_slot(const Draft *draft, const ContextKey *key)
{
    for (size_t at = context_hash(key);; at++) {
        ContextId *slot = &draft->context_slots[at & (draft->context_slot_count - 1)];
        if (!*slot || memcmp(draft_context_key(draft, *slot), key, sizeof *key) == 0)
            return slot;
    }
}

static void context_slots_grow(Draft *draft)
{
    g_free(draft->context_slots);
    draft->context_slot_count *= 2;
    draft->context_slots = g_new0(ContextId, draft->context_slot_count);
    for (ContextId id = 1; id <= draft->contexts->len; id++)
        *context_slot(draft, draft_context_key(draft, id)) = id;
}

ContextId draft_context(Draft *draft, const ContextKey *key)
{
    ContextId *slot = context_slot(draft, key);
    if (*slot)
        return *slot;
    g_assert(key->parent <= draft->contexts->len && key->function <= draft->functions->len);
    ContextId id = g_array_append_vals(draft->contexts, key, 1)->len;
    *slot = id;
    if (id > draft->context_slot_count / 2)
        context_slots_grow(draft);
    return id;
}

GArray *draft_take_contexts(Draft *draft)
{
    GArray *contexts = draft->contexts;
    draft->contexts = ROWS_OF(ContextKey);
    memset(draft->context_slots, 0, draft->context_slot_count * sizeof(ContextId));
    return contexts;
}

ObjectId draft_object(Draft *draft, ObjectKind kind, const char *name)
{
    ObjectRow row = {kind, draft_intern(draft, name)};
    ObjectId id = GPOINTER_TO_UINT(g_hash_table_lookup(draft->object_ids[kind], row.name));
    if (!id) {
        id = g_array_append_val(draft->objects, row)->len;
        g_hash_table_insert(draft->object_ids[kind], (void *)row.name, GUINT_TO_POINTER(id));
    }
    return id;
}

ThreadRow *draft_thread(Draft *draft, int32_t process, int32_t thread)
{
    ThreadRow *row = draft_find_thread(draft, thread);
    if (!row) {
        row = g_new(ThreadRow, 1);
        *row = (ThreadRow){process, thread, .rank = NO_RANK, .faults_per_s = UNMEASURED, UNMEASURED, UNMEASURED};
        g_ptr_array_add(draft->threads, row);
        g_hash_table_insert(draft->threads_by_id, GINT_TO_POINTER(thread), row);
    }
    return row;
}

SampleId draft_add_sample(Draft *draft, const SampleRow *sample)
{
    g_assert(sample->context >= 1 && sample->context <= draft->contexts->len);
    const ContextKey *key = draft_context_key(draft, sample->context);
    ThreadRow *thread = draft_thread(draft, key->process, key->thread);
    thread->sampled_ns[sample->state] += sample->weight_ns;
    thread->running_samples += sample->state == THREAD_RUNNING;
    return g_array_append_vals(draft->samples, sample, 1)->len;
}

void draft_prolong_sample(Draft *draft, SampleId sample, int64_t weight_ns)
{
    SampleRow *row = draft_sample_row(draft, sample);
    row->weight_ns += weight_ns;
    draft_thread_of(draft, row->context)->sampled_ns[row->state] += weight_ns;
}

void draft_add_holder(Draft *draft, const HolderRow *holder)
{
    g_array_append_vals(draft->holders, holder, 1);
}

void draft_add_location(Draft *draft, const LocationRow *location)
{
    LocationRow row = *location;
    row.inlined = draft_intern(draft, row.inlined);
    row.file = draft_intern(draft, row.file);
    g_array_append_val(draft->locations, row);
}

void draft_add_finding(Draft *draft, const FindingRow *finding)
{
    FindingRow row = *finding;
    row.kind = draft_intern(draft, row.kind);
    row.object = draft_intern(draft, row.object);
    row.file = draft_intern(draft, row.file);
    row.loop = draft_intern(draft, row.loop);
    row.holder = draft_intern(draft, row.holder);
    row.explanation = draft_intern(draft, row.explanation);
    g_array_append_val(draft->findings, row);
}

void draft_add_experiment(Draft *draft, const ExperimentRow *experiment)
{
    ExperimentRow row = *experiment;
    row.hypothesis = draft_intern(draft, row.hypothesis);
    row.priority = draft_intern(draft, row.priority);
    row.object = draft_intern(draft, row.object);
    row.loop = draft_intern(draft, row.loop);
    row.verdict = draft_intern(draft, row.verdict);
    g_array_append_val(draft->experiments, row);
}

void draft_add_refinement(Draft *draft, uint32_t parent, uint32_t child)
{
    RefinementRow row = {parent, child};
    g_array_append_val(draft->refinements, row);
}

void draft_add_cost(Draft *draft, int64_t time_ns, double cost)
{
    CostRow row = {time_ns, cost};
    g_array_append_val(draft->costs, row);
}

void draft_drop_costs(Draft *draft)
{
    g_array_set_size(draft->costs, 0);
}
