/* Either store deletes what is old, and nothing that is still needed. */
#include "fleet/collector/retention.h"
#include "support/stores.h"

typedef struct {
    const char *sql, *result;
} Expectation;

static bool is_met(const void *data)
{
    const Expectation *expectation = data;
    g_autofree char *result = store_ask(0, expectation->sql);
    return g_str_equal(result, expectation->result);
}

/* ClickHouse deletes in the background. */
static void await_store(const Collecting *collector, const char *sql, const char *result)
{
    run_await(collector->run, is_met, &(Expectation){sql, result});
}

static void sweep_at(int64_t retention_ns, int64_t now_ns)
{
    g_autoptr(Store) store = store_open_directly();
    g_autoptr(GError) error = NULL;
    if (!retention_sweep(store, retention_ns, now_ns, &error))
        test_fail("%s", error->message);
}

static void old_batches_are_deleted_and_refused(G_GNUC_UNUSED void **state)
{
    g_autoptr(Collecting) keeping = store_collect_via(0, "--retention none");
    send_use(keeping, "shop 1", 1, 1, ago(40 * DAYS), PARSING, SECONDS, "main;parse");
    send_use(keeping, "gone 1", 2, 1, ago(40 * DAYS), SORTING, SECONDS, "main;sort");
    send_use(keeping, "shop 1", 1, 2, ago(20 * DAYS), PARSING, 2 * SECONDS, NULL);
    g_autoptr(Collecting) collector = store_collect();
    await_store(collector, "SELECT count(*) FROM batches", "1");
    await_store(collector, "SELECT count(*) FROM details", "1");
    if (!shard_urls[0])
        await_store(collector, "SELECT count(*) FROM rollups", "1");
    g_autoptr(Run) merged = collecting_merge(collector, "service=shop&from=0");
    assert_self_ns(merged, "parse", 2e9);
    assert_answer(collector, "/", NULL, NULL, 200, "(?s)\\A(?!.*gone).*shop");
    for (int days = -2; days <= 31; days += 33) {
        g_autoptr(Batch) batch = batch_of("shop 1", 1, 3, ago(days * DAYS));
        g_autoptr(GBytes) body = wire_encode(batch, NULL, NULL);
        assert_answer(collector, WIRE_BATCHES_PATH, NULL, body, WIRE_UNACCEPTABLE, "check the device's clock");
    }
}

/* Sweeps are told that days have passed. */
static void definitions_go_only_when_nothing_refers_to_them(G_GNUC_UNUSED void **state)
{
    g_autoptr(Collecting) collector = store_collect();
    g_autoptr(Stream) stream = stream_new();
    g_autoptr(Batch) old = batch_of("shop 1", 1, 1, ago(MINUTE));
    batch_sample(old, PARSING, "main;parse", 100);
    batch_sample(old, SORTING, "main;sort;compare", 100);
    batch_sample(old, NO_PHASE, "main;plain;shared", 100);
    collecting_send(collector, old, stream);
    g_free(send_nameless(collector, "planted", 7, ago(MINUTE)));
    assert_upload(collector, PROGRAMS_DIR "/planted", "", "200");

    g_autoptr(Batch) later = batch_of("shop 1", 1, 2, ago(-15 * DAYS));
    batch_use(later, PARSING, 100 * SECONDS);
    batch_use(later, NO_PHASE, 100 * SECONDS);
    batch_sample(later, NO_PHASE, "main;plain;shared", 100);
    Delivery delivery = {later, .received_ns = ago(0)};
    g_autoptr(GPtrArray) deliveries = g_ptr_array_new();
    g_ptr_array_add(deliveries, &delivery);
    g_autoptr(Store) store = store_open_directly();
    assert_true(store->methods->add(store, deliveries, NULL));

    /* What ClickHouse has yet to delete at one sweep keeps its definitions until a later one. */
    sweep_at(6 * DAYS, ago(-8 * DAYS));
    await_store(collector, "SELECT count(*) FROM batches", "1");
    await_store(collector, "SELECT count(DISTINCT phase) FROM details", "1");
    sweep_at(7 * DAYS, ago(-20 * DAYS));
    await_store(collector, "SELECT count(DISTINCT key) FROM frames", "4");
    await_store(collector, "SELECT count(DISTINCT key) FROM functions", "4");
    await_store(collector, "SELECT count(DISTINCT key) FROM modules", "1");
    await_store(collector, "SELECT count(*) FROM pieces", "0");
    sweep_at(7 * DAYS, ago(-20 * DAYS));
    await_store(collector, "SELECT count(*) FROM debug_files", "0");
    g_autoptr(Run) merged = collecting_merge(collector, "service=shop&from=0&to=4000000000");
    assert_stacks(merged, "", "^;main;(parse|plain;shared)$");
    assert_run_key(merged, "samples", 200);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        WITH_NEW_STORE(old_batches_are_deleted_and_refused),
        WITH_NEW_STORE(definitions_go_only_when_nothing_refers_to_them),
    };
    return stores_suite_run(tests, G_N_ELEMENTS(tests), 0, argc, argv);
}
