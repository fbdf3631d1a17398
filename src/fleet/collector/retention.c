/* Definitions are marked and swept: those that a remaining batch or phase refers to get today's date, and then all with
 * an old date go. A batch that comes meanwhile refers only to what its stream has brought, which has a recent date
 * because old streams are forgotten first. */
#include "fleet/collector/retention.h"

#include "base/clock.h"
#include "base/keys.h"
#include "base/scoped.h"

#define STREAM_NS (7 * DAYS)
#define GRACE_NS HOURS /* for a batch on its way to the store, and for collectors' clocks */
#define LONGEST_PAUSE_NS HOURS

int64_t retention_oldest_batch_ns(int64_t retention_ns, int64_t now_ns)
{
    return MAX(now_ns - retention_ns, 0);
}

int64_t retention_oldest_piece_ns(int64_t retention_ns, int64_t now_ns)
{
    return MAX(now_ns - MIN(retention_ns, STREAM_NS), 0);
}

static bool renew_release(Store *store, const Source *source, int64_t now_ns, GError **error)
{
    Selection all = {{source->service, source->version, (char *[]){NULL}}, 0, NEVER, .has_unused_phases = true};
    g_autoptr(Merge) merge = store_merge(store, &all, error);
    return merge && store->methods->renew_definitions(store, source, merge->digest, now_ns / DAYS, error);
}

static bool renew_definitions(Store *store, int64_t now_ns, GError **error)
{
    g_autoptr(GArray) sightings = store_sightings(store, error);
    g_autoptr(GHashTable) seen = text_numbers_new();
    if (!sightings)
        return false;
    EACH_ITEM (Sighting, sighting, sightings) {
        const Source *source = &sighting->source;
        char *release = g_strdup_printf("%zu:%s%s", strlen(source->service), source->service, source->version);
        if (g_hash_table_add(seen, release) && !renew_release(store, source, now_ns, error))
            return false;
    }
    return true;
}

/* A debug file stays for as long as its module is defined. */
static bool sweep_debug_file(Store *store, const DebugFile *file, GError **error)
{
    g_autoptr(Digest) named = digest_new();
    g_autoptr(Digest) found = digest_new();
    g_autoptr(GArray) keys = g_array_new(FALSE, FALSE, sizeof(Key));
    g_array_append_vals(keys, &(Key){digest_add_module(named, (DigestModule){.build_id = file->build_id})}, 1);
    return store->methods->read_definitions(store, NULL, DEFINITION_MODULE, keys, found, error) &&
           (found->modules->len > 0 || store->methods->drop_debug_file(store, file, error));
}

static bool sweep_debug_files(Store *store, int64_t before_ns, GError **error)
{
    g_autoptr(GArray) files = store_debug_files(store, error);
    if (!files)
        return false;
    EACH_ITEM (DebugFile, file, files)
        if (file->received_ns < before_ns && !sweep_debug_file(store, file, error))
            return false;
    return true;
}

static bool sweep_definitions(Store *store, int64_t before_day, int64_t now_ns, GError **error)
{
    bool has_any = false;
    return store->methods->has_definitions(store, before_day, &has_any, error) &&
           (!has_any ||
            (renew_definitions(store, now_ns, error) && store->methods->drop_definitions(store, before_day, error)));
}

bool retention_sweep(Store *store, int64_t retention_ns, int64_t now_ns, GError **error)
{
    int64_t oldest_ns = retention_oldest_batch_ns(retention_ns, now_ns);
    int64_t graced_ns = MAX(oldest_ns - GRACE_NS, 0);
    if (!store->methods->drop_pieces(store, retention_oldest_piece_ns(retention_ns, now_ns), error))
        return false;
    return oldest_ns == 0 ||
           (store->methods->drop_batches(store, oldest_ns, error) &&
            sweep_definitions(store, graced_ns / DAYS, now_ns, error) && sweep_debug_files(store, graced_ns, error));
}

struct Sweeper {
    Store *store;
    int64_t retention_ns;
    Metrics *metrics;
    GAsyncQueue *stop; /* gets an item at the end */
    GThread *thread;
};

static void *sweep_until_stopped(void *data)
{
    const Sweeper *sweeper = data;
    int64_t pause_ns = CLAMP(sweeper->retention_ns / 10, SECONDS, LONGEST_PAUSE_NS);
    do {
        g_autoptr(GError) error = NULL;
        if (retention_sweep(sweeper->store, sweeper->retention_ns, clock_read_ns(CLOCK_REALTIME), &error))
            sweeper->metrics->counts[METRIC_SWEEPS]++;
        else if (g_async_queue_length(sweeper->stop) <= 0)
            metrics_note_failure(sweeper->metrics, error);
    } while (!g_async_queue_timeout_pop(sweeper->stop, pause_ns / MICROSECONDS));
    return NULL;
}

Sweeper *sweeper_new(const StoreOptions *store, int64_t retention_ns, Metrics *metrics, GError **error)
{
    Store *opened = store_open(store, error);
    if (!opened)
        return NULL;
    Sweeper *sweeper = g_new(Sweeper, 1);
    *sweeper = (Sweeper){opened, retention_ns, metrics, .stop = g_async_queue_new()};
    sweeper->thread = g_thread_new("sweeper", sweep_until_stopped, sweeper);
    return sweeper;
}

void sweeper_free(Sweeper *sweeper)
{
    g_async_queue_push(sweeper->stop, sweeper);
    sweeper->store->methods->abort(sweeper->store);
    g_thread_join(sweeper->thread);
    g_async_queue_unref(sweeper->stop);
    store_close(sweeper->store);
    g_free(sweeper);
}
