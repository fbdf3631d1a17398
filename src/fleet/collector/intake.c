#include "fleet/collector/intake.h"

#include "base/clock.h"
#include "base/scoped.h"
#include "fleet/collector/retention.h"

#define MOST_AHEAD_NS DAYS
#define FAILING_NS (30 * SECONDS)
#define BURST_NS (30 * SECONDS) /* a store's pace binds only once it is this far overdrawn */

enum {
    MOST_WAITING_BYTES = 32 << 20, /* an estimate, of the decoded batches */
    BATCH_BYTES = 4096,
    ROW_BYTES = 128,
};

typedef struct {
    Delivery delivery;
    Exchange *exchange;
} Arrival;

struct Intake {
    Store *store;
    int64_t retention_ns;
    HeldLists *lists;
    Metrics *metrics;
    GThread *writer;
    int64_t paced_until_ns;
    atomic_int_least64_t failing_until_ns;

    GMutex lock; /* of the rest */
    GCond has_arrivals, has_room;
    GPtrArray *waiting; /* Arrival */
    size_t waiting_bytes;
    bool is_closed;
};

static void arrival_free(Arrival *arrival)
{
    g_clear_pointer(&arrival->delivery.batch, batch_free);
    g_bytes_unref(arrival->delivery.addition);
    g_free(arrival);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Arrival, arrival_free)

static GPtrArray *arrivals_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)arrival_free);
}

/* NULL at the end. */
static GPtrArray *await_group(Intake *intake)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&intake->lock);
    while (intake->waiting->len == 0 && !intake->is_closed)
        g_cond_wait(&intake->has_arrivals, &intake->lock);
    while (intake->waiting_bytes < MOST_WAITING_BYTES && clock_now_ns() < intake->paced_until_ns - BURST_NS)
        g_cond_wait_until(&intake->has_arrivals, &intake->lock, (intake->paced_until_ns - BURST_NS) / MICROSECONDS);
    GPtrArray *group = intake->waiting;
    if (group->len == 0)
        return NULL;
    intake->paced_until_ns =
        CLAMP(intake->paced_until_ns, clock_now_ns(), clock_now_ns() + BURST_NS) + intake->store->methods->group_ns;
    intake->waiting = arrivals_new();
    intake->waiting_bytes = 0;
    g_cond_broadcast(&intake->has_room);
    return group;
}

static void acknowledge(const Intake *intake, const Arrival *arrival)
{
    const Delivery *delivery = &arrival->delivery;
    atomic_uint_least64_t *counts = intake->metrics->counts;
    counts[delivery->is_retry ? METRIC_RETRIES : METRIC_BATCHES]++;
    if (!delivery->is_retry) {
        counts[METRIC_BATCH_BYTES] += delivery->body_bytes;
        counts[METRIC_BATCHES_DROPPED] += delivery->batch->dropped;
    }
    if (delivery->batch->digest->details->len > 0)
        held_lists_note_change(intake->lists, &delivery->batch->source);
    exchange_answer(arrival->exchange, WIRE_STORED, NULL, NULL);
}

static void write_group(Intake *intake, const GPtrArray *group)
{
    int64_t start_ns = clock_now_ns();
    g_autoptr(GError) error = NULL;
    bool is_stored = intake->store->methods->add(intake->store, group, &error);
    intake->metrics->counts[METRIC_COMMITS] += is_stored;
    intake->metrics->counts[METRIC_COMMIT_NS] += clock_now_ns() - start_ns;
    intake->failing_until_ns = is_stored ? 0 : clock_now_ns() + FAILING_NS;
    if (!is_stored)
        metrics_note_failure(intake->metrics, error);
    EACH_POINTER (Arrival, arrival, group) {
        if (is_stored)
            acknowledge(intake, arrival);
        else
            exchange_fail(arrival->exchange, error);
    }
}

