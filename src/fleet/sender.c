#include "fleet/sender.h"

#include "base/clock.h"
#include "fleet/courier.h"
#include "fleet/random_id.h"
#include "fleet/spool.h"
#include "fleet/spool_file.h"

#include <pthread.h>
#include <signal.h>

#define USUAL_FIRST_RETRY_NS SECONDS
#define LONGEST_RETRY_NS (300 * SECONDS)
#define LONGEST_RETRY_AFTER_NS (3600 * SECONDS)
#define LONGEST_REFUSAL_NS (24 * 3600 * SECONDS)

enum {
    CHOKES_BEFORE_POSTPONING = 4,
    TRIES_WHILE_CLOSING = 3,
    HASTE_WHILE_CLOSING = 8, /* divides the waits */
};

struct Sender {
    Source source;
    uint64_t device, sequence;
    int64_t first_retry_ns;
    bool ignores_held;
    HttpClient *client;
    Courier *courier; /* the thread's alone */
    GThread *thread;

    GMutex lock; /* guards the rest */
    GCond changed;
    Spool *spool;
    GArray *held;          /* until it is taken */
    bool owes_held;        /* a list is due once the spool is empty */
    bool may_ask;          /* a failed request for the list is repeated only after the next batch */
    uint64_t listed_drops; /* the count of drops at the last list */
    unsigned failures;     /* in a row */
    int64_t retry_at_ns;
    int64_t allowed_at_ns; /* by Retry-After */
    int64_t close_at_ns;
    bool has_ended;
    uint64_t batches_sent;
    HttpTraffic traffic;
    char *trouble;
};

static bool is_closing(const Sender *sender)
{
    return sender->close_at_ns != NEVER;
}

/* False once the time has come. */
static bool wait_until(Sender *sender, int64_t time_ns)
{
    if (time_ns != NEVER)
        return g_cond_wait_until(&sender->changed, &sender->lock, time_ns / MICROSECONDS + 1);
    g_cond_wait(&sender->changed, &sender->lock);
    return true;
}

/* Jitter keeps a fleet from coming back all at once. */
static void back_off(Sender *sender, int64_t retry_after_ns)
{
    int64_t wait_ns = sender->first_retry_ns / (is_closing(sender) ? HASTE_WHILE_CLOSING : 1);
    for (unsigned i = 0; i < sender->failures && wait_ns < LONGEST_RETRY_NS; i++)
        wait_ns *= 2;
    sender->failures++;
    sender->allowed_at_ns = clock_now_ns() + MIN(retry_after_ns, LONGEST_RETRY_AFTER_NS);
    sender->retry_at_ns =
        sender->allowed_at_ns + (int64_t)(g_random_double_range(0.5, 1) * (double)MIN(wait_ns, LONGEST_RETRY_NS));
}

static void note(Sender *sender, const Outcome *outcome)
{
    sender->traffic = http_client_traffic(sender->client);
    /* A request that closing cut short says less than the failure before it, and nothing if no batch waits. */
    if (outcome->reason && sender->close_at_ns == 0 && (sender->trouble || !spool_next(sender->spool)))
        return;
    g_free(sender->trouble);
    sender->trouble = g_strdup(outcome->reason);
}

static bool is_refused_for_good(SpoolEntry *entry, Verdict verdict)
{
    if (verdict != REFUSED && verdict != CHOKED)
        return verdict == REJECTED;
    if (entry->refusals++ == 0)
        entry->first_refused_ns = clock_now_ns();
    return clock_now_ns() - entry->first_refused_ns >= LONGEST_REFUSAL_NS;
}

static void settle(Sender *sender, SpoolEntry *entry, const Outcome *outcome)
{
    if (outcome->verdict == DELIVERED) {
        spool_remove(sender->spool, entry);
        spool_mark_reported(sender->spool, outcome->drops_reported);
        sender->batches_sent++;
        sender->failures = 0;
    } else if (is_refused_for_good(entry, outcome->verdict)) {
        spool_drop(sender->spool, entry, outcome->reason);
        g_clear_pointer(&sender->trouble, g_free);
    } else {
        if (outcome->verdict == CHOKED && entry->refusals >= CHOKES_BEFORE_POSTPONING)
            spool_postpone(sender->spool, entry);
        back_off(sender, outcome->retry_after_ns);
    }
}

static Outcome send_file(Courier *courier, GBytes *file, uint64_t dropped, GError **error)
{
    g_autoptr(Batch) batch = file ? spool_file_decode(file, error) : NULL;
    if (!batch)
        return (Outcome){REJECTED, .reason = g_strdup((*error)->message)};
    batch->dropped = dropped;
    return courier_send(courier, batch);
}

static void send_entry(Sender *sender, SpoolEntry *entry)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) file = spool_read(entry, &error);
    uint64_t dropped = spool_tally(sender->spool)->unreported;
    entry->is_in_use = true;
    g_mutex_unlock(&sender->lock);
    Outcome outcome = send_file(sender->courier, file, dropped, &error);
    g_mutex_lock(&sender->lock);
    entry->is_in_use = false;
    sender->may_ask = true;
    sender->owes_held |= entry->has_details;
    note(sender, &outcome);
    settle(sender, entry, &outcome);
    g_free(outcome.reason);
}

static void fetch_held(Sender *sender)
{
    g_mutex_unlock(&sender->lock);
    Outcome outcome = courier_fetch_held(sender->courier);
    g_mutex_lock(&sender->lock);
    note(sender, &outcome);
    g_free(outcome.reason);
    sender->may_ask = false;
    if (outcome.retry_after_ns)
        back_off(sender, outcome.retry_after_ns);
    sender->owes_held = outcome.verdict != DELIVERED || spool_next(sender->spool);
    if (!sender->owes_held) {
        g_clear_pointer(&sender->held, g_array_unref);
        sender->held = g_array_copy((GArray *)courier_held(sender->courier));
        sender->listed_drops = spool_tally(sender->spool)->dropped;
    }
}

