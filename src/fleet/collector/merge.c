#include "fleet/collector/merge.h"

#include "base/clock.h"
#include "base/keys.h"
#include "base/scoped.h"
#include "digest/rebuild.h"
#include "fleet/collector/http/exchange.h"
#include "fleet/wire.h"

typedef struct {
    double cpu_ns[MERGE_SLICES];
    double intervals_profiled[MERGE_SLICES];
} Slices;

Merge *merge_new(void)
{
    Merge merge = {digest_new(), .slice_ns = 1, .slices = g_hash_table_new_full(pair_hash, NULL, NULL, g_free)};
    return g_memdup2(&merge, sizeof merge);
}

void merge_free(Merge *merge)
{
    digest_free(merge->digest);
    g_hash_table_unref(merge->slices);
    g_free(merge);
}

void merge_set_extent(Merge *merge, int64_t start_ns, int64_t end_ns)
{
    merge->start_ns = start_ns;
    merge->end_ns = MAX(end_ns, start_ns + 1);
    merge->slice_ns = (merge->end_ns - start_ns + MERGE_SLICES - 1) / MERGE_SLICES;
}

int64_t merge_boundary(const Merge *merge, int64_t unix_ns)
{
    return (unix_ns - merge->start_ns + merge->slice_ns / 2) / merge->slice_ns;
}

int64_t merge_admit(Merge *merge, double sum)
{
    merge->load += fabs(sum);
    return merge->load < MERGE_MOST_LOAD ? (int64_t)sum : 0;
}

static Slices *slices_of(const Merge *merge, Key phase)
{
    Slices *slices = g_hash_table_lookup(merge->slices, (void *)phase);
    if (!slices)
        g_hash_table_insert(merge->slices, (void *)phase, slices = g_new0(Slices, 1));
    return slices;
}

void merge_add_usage(Merge *merge, const DigestUsage *usage, int64_t first_boundary, int64_t last_boundary)
{
    uint64_t hits_bound = 0;
    for (int i = 0; i < SIGNATURE_BUCKETS; i++)
        hits_bound |= usage->signature.hits[i];
    merge->load += (double)usage->intervals + (double)usage->intervals_profiled + (double)usage->cpu_ns +
                   (double)hits_bound * SIGNATURE_BUCKETS;
    if (merge->load >= MERGE_MOST_LOAD)
        return;
    digest_add_usage(merge->digest, usage);
    Slices *slices = slices_of(merge, usage->phase);
    int64_t count = (merge->end_ns - merge->start_ns + merge->slice_ns - 1) / merge->slice_ns;
    int64_t first = CLAMP(first_boundary, 0, count - 1);
    int64_t end = CLAMP(last_boundary, first + 1, count);
    double cpu_ns = (double)usage->cpu_ns / (double)(end - first);
    for (int64_t i = first; i < end; i++)
        slices->cpu_ns[i] += cpu_ns;
    slices->intervals_profiled[first] += (double)usage->intervals_profiled;
}

static GArray *spans_of(const Merge *merge)
{
    GArray *spans = g_array_new(FALSE, FALSE, sizeof(Span));
    for (int64_t i = 0; i < MERGE_SLICES; i++) {
        EACH_ITEM (DigestUsage, usage, merge->digest->usages) {
            const Slices *slices = slices_of(merge, usage->phase);
            Span span = {i * merge->slice_ns, MIN((i + 1) * merge->slice_ns, merge->end_ns - merge->start_ns),
                         usage->phase, llround(slices->cpu_ns[i]),
                         .intervals_profiled = (uint32_t)MIN(slices->intervals_profiled[i], UINT32_MAX)};
            if (span.cpu_ns > 0)
                g_array_append_val(spans, span);
        }
    }
    return spans;
}

static void describe_selection(const Selection *selection, Draft *draft)
{
    const Source *source = &selection->source;
    g_autofree char *labels = g_strjoinv(" ", source->labels);
    const char *version = source->version ?: "";
    g_autofree char *command =
        g_strconcat(source->service, *version ? " " : "", version, *labels ? " " : "", labels, NULL);
    draft_set_text(draft, "mode", "watch");
    draft_set_text(draft, "program", source->service);
    draft_set_text(draft, "command", command);
    draft_set_text(draft, "service", source->service);
    draft_set_text(draft, "version", source->version);
    draft_set_text(draft, "labels", *labels ? labels : NULL);
    draft_set_integer(draft, "from_unix_ns", selection->from_ns);
    draft_set_integer(draft, "to_unix_ns", selection->to_ns);
}

static void describe_batches(const Merge *merge, Draft *draft)
{
    int64_t cpu_ns = 0;
    EACH_ITEM (DigestUsage, usage, merge->digest->usages)
        cpu_ns += usage->cpu_ns;
    draft_set_integer(draft, "cpu_ns", cpu_ns);
    draft_set_integer(draft, "start_unix_ns", merge->start_ns);
    draft_set_integer(draft, "wall_ns", merge->end_ns - merge->start_ns);
    draft_set_integer(draft, "devices", (int64_t)merge->devices);
    draft_set_integer(draft, "batches", (int64_t)merge->batches);
    draft_set_integer(draft, "batches_dropped", (int64_t)MIN(merge->batches_dropped, MERGE_MOST_LOAD));
    draft_set_integer(draft, "bytes_sent", (int64_t)MIN(merge->bytes_sent, MERGE_MOST_LOAD));
}

Draft *merge_rebuild(const Merge *merge, const Selection *selection, GError **error)
{
    g_autofree char *from = unix_time_text(selection->from_ns);
    g_autofree char *to = unix_time_text(selection->to_ns);
    if (merge->batches == 0) {
        g_set_error(error, WIRE_ERROR, HTTP_NOT_FOUND,
                    "no such batches of %s start from %s to %s; the page at / shows what there is",
                    selection->source.service, from, to);
        return NULL;
    }
    if (merge->load >= MERGE_MOST_LOAD) {
        g_set_error(error, WIRE_ERROR, HTTP_UNACCEPTABLE,
                    "the batches from %s to %s add up to more than a profile can hold; narrow the range", from, to);
        return NULL;
    }
    Draft *draft = draft_new();
    g_autoptr(GArray) spans = spans_of(merge);
    digest_rebuild(merge->digest, spans, draft);
    describe_selection(selection, draft);
    describe_batches(merge, draft);
    return draft;
}