static void *write_until_closed(void *intake)
{
    for (GPtrArray *group; (group = await_group(intake)); g_ptr_array_unref(group))
        write_group(intake, group);
    return NULL;
}

Intake *intake_new(const StoreOptions *store, int64_t retention_ns, HeldLists *lists, Metrics *metrics, GError **error)
{
    Store *opened = store_open(store, error);
    if (!opened)
        return NULL;
    Intake *intake = g_new(Intake, 1);
    *intake = (Intake){opened, retention_ns, lists, metrics, .waiting = arrivals_new()};
    intake->writer = g_thread_new("writer", write_until_closed, intake);
    return intake;
}

static bool check_date(const Intake *intake, const Delivery *delivery, GError **error)
{
    int64_t start_ns = delivery->batch->start_unix_ns;
    bool is_ahead = start_ns > delivery->received_ns + MOST_AHEAD_NS;
    if (!is_ahead && start_ns >= retention_oldest_batch_ns(intake->retention_ns, delivery->received_ns))
        return true;
    g_autofree char *date = unix_time_text(start_ns);
    g_set_error(error, WIRE_ERROR, WIRE_UNACCEPTABLE, "the batch is dated %s, which is %s; check the device's clock",
                date, is_ahead ? "over a day ahead of the collector" : "older than the collector keeps");
    return false;
}

static bool decode(const Intake *intake, Store *store, const GByteArray *body, Delivery *delivery, GError **error)
{
    g_autoptr(Parcel) parcel = wire_open(body->data, body->len, error);
    if (!parcel)
        return false;
    *delivery =
        (Delivery){NULL, body->len, clock_read_ns(CLOCK_REALTIME), parcel->stream, .offset = parcel->dictionary_bytes};
    int64_t since_ns = retention_oldest_piece_ns(intake->retention_ns, delivery->received_ns);
    g_autoptr(GByteArray) pieces = g_byte_array_new();
    if (parcel->dictionary_bytes > 0 &&
        !store->methods->read_dictionary(store, parcel->stream, since_ns, pieces, error))
        return false;
    g_autoptr(GBytes) dictionary = g_bytes_new_static(pieces->data, pieces->len);
    delivery->batch = wire_decode(parcel, dictionary, &delivery->addition, error);
    delivery->plain_bytes = g_bytes_get_size(parcel->plain);
    return delivery->batch && check_date(intake, delivery, error);
}

static size_t memory_of(const Delivery *delivery)
{
    const Digest *digest = delivery->batch->digest;
    size_t rows = digest->functions->len + digest->frames->len + digest->details->len + digest->calls->len;
    return BATCH_BYTES + delivery->plain_bytes + rows * ROW_BYTES + digest->usages->len * sizeof(DigestUsage);
}

bool intake_take(Intake *intake, Store *store, Exchange *exchange, GError **error)
{
    g_autoptr(Arrival) arrival = g_new0(Arrival, 1);
    arrival->exchange = exchange;
    if (!decode(intake, store, exchange->body, &arrival->delivery, error))
        return false;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&intake->lock);
    while (intake->waiting_bytes >= MOST_WAITING_BYTES)
        g_cond_wait(&intake->has_room, &intake->lock);
    intake->waiting_bytes += memory_of(&arrival->delivery);
    g_ptr_array_add(intake->waiting, g_steal_pointer(&arrival));
    g_cond_signal(&intake->has_arrivals);
    return true;
}

bool intake_is_failing(const Intake *intake)
{
    return clock_now_ns() < intake->failing_until_ns;
}

void intake_abort(Intake *intake)
{
    intake->store->methods->abort(intake->store);
}

void intake_free(Intake *intake)
{
    g_mutex_lock(&intake->lock);
    intake->is_closed = true;
    g_cond_signal(&intake->has_arrivals);
    g_mutex_unlock(&intake->lock);
    g_thread_join(intake->writer);
    g_ptr_array_unref(intake->waiting);
    store_close(intake->store);
    g_free(intake);
}
