#include "fleet/collector/lane.h"

#include "base/clock.h"
#include "base/scoped.h"

#include <stdatomic.h>

struct Lane {
    GThreadPool *threads;
    GPtrArray *stores;
    GAsyncQueue *idle_stores;
    int most_waiting;
    atomic_bool is_aborted;
    LaneServe *serve;
    void *data;
};

typedef struct {
    Exchange *exchange;
    int64_t arrived_ns;
} Job;

static void run_job(void *item, void *data)
{
    g_autofree Job *job = item;
    Lane *lane = data;
    Store *store = g_async_queue_pop(lane->idle_stores);
    if (lane->is_aborted)
        exchange_say(job->exchange, HTTP_UNAVAILABLE, "the collector is stopping");
    else
        lane->serve(store, job->exchange, job->arrived_ns, lane->data);
    g_async_queue_push_front(lane->idle_stores, store);
}

Lane *lane_new(const StoreOptions *store, unsigned threads, int most_waiting, LaneServe *serve, void *data,
               GError **error)
{
    Lane *lane = g_new(Lane, 1);
    *lane = (Lane){NULL,
                   g_ptr_array_new_with_free_func((GDestroyNotify)store_close),
                   g_async_queue_new(),
                   most_waiting,
                   false,
                   serve,
                   data};
    for (Store *opened; lane->stores->len < threads && (opened = store_open(store, error));) {
        g_ptr_array_add(lane->stores, opened);
        g_async_queue_push(lane->idle_stores, opened);
    }
    if (lane->stores->len == threads)
        lane->threads = g_thread_pool_new(run_job, lane, (int)threads, TRUE, NULL);
    else
        g_clear_pointer(&lane, lane_free);
    return lane;
}

void lane_submit(Lane *lane, Exchange *exchange)
{
    if ((int)g_thread_pool_unprocessed(lane->threads) >= lane->most_waiting)
        exchange_say(exchange, HTTP_UNAVAILABLE, "the collector has too many such requests waiting");
    else
        g_thread_pool_push(lane->threads, g_memdup2(&(Job){exchange, clock_now_ns()}, sizeof(Job)), NULL);
}

void lane_abort(Lane *lane)
{
    lane->is_aborted = true;
    EACH_POINTER (Store, store, lane->stores)
        store->methods->abort(store);
}

void lane_free(Lane *lane)
{
    if (lane->threads)
        g_thread_pool_free(lane->threads, FALSE, TRUE);
    g_async_queue_unref(lane->idle_stores);
    g_ptr_array_unref(lane->stores);
    g_free(lane);
}