static bool should_fetch_held(const Sender *sender)
{
    return !sender->ignores_held && sender->may_ask &&
           (sender->owes_held || courier_wants_held(sender->courier) ||
            sender->listed_drops != spool_tally(sender->spool)->dropped);
}

static bool is_finished(const Sender *sender)
{
    return is_closing(sender) && (!spool_next(sender->spool) || sender->failures >= TRIES_WHILE_CLOSING ||
                                  MAX(sender->retry_at_ns, clock_now_ns()) >= sender->close_at_ns);
}

static void *serve(void *data)
{
    Sender *sender = data;
    g_mutex_lock(&sender->lock);
    while (!is_finished(sender)) {
        SpoolEntry *entry = spool_next(sender->spool);
        if (!entry && !should_fetch_held(sender))
            wait_until(sender, NEVER);
        else if (clock_now_ns() < sender->retry_at_ns)
            wait_until(sender, sender->retry_at_ns);
        else if (entry)
            send_entry(sender, entry);
        else
            fetch_held(sender);
    }
    sender->has_ended = true;
    g_cond_broadcast(&sender->changed);
    g_mutex_unlock(&sender->lock);
    return NULL;
}

/* It inherits a mask that leaves every signal to the other threads. */
static bool start_thread(Sender *sender, GError **error)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    sender->thread = g_thread_try_new("sender", serve, sender, error);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return sender->thread != NULL;
}

static void sender_free(Sender *sender)
{
    source_clear(&sender->source);
    g_clear_pointer(&sender->courier, courier_free);
    g_clear_pointer(&sender->client, http_client_free);
    g_clear_pointer(&sender->spool, spool_free);
    g_clear_pointer(&sender->held, g_array_unref);
    g_mutex_clear(&sender->lock);
    g_cond_clear(&sender->changed);
    g_free(sender->trouble);
    g_free(sender);
}

static bool connect_parts(Sender *sender, const SenderOptions *options, GError **error)
{
    sender->client = http_client_new(&(HttpOptions){options->url, options->ca_file, options->stall_ns}, error);
    sender->courier = sender->client ? courier_new(sender->client, options, error) : NULL;
    if (sender->courier)
        sender->spool =
            spool_open(options->spool_dir, http_client_url(sender->client), options->most_spool_bytes, error);
    return sender->spool != NULL;
}

Sender *sender_new(const SenderOptions *options, GError **error)
{
    Sender *sender = g_new(Sender, 1);
    *sender = (Sender){
        .source = source_copy(options->source),
        .device = random_id(),
        .first_retry_ns = options->first_retry_ns ?: USUAL_FIRST_RETRY_NS,
        .ignores_held = options->ignores_held,
        .owes_held = true,
        .may_ask = true,
        .close_at_ns = NEVER,
    };
    g_mutex_init(&sender->lock);
    g_cond_init(&sender->changed);
    if (source_check(&sender->source, error) && connect_parts(sender, options, error) && start_thread(sender, error))
        return sender;
    sender_free(sender);
    return NULL;
}

void sender_submit(Sender *sender, Digest *digest, int64_t start_ns, int64_t duration_ns)
{
    g_autoptr(Digest) owned = digest;
    g_autoptr(GError) error = NULL;
    int64_t start_unix_ns = MAX(0, clock_read_ns(CLOCK_REALTIME) - (clock_now_ns() - start_ns));
    Batch batch = {sender->source, sender->device, ++sender->sequence, start_unix_ns, duration_ns, .digest = owned};
    g_autoptr(GBytes) file = spool_file_encode(&batch, &error);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sender->lock);
    if (file)
        spool_add(sender->spool, file, digest->details->len > 0);
    else
        spool_drop(sender->spool, NULL, error->message);
    sender->owes_held |= sender->held != NULL;
    g_clear_pointer(&sender->held, g_array_unref);
    g_cond_broadcast(&sender->changed);
}

GArray *sender_take_held(Sender *sender)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sender->lock);
    return g_steal_pointer(&sender->held);
}

SenderTally sender_tally(Sender *sender)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&sender->lock);
    const SpoolTally *spool = spool_tally(sender->spool);
    return (SenderTally){
        .bytes_sent = sender->traffic.bytes_sent,
        .bytes_received = sender->traffic.bytes_received,
        .batches_sent = sender->batches_sent,
        .batches_dropped = spool->dropped,
        .batches_spooled = spool->waiting,
        .trouble = g_strdup(sender->trouble ?: spool->trouble),
    };
}

static void stop_thread(Sender *sender, int64_t patience_ns)
{
    g_mutex_lock(&sender->lock);
    sender->close_at_ns = clock_now_ns() + CLAMP(patience_ns, 0, NEVER / 2);
    sender->retry_at_ns = sender->allowed_at_ns;
    sender->failures = 0;
    g_cond_broadcast(&sender->changed);
    while (!sender->has_ended && spool_next(sender->spool) && wait_until(sender, sender->close_at_ns))
        continue;
    sender->close_at_ns = 0;
    http_client_abort(sender->client);
    g_mutex_unlock(&sender->lock);
    g_thread_join(sender->thread);
}

SenderTally sender_close(Sender *sender, int64_t patience_ns)
{
    stop_thread(sender, patience_ns);
    spool_flush(sender->spool);
    SenderTally tally = sender_tally(sender);
    sender_free(sender);
    return tally;
}
