/* A collector opens the store that it is told of, or says why it can't. */
#include "support/stores.h"

static void a_newer_store_is_refused(G_GNUC_UNUSED void **state)
{
    collecting_free(store_collect());
    g_free(store_ask(0, shard_urls[0] ? "INSERT INTO format_local VALUES (2)" : "PRAGMA user_version = 2"));
    g_autofree char *options = store_option_words(0);
    g_autoptr(Run) run = run_command("sonde collect --listen 0 %s", options);
    assert_status(run, 2);
    assert_says_one_line(run, "newer sonde \\(store version 2\\)");
}

static void one_server_will_do_and_its_password_is_never_shown(G_GNUC_UNUSED void **state)
{
    const char *address = shard_urls[0] + strlen("http://");
    g_autoptr(Collecting) collector = collecting_start("sonde collect --clickhouse http://sonde:s3cret@%s", address);
    send_use(collector, "shop 1", 1, 1, ago(MINUTE), PARSING, SECONDS, "main;parse");
    collecting_stop(collector);
    assert_null(strstr(collector->run->output, "s3cret"));
    g_autoptr(Collecting) again =
        collecting_start("env SONDE_CLICKHOUSE_CREDENTIALS=sonde:s3cret sonde collect --clickhouse %s", address);
    g_autoptr(Run) merged = collecting_merge(again, "service=shop");
    assert_self_ns(merged, "parse", 1e9);
    const char *const refusals[][2] = {
        {"http://sonde:wr0ng@%s", "\\A(?!.*wr0ng).*answered 401"},
        {"%s --clickhouse-cluster shards", "has 2 servers; give --clickhouse once for each"},
        {"%s --clickhouse-cluster other", "no cluster called other"},
        {"%s --clickhouse-database system", "not a collector's"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(refusals); i++) {
        g_autofree char *options = g_strdup_printf(refusals[i][0], address);
        g_autoptr(Run) run = run_command("sonde collect --listen 0 --clickhouse %s", options);
        assert_status(run, 2);
        assert_says_one_line(run, refusals[i][1]);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        WITH_NEW_STORE(a_newer_store_is_refused),
        /* For ClickHouse alone. */
        WITH_NEW_STORE(one_server_will_do_and_its_password_is_never_shown),
    };
    return stores_suite_run(tests, G_N_ELEMENTS(tests), 1, argc, argv);
}
