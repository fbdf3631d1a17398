#include "search/slow_calls.h"

#include "base/scoped.h"

/* No sample of a running thread is read later than this. One of a long wait may be, but its call is then a slow one. */
#define LATEST_SAMPLE_NS (600 * MILLISECONDS)

enum {
    MOST_WAITING_SAMPLES = 1 << 14, /* of one call */
    MOST_STREAMS = 1 << 12,
};

typedef struct {
    int64_t start_ns;
    int64_t end_ns;
} Span;

/* The calls at one place on one stack. They can't overlap. */
typedef struct {
    GArray *spans;
    GArray *waiting; /* of Observation, after the last of those */
} Stream;

typedef struct {
    uint64_t count;
    double ns;
} Sum;

struct SlowCalls {
    int64_t threshold_ns;
    ObservationListener *listener;
    void *listener_data;
    GHashTable *streams;
    Sum slow, other;
    int64_t longest_ns;
    double sampled_ns;
    double untimed_ns;
};

static void stream_free(void *data)
{
    Stream *stream = data;
    g_array_unref(stream->spans);
    g_array_unref(stream->waiting);
    g_free(stream);
}

SlowCalls *slow_calls_new(int64_t threshold_ns, ObservationListener *listener, void *data)
{
    SlowCalls *calls = g_new(SlowCalls, 1);
    *calls = (SlowCalls){threshold_ns, listener, data, .streams = g_hash_table_new_full(NULL, NULL, NULL, stream_free)};
    return calls;
}

void slow_calls_free(SlowCalls *calls)
{
    g_hash_table_unref(calls->streams);
    g_free(calls);
}

static int compare_time_with_span(const void *time_ns, const void *span)
{
    return *(const int64_t *)time_ns < ((const Span *)span)->start_ns
               ? -1
               : *(const int64_t *)time_ns > ((const Span *)span)->end_ns;
}

static void settle(SlowCalls *calls, const Stream *stream, Observation observation)
{
    const Span *span = stream && stream->spans->len ? bsearch(&observation.row.time_ns, stream->spans->data,
                                                              stream->spans->len, sizeof(Span), compare_time_with_span)
                                                    : NULL;
    bool is_slow = span && span->end_ns - span->start_ns > calls->threshold_ns;
    observation.row.scope = is_slow ? SCOPE_SEARCHED : span ? SCOPE_COMPARED : SCOPE_OUTSIDE;
    calls->sampled_ns += (double)observation.row.weight_ns;
    calls->untimed_ns += span ? 0 : (double)observation.row.weight_ns;
    calls->listener(&observation, calls->listener_data);
}

static void settle_until(SlowCalls *calls, const Stream *stream, int64_t time_ns)
{
    guint left = 0;
    EACH_ITEM (Observation, observation, stream->waiting) {
        if (observation->row.time_ns <= time_ns)
            settle(calls, stream, *observation);
        else
            g_array_index(stream->waiting, Observation, left++) = *observation;
    }
    g_array_set_size(stream->waiting, left);
}

static gboolean has_nothing_waiting(G_GNUC_UNUSED void *key, void *stream, G_GNUC_UNUSED void *data)
{
    return ((const Stream *)stream)->waiting->len == 0;
}

static Stream *stream_of(const SlowCalls *calls, pid_t pid, uint64_t sp)
{
    void *key = (void *)((uint64_t)pid << 42 ^ sp);
    Stream *stream = g_hash_table_lookup(calls->streams, key);
    if (stream)
        return stream;
    if (g_hash_table_size(calls->streams) >= MOST_STREAMS)
        g_hash_table_foreach_remove(calls->streams, has_nothing_waiting, NULL);
    stream = g_new(Stream, 1);
    *stream = (Stream){g_array_new(FALSE, FALSE, sizeof(Span)), g_array_new(FALSE, FALSE, sizeof(Observation))};
    g_hash_table_insert(calls->streams, key, stream);
    return stream;
}

static void forget_old_spans(GArray *spans, int64_t now_ns)
{
    if (spans->len > 1 && g_array_index(spans, Span, spans->len / 2).end_ns < now_ns - LATEST_SAMPLE_NS)
        g_array_remove_range(spans, 0, spans->len / 2);
}

void slow_calls_add_call(SlowCalls *calls, const TimedCall *call)
{
    int64_t ns = call->end_ns - call->start_ns;
    Sum *sum = ns > calls->threshold_ns ? &calls->slow : &calls->other;
    sum->count++;
    sum->ns += (double)ns;
    calls->longest_ns = MAX(calls->longest_ns, ns);
    Stream *stream = stream_of(calls, call->pid, call->sp);
    forget_old_spans(stream->spans, call->end_ns);
    g_array_append_vals(stream->spans, &(Span){call->start_ns, call->end_ns}, 1);
    settle_until(calls, stream, call->end_ns);
}

void slow_calls_add_sample(SlowCalls *calls, const Observation *observation)
{
    Stream *stream = observation->call_sp ? stream_of(calls, observation->pid, observation->call_sp) : NULL;
    bool is_past = stream && stream->spans->len > 0 &&
                   observation->row.time_ns <= g_array_index(stream->spans, Span, stream->spans->len - 1).end_ns;
    if (!stream || is_past) {
        settle(calls, stream, *observation);
        return;
    }
    if (stream->waiting->len == MOST_WAITING_SAMPLES)
        settle_until(calls, stream, NEVER);
    g_array_append_vals(stream->waiting, observation, 1);
}

void slow_calls_finish(SlowCalls *calls, Draft *draft)
{
    GHashTableIter streams;
    g_hash_table_iter_init(&streams, calls->streams);
    for (Stream *stream; g_hash_table_iter_next(&streams, NULL, (void **)&stream);)
        settle_until(calls, stream, NEVER);
    draft_set_integer(draft, "slower_than_ns", calls->threshold_ns);
    draft_set_integer(draft, "calls_slow", (int64_t)calls->slow.count);
    draft_set_integer(draft, "calls_other", (int64_t)calls->other.count);
    draft_set_real(draft, "calls_slow_ns", calls->slow.ns);
    draft_set_real(draft, "calls_other_ns", calls->other.ns);
    draft_set_integer(draft, "call_longest_ns", calls->longest_ns);
    draft_set_real(draft, "untimed_share", calls->untimed_ns / calls->sampled_ns);
}
