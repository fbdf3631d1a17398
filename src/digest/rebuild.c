#include "digest/rebuild.h"

#include "base/keys.h"
#include "base/scoped.h"
#include "digest/phase_labels.h"
#include "digest/weighing.h"
#include "profile/draft_rows.h"

#include <inttypes.h>

enum {
    /* A row for each sample lets readers judge the noise. Past this many, each stands for several. */
    MOST_SAMPLE_ROWS = 40000
};

/* The tables go by key. */
typedef struct {
    const Digest *digest;
    Draft *draft;
    GHashTable *modules, *functions, *contexts, *phases;
    FunctionId unknown, unprofiled;
} Rebuild;

static uint32_t id_of(GHashTable *ids, Key key)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(ids, (void *)key));
}

static uint32_t remember(GHashTable *ids, Key key, uint32_t id)
{
    g_hash_table_insert(ids, (void *)key, GUINT_TO_POINTER(id));
    return id;
}

static FunctionId stand_in(const Rebuild *rebuild, FunctionId *id, const char *name)
{
    return *id = *id ?: draft_add_function(rebuild->draft, 0, name, 0);
}

static ModuleId module_of(const Rebuild *rebuild, Key key)
{
    const DigestModule *module = digest_module(rebuild->digest, key);
    if (!module)
        return 0;
    return id_of(rebuild->modules, key)
               ?: remember(rebuild->modules, key,
                           draft_add_module(rebuild->draft, module->path ?: "", module->build_id));
}

static FunctionId add_function(const Rebuild *rebuild, const DigestFunction *function)
{
    Draft *draft = rebuild->draft;
    ModuleId module = module_of(rebuild, function->module);
    const char *module_name = module ? g_array_index(draft->modules, ModuleRow, module - 1).name : "";
    g_autofree char *by_address =
        function->name ? NULL : g_strdup_printf("%s+0x%" PRIx64, module_name, function->entry_addr);
    FunctionId id = draft_add_function(draft, module, function->name ?: by_address, function->entry_addr);
    if (function->is_system)
        draft_mark_system_function(draft, id);
    return remember(rebuild->functions, function->key, id);
}

static FunctionId function_of(Rebuild *rebuild, Key key)
{
    const DigestFunction *function = digest_function(rebuild->digest, key);
    if (!function)
        return stand_in(rebuild, &rebuild->unknown, "[unknown]");
    return id_of(rebuild->functions, key) ?: add_function(rebuild, function);
}

static ContextId context_of(Rebuild *rebuild, Key stack)
{
    g_autoptr(GPtrArray) missing = g_ptr_array_new();
    const DigestFrame *frame = digest_frame(rebuild->digest, stack);
    if (!frame)
        return draft_context(
            rebuild->draft, &(ContextKey){.function = stack ? function_of(rebuild, 0)
                                                            : stand_in(rebuild, &rebuild->unprofiled, "[unprofiled]")});
    /* The bound is for a store whose frames have been forged into a ring. */
    for (; frame && !id_of(rebuild->contexts, frame->key) && missing->len < rebuild->digest->frames->len;
         frame = digest_frame(rebuild->digest, frame->caller))
        g_ptr_array_add(missing, (void *)frame);
    ContextId context = frame ? id_of(rebuild->contexts, frame->key) : 0;
    for (guint i = missing->len; i-- > 0;) {
        ContextKey key = {context, .site = frame ? frame->offset : 0};
        frame = g_ptr_array_index(missing, i);
        key.function = function_of(rebuild, frame->function);
        context = remember(rebuild->contexts, frame->key, draft_context(rebuild->draft, &key));
    }
    return context;
}

static Key family_of(const DigestUsage *usage)
{
    return usage->family ?: usage->phase;
}

static int compare_longest_first(const void *a, const void *b)
{
    return COMPARE(((const DigestUsage *)b)->cpu_ns, ((const DigestUsage *)a)->cpu_ns);
}

/* The generations of a phase that drifted are one phase to the reader. */
static void add_phases(const Rebuild *rebuild)
{
    g_autoptr(Digest) families = digest_new();
    EACH_ITEM (DigestUsage, usage, rebuild->digest->usages) {
        DigestUsage member = *usage;
        member.phase = family_of(usage);
        if (usage->phase != NO_PHASE)
            digest_add_usage(families, &member);
    }
    g_autoptr(GArray) sorted = g_array_copy(families->usages);
    g_array_sort(sorted, compare_longest_first);
    EACH_ITEM (DigestUsage, family, sorted)
        remember(rebuild->phases, family->phase,
                 draft_add_phase(rebuild->draft, &(PhaseRow){family->cpu_ns, family->intervals,
                                                             .intervals_profiled = family->intervals_profiled}));
}

static uint32_t phase_of(const Rebuild *rebuild, const DigestUsage *usage)
{
    return usage && usage->phase != NO_PHASE ? id_of(rebuild->phases, family_of(usage)) : 0;
}

static void add_portion(Rebuild *rebuild, const Portion *portion, double rows_per_sample)
{
    const DigestFrame *frame = digest_frame(rebuild->digest, portion->stack);
    int64_t left_ns = llround(portion->cpu_ns);
    uint32_t phase = phase_of(rebuild, portion->usage);
    if (phase)
        g_array_index(rebuild->draft->phases, PhaseRow, phase - 1).samples += portion->samples;
    if (left_ns <= 0)
        return;
    SampleRow row = {
        .context = context_of(rebuild, portion->stack), .offset = frame ? frame->offset : 0, .phase = phase};
    for (int64_t rows = CLAMP(llround((double)portion->samples * rows_per_sample), 1, left_ns); rows > 0; rows--) {
        row.weight_ns = left_ns / rows;
        left_ns -= row.weight_ns;
        draft_add_sample(rebuild->draft, &row);
    }
}

