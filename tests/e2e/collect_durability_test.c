/* In either store a batch counts just once, whatever is retried, killed or half done. */
#include "support/stores.h"

#include <inttypes.h>
#include <stdatomic.h>

static void a_retry_counts_once_wherever_it_goes_and_whatever_it_says(G_GNUC_UNUSED void **state)
{
    g_autoptr(Collecting) one = store_collect_via(0, "");
    g_autoptr(Collecting) other = store_collect_via(1, "");
    send_use(one, "shop 1", 1, 1, ago(3 * HOURS), PARSING, 5 * SECONDS, "main;parse");
    send_use(other, "shop 1", 1, 1, ago(3 * HOURS), PARSING, 5 * SECONDS, "main;parse");
    send_use(other, "shop 1", 1, 1, ago(MINUTE), SORTING, 6 * SECONDS, "main;sort");
    g_autoptr(Run) merged = collecting_merge(other, "service=shop&from=1d");
    assert_run_key(merged, "batches", 1);
    assert_run_key(merged, "samples", 50);
    assert_self_ns(merged, "parse", 5e9);
    assert_answer(one, "/v1/profile.sonde?service=shop", NULL, NULL, 404, "");
    assert_answer(other, "/metrics", NULL, NULL, 200, "(?s)\nsonde_batches_total 0\n.*\nsonde_batch_retries_total 2\n");
}

enum {
    DEVICES = 4,
    KILLS = 6,
};

static struct {
    GMutex lock;
    char *url;
    atomic_int acknowledged;
    atomic_bool is_over;
} siege;

static void send_until_acknowledged(GBytes *body)
{
    for (;; g_usleep(G_TIME_SPAN_MILLISECOND)) {
        g_mutex_lock(&siege.lock);
        g_autoptr(HttpClient) client = http_client_new(&(HttpOptions){.url = siege.url}, NULL);
        g_mutex_unlock(&siege.lock);
        g_autoptr(HttpReply) reply =
            http_client_send(client, &(HttpRequest){WIRE_BATCHES_PATH, .body = body, .most_reply_bytes = 1000}, NULL);
        if (reply && reply->status != WIRE_STORED)
            g_error("%d %s", reply->status, reply->body->str);
        if (reply)
            return;
    }
}

/* Each batch brings a new stack, which rests on frames of the stream's earlier ones. */
static void *run_device(void *number)
{
    g_autoptr(Stream) stream = stream_new();
    for (uint64_t sequence = 1; !siege.is_over; sequence++, siege.acknowledged++) {
        g_autoptr(Batch) batch = batch_of("shop 1", GPOINTER_TO_UINT(number), sequence, ago(MINUTE));
        g_autofree char *stack = g_strdup_printf("main;work;leaf_%p_%" PRIu64, number, sequence);
        batch_use(batch, PARSING, SECONDS);
        batch_sample(batch, PARSING, stack, 1);
        g_autoptr(GBytes) body = wire_encode(batch, stream, NULL);
        send_until_acknowledged(body);
    }
    return NULL;
}

static bool has_acknowledged(const void *count)
{
    return siege.acknowledged >= *(const int *)count;
}

/* The lock keeps devices from a port that no collector has. */
static void kills_at_random_instants_lose_and_double_nothing(G_GNUC_UNUSED void **state)
{
    g_autoptr(Collecting) collector = store_collect();
    siege.url = collector->url;
    GThread *devices[DEVICES];
    for (int i = 0; i < DEVICES; i++)
        devices[i] = g_thread_new("device", run_device, GINT_TO_POINTER(i + 1));
    for (int kills = 1; kills <= KILLS; kills++) {
        run_await(collector->run, has_acknowledged, &(int){siege.acknowledged + 1});
        g_usleep(g_random_int_range(0, 60 * 1000));
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&siege.lock);
        collecting_free(collector);
        collector = store_collect_via(kills % SHARDS, "");
        siege.url = collector->url;
    }
    siege.is_over = true;
    for (int i = 0; i < DEVICES; i++)
        g_thread_join(devices[i]);
    g_autoptr(Run) merged = collecting_merge(collector, "service=shop");
    assert_run_key(merged, "batches", siege.acknowledged);
    assert_run_key(merged, "samples", siege.acknowledged);
    assert_run_key(merged, "cpu_ns", siege.acknowledged * 1e9);
    assert_query_between(merged, siege.acknowledged, siege.acknowledged,
                         "SELECT count(*) FROM functions WHERE function GLOB 'leaf_*' AND abs(self_ns - 1e9) < 10");
}

static void on_each_shard(const char *sql)
{
    for (int shard = 0; shard < SHARDS; shard++)
        g_free(store_ask(shard, sql));
}

static void a_batch_that_was_half_inserted_counts_once_after_its_retry(G_GNUC_UNUSED void **state)
{
    g_autoptr(Collecting) collector = store_collect();
    g_autoptr(Batch) batch = batch_of("shop 1", 1, 1, ago(MINUTE));
    batch_use(batch, PARSING, SECONDS);
    batch_sample(batch, PARSING, "main;parse", 50);
    g_autoptr(GBytes) body = wire_encode(batch, NULL, NULL);
    on_each_shard("RENAME TABLE batches_local TO away");
    assert_answer(collector, WIRE_BATCHES_PATH, NULL, body, WIRE_UNAVAILABLE, "batches_local");
    assert_answer(collector, "/health", NULL, NULL, WIRE_UNAVAILABLE, "");
    on_each_shard("RENAME TABLE away TO batches_local");
    collecting_send(collector, batch, NULL);
    on_each_shard("TRUNCATE TABLE receipts_local");
    collecting_send(collector, batch, NULL);
    send_use(collector, "shop 1", 2, 1, ago(MINUTE), PARSING, SECONDS, NULL);
    for (int shard = 0; shard < SHARDS; shard++) {
        g_autofree char *rows = store_ask(shard, "SELECT count() FROM batches_local");
        assert_string_equal(rows, shard ? "2" : "1");
    }
    g_autoptr(Run) merged = collecting_merge(collector, "service=shop");
    assert_run_key(merged, "batches", 2);
    assert_run_key(merged, "samples", 50);
    assert_self_ns(merged, "parse", 2e9);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        WITH_NEW_STORE(a_retry_counts_once_wherever_it_goes_and_whatever_it_says),
        WITH_NEW_STORE(kills_at_random_instants_lose_and_double_nothing),
        /* For ClickHouse alone. */
        WITH_NEW_STORE(a_batch_that_was_half_inserted_counts_once_after_its_retry),
    };
    return stores_suite_run(tests, G_N_ELEMENTS(tests), 1, argc, argv);
}