static void add_samples(Rebuild *rebuild, const GArray *portions)
{
    double samples = 0;
    double unprofiled_ns = 0;
    EACH_ITEM (Portion, portion, portions) {
        samples += (double)portion->samples;
        unprofiled_ns += portion->stack ? 0 : portion->cpu_ns;
    }
    EACH_ITEM (Portion, portion, portions)
        add_portion(rebuild, portion, fmin(MOST_SAMPLE_ROWS / fmax(samples, 1), 1));
    draft_set_integer(rebuild->draft, "samples", llround(samples));
    draft_set_integer(rebuild->draft, "unprofiled_ns", llround(unprofiled_ns));
}

/* Of one function, over the phases in which it was counted and over all. */
typedef struct {
    double calls, calls_seen;
    double probed_ns;
    double counted_self_ns, self_ns;
} CallSums;

static void add_up_calls(Rebuild *rebuild, GHashTable *sums_by_function, GHashTable *counted)
{
    EACH_ITEM (DigestCalls, calls, rebuild->digest->calls) {
        const DigestUsage *usage = digest_usage(rebuild->digest, calls->phase);
        if (!usage || calls->cpu_ns <= 0)
            continue;
        CallSums *sums = g_hash_table_lookup(sums_by_function, (void *)calls->function);
        if (!sums)
            g_hash_table_insert(sums_by_function, (void *)calls->function, sums = g_new0(CallSums, 1));
        sums->calls += (double)calls->calls * (double)usage->cpu_ns / (double)calls->cpu_ns;
        sums->calls_seen += (double)calls->calls;
        sums->probed_ns += (double)calls->cpu_ns;
        g_hash_table_add(counted, (void *)key_with_number(calls->phase, calls->function));
    }
}

/* In a phase where it was not counted, a function is taken to need the same time for a call. */
static void add_calls(Rebuild *rebuild, const GArray *portions)
{
    g_autoptr(GHashTable) sums_by_function = g_hash_table_new_full(pair_hash, NULL, NULL, g_free);
    g_autoptr(GHashTable) counted = g_hash_table_new(pair_hash, NULL);
    add_up_calls(rebuild, sums_by_function, counted);
    double cpu_ns = 0;
    EACH_ITEM (Portion, portion, portions) {
        const DigestFrame *frame = digest_frame(rebuild->digest, portion->stack);
        CallSums *sums = frame ? g_hash_table_lookup(sums_by_function, (void *)frame->function) : NULL;
        cpu_ns += portion->cpu_ns;
        if (!sums)
            continue;
        sums->self_ns += portion->cpu_ns;
        if (g_hash_table_contains(counted, (void *)key_with_number(portion->usage->phase, frame->function)))
            sums->counted_self_ns += portion->cpu_ns;
    }
    EACH_ITEM (DigestFunction, function, rebuild->digest->functions) {
        const CallSums *sums = g_hash_table_lookup(sums_by_function, (void *)function->key);
        if (!sums)
            continue;
        CallFigures figures = call_figures_unmeasured();
        figures.calls =
            fmin(sums->calls * (sums->counted_self_ns > 0 ? sums->self_ns / sums->counted_self_ns : 1), 0x1p62);
        figures.calls_seen = sums->calls_seen;
        figures.coverage = fmin(sums->probed_ns / fmax(cpu_ns, 1), 1);
        draft_set_function_calls(rebuild->draft, function_of(rebuild, function->key), &figures);
    }
}

static void add_timeline(const Rebuild *rebuild, const GArray *spans)
{
    EACH_ITEM (Span, span, spans) {
        uint32_t phase = phase_of(rebuild, digest_usage(rebuild->digest, span->phase));
        uint32_t interval = draft_add_interval(rebuild->draft, &(IntervalRow){span->start_ns, span->end_ns, phase,
                                                                              span->cpu_ns, span->intervals_profiled});
        for (uint32_t bucket = 0; span->signature && bucket < SIGNATURE_BUCKETS; bucket++)
            if (span->signature->hits[bucket])
                draft_add_hits(rebuild->draft, &(HitsRow){interval, bucket, span->signature->hits[bucket]});
    }
}

static void count_intervals(const Digest *digest, Draft *draft)
{
    uint64_t intervals = 0;
    uint64_t profiled = 0;
    EACH_ITEM (DigestUsage, usage, digest->usages) {
        intervals += usage->intervals;
        profiled += usage->intervals_profiled;
    }
    draft_set_integer(draft, "intervals", (int64_t)intervals);
    draft_set_integer(draft, "intervals_profiled", (int64_t)profiled);
}

void digest_rebuild(const Digest *digest, const GArray *spans, Draft *draft)
{
    g_autoptr(GHashTable) modules = g_hash_table_new(pair_hash, NULL);
    g_autoptr(GHashTable) functions = g_hash_table_new(pair_hash, NULL);
    g_autoptr(GHashTable) contexts = g_hash_table_new(pair_hash, NULL);
    g_autoptr(GHashTable) phases = g_hash_table_new(pair_hash, NULL);
    Rebuild rebuild = {digest, draft, modules, functions, contexts, .phases = phases};
    g_autoptr(GArray) portions = digest_weigh(digest);
    add_phases(&rebuild);
    add_samples(&rebuild, portions);
    add_calls(&rebuild, portions);
    add_timeline(&rebuild, spans);
    count_intervals(digest, draft);
    phases_label(draft);
}
