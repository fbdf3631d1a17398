/* Either store gives back what devices sent, selected, added up and named. */
#include "support/stores.h"

#include <inttypes.h>

static void assert_merged_cpu_s(const Collecting *collector, const char *query, double seconds)
{
    g_autoptr(Run) merged = collecting_merge(collector, query);
    assert_run_key(merged, "cpu_ns", seconds * SECONDS);
}

static void a_phase_is_explained_by_details_from_any_device_and_time(G_GNUC_UNUSED void **state)
{
    g_autoptr(Collecting) collector = store_collect();
    g_autoptr(Batch) first = batch_of("shop 1.0", 1, 1, ago(5 * HOURS));
    batch_use(first, PARSING, 7 * SECONDS);
    batch_sample(first, PARSING, "main;parse", 30);
    Key lex = batch_sample(first, PARSING, "main;parse;lex", 10);
    digest_add_calls(first->digest, &(DigestCalls){PARSING, lex, 500, SECONDS});
    collecting_send(collector, first, NULL);
    send_use(collector, "shop 2.0", 9, 1, ago(5 * HOURS), PARSING, SECONDS, "main;of_another_version");
    send_use(collector, "shop 1.0", UINT64_MAX, 1, ago(30 * MINUTE), PARSING, 12 * SECONDS, NULL);
    send_use(collector, "shop 1.0", 2, 1, ago(20 * MINUTE), PARSING, 28 * SECONDS, NULL);
    g_autoptr(Batch) last = batch_of("shop 1.0", 2, 2, ago(10 * MINUTE));
    last->dropped = 3;
    batch_use(last, SORTING, 5 * SECONDS);
    collecting_send(collector, last, NULL);

    g_autoptr(Run) merged = collecting_merge(collector, "service=shop&version=1.0");
    assert_self_ns(merged, "parse", 30e9);
    assert_self_ns(merged, "lex", 10e9);
    assert_self_ns(merged, "[unprofiled]", 5e9);
    assert_some_row(merged, "functions WHERE function = 'lex' AND calls = 500 * 40 AND module = 'app'");
    assert_true(query_stacks(merged, "^;main;parse;lex$") == 10);
    assert_run_key(merged, "devices", 2);
    assert_run_key(merged, "batches", 3);
    assert_run_key(merged, "batches_dropped", 3);
    assert_run_key(merged, "intervals", 30);
    assert_query_between(merged, 21 * MINUTE, 21 * MINUTE + 30 * SECONDS,
                         "SELECT value FROM run WHERE key = 'wall_ns'");
    assert_query_between(merged, 45e9 - 200, 45e9 + 200, "SELECT sum(cpu_ns) FROM intervals");
    assert_query_between(merged, 28e9 - 200, 28e9 + 200,
                         "SELECT sum(cpu_ns) FROM intervals WHERE start_ns BETWEEN 590e9 AND 690e9");
    collecting_stop(collector);
}

static void batches_are_selected_by_version_labels_and_time(G_GNUC_UNUSED void **state)
{
    g_autoptr(Collecting) collector = store_collect_via(0, "--retention none");
    const int64_t noon_ns = 1700049600 * SECONDS; /* 2023-11-15T12:00:00Z */
    send_use(collector, "shop 1 role=web zone=eu", 1, 1, noon_ns, NO_PHASE, 1 * SECONDS, "main;a");
    send_use(collector, "shop 1 role=db zone=eu", 2, 1, noon_ns, NO_PHASE, 2 * SECONDS, "main;b");
    send_use(collector, "shop  zone=us", 3, 1, noon_ns, NO_PHASE, 4 * SECONDS, "main;c");
    send_use(collector, "shop 1 role=web zone=eu", 1, 2, noon_ns + MINUTE, NO_PHASE, 8 * SECONDS, "main;d");
    send_use(collector, "shopping 1", 4, 1, noon_ns, NO_PHASE, 16 * SECONDS, "main;e");
    send_use(collector, "shop 1", 5, 1, ago(2 * HOURS), NO_PHASE, 32 * SECONDS, "main;f");

    assert_merged_cpu_s(collector, "service=shop&from=0", 47);
    assert_merged_cpu_s(collector, "service=shop&from=0&version=1", 43);
    assert_merged_cpu_s(collector, "service=shop&from=0&version=", 4);
    assert_merged_cpu_s(collector, "service=shop&from=0&version=*&label=zone=eu&label=", 11);
    assert_merged_cpu_s(collector, "service=shop&from=0&label=zone%3Deu&label=role=db", 2);
    assert_merged_cpu_s(collector, "service=shop&from=1700049600&to=1700049660", 7);
    assert_merged_cpu_s(collector, "service=shop&from=2023-11-15T13:01:00+01:00&to=2023-11-16", 8);
    assert_merged_cpu_s(collector, "service=shop&to=2023-11-15%2012:01", 7);
    assert_merged_cpu_s(collector, "service=shop&from=2h30m&to=now-1h", 32);
    g_autoptr(Run) merged = collecting_merge(collector, "service=shop&from=0&label=role=web");
    assert_self_ns(merged, "a", 1e9);
    assert_self_ns(merged, "d", 8e9);
    assert_no_row(merged, "functions WHERE function NOT IN ('main', 'a', 'd')");
    assert_answer(collector, "/v1/profile.sonde?service=shop", NULL, NULL, 404, "no such batches");
    assert_answer(collector, "/", NULL, NULL, 200, "(?s)<h2>shop <small>4 devices.*value=\"zone=eu\">eu · 2");
}

static void stacks_travel_once_in_a_stream_that_any_collector_can_follow(G_GNUC_UNUSED void **state)
{
    g_autoptr(Collecting) one = store_collect_via(0, "");
    g_autoptr(Collecting) other = store_collect_via(1, "");
    g_autoptr(Stream) stream = stream_new();
    const char *stacks[] = {"main;parse", "main;parse;lex", "main;parse;lex;peek"};
    for (int i = 0; i < 3; i++) {
        g_autoptr(Batch) batch = batch_of(i < 2 ? "shop 1" : "shop 2", 1, i + 1, ago(MINUTE));
        batch_use(batch, NO_PHASE, 100 * SECONDS);
        batch_sample(batch, NO_PHASE, stacks[i], 100);
        collecting_send(i % 2 ? other : one, batch, stream);
    }
    g_autoptr(Run) merged = collecting_merge(other, "service=shop&version=2");
    assert_stacks(merged, "", "^;main;parse;lex;peek$");

    g_autoptr(Stream) unsent = stream_new();
    g_autoptr(Batch) batch = batch_of("shop 1", 2, 1, ago(MINUTE));
    batch_sample(batch, PARSING, "main", 1);
    g_bytes_unref(wire_encode(batch, unsent, NULL));
    g_autoptr(GBytes) body = wire_encode(batch, unsent, NULL);
    assert_answer(one, WIRE_BATCHES_PATH, NULL, body, WIRE_UNKNOWN_STREAM, "");
}

#define HELD_PATH WIRE_PHASES_PATH "?service=shop&version=1"

static GArray *held_phases(const Collecting *collector, char **condition)
{
    g_autoptr(HttpReply) reply = collecting_ask(collector, HELD_PATH, NULL, NULL);
    assert_int_equal(reply->status, WIRE_OK);
    if (condition)
        *condition = g_strconcat("If-None-Match: ", reply->etag, NULL);
    return wire_decode_held(reply->body->str, reply->body->len, NULL);
}

static void held_phases_are_those_with_details_and_the_latest_come_first(G_GNUC_UNUSED void **state)
{
    g_autoptr(Collecting) collector = store_collect();
    g_autoptr(GArray) none = held_phases(collector, NULL);
    assert_int_equal(none->len, 0);
    send_use(collector, "shop 1", 1, 1, ago(9 * MINUTE), PARSING, SECONDS, "main;parse");
    send_use(collector, "shop 1", 2, 1, ago(8 * MINUTE), PARSING, SECONDS, "main;lex");
    send_use(collector, "shop 1", 1, 2, ago(7 * MINUTE), SORTING, SECONDS, "main;sort");
    send_use(collector, "shop 1", 1, 3, ago(6 * MINUTE), 3, SECONDS, NULL);
    send_use(collector, "shop 1", 1, 4, ago(6 * MINUTE), NO_PHASE, SECONDS, "main");
    send_use(collector, "shop 2", 1, 5, ago(6 * MINUTE), 4, SECONDS, "main");
    g_autofree char *condition = NULL;
    g_autoptr(GArray) held = held_phases(collector, &condition);
    const HeldPhase *phases = (const HeldPhase *)held->data;
    assert_true(held->len == 2 && phases[0].phase == SORTING && phases[1].phase == PARSING);
    assert_true(phases[1].samples == 100 && phases[1].signature.hits[1] == signature_total(&phases[1].signature));

    send_use(collector, "shop 1", 1, 6, ago(5 * MINUTE), PARSING, SECONDS, NULL);
    g_autoptr(Collecting) other = store_collect_via(1, "");
    assert_answer(other, HELD_PATH, condition, NULL, WIRE_UNCHANGED, "^$");
    g_autoptr(Batch) many = batch_of("shop 1", 1, 7, ago(MINUTE));
    for (Key phase = 100; phase < 100 + MOST_HELD_PHASES - 1; phase++)
        batch_sample(many, phase, "main", 1);
    collecting_send(collector, many, NULL);
    assert_answer(collector, HELD_PATH, condition, NULL, WIRE_OK, "");
    g_autoptr(GArray) most = held_phases(collector, NULL);
    assert_true(most->len == MOST_HELD_PHASES && g_array_index(most, HeldPhase, most->len - 1).phase == PARSING);
}

#define HOSTILE "'\"\\');--</select><script>é%s\t\n`?&"

static void hostile_names_stay_text(G_GNUC_UNUSED void **state)
{
    g_autoptr(Collecting) collector = store_collect();
    g_autoptr(Batch) batch = batch_of("a b", 1, 1, ago(MINUTE));
    source_clear(&batch->source);
    batch->source = source_copy(&(Source){HOSTILE, HOSTILE, (char *[]){HOSTILE "=" HOSTILE, NULL}});
    batch_use(batch, PARSING, SECONDS);
    batch_sample(batch, PARSING, "main;'\"\\</script><script>", 1);
    collecting_send(collector, batch, NULL);
    g_autofree char *text = g_uri_escape_string(HOSTILE, NULL, FALSE);
    g_autofree char *query = g_strdup_printf("service=%s&version=%s&label=%s=%s", text, text, text, text);
    g_autoptr(Run) merged = collecting_merge(collector, query);
    assert_self_ns(merged, "'\"\\</script><script>", 1e9);
    assert_some_row(merged, "run WHERE key = 'service' AND value = %Q", HOSTILE);
    assert_answer(collector, "/v1/profile.sonde?service=x'%20OR%20''='", NULL, NULL, 404, "");
    assert_answer(collector, "/", NULL, NULL, 200, "(?s)\\A(?!.*<script).*&lt;script&gt;");
    g_autofree char *page = g_strconcat("/v1/profile.html?", query, NULL);
    assert_answer(collector, page, NULL, NULL, 200, "(?s)\\A(?!.*<script>).*&lt;script&gt;");
}

/* Straight to the store, as one group. They start a tenth of a second apart, and every hundredth has no phase. */
static void add_many(uint64_t count, int64_t start_ns, int64_t cpu_ns)
{
    g_autoptr(Store) store = store_open_directly();
    g_autoptr(GPtrArray) deliveries = g_ptr_array_new();
    for (uint64_t i = 0; i < count; i++) {
        Batch *batch = batch_of("shop 1 zone=eu", 1 + i % 50, 1 + i, start_ns + (int64_t)i * 100 * MILLISECONDS);
        batch_use(batch, i % 100 ? PARSING : NO_PHASE, cpu_ns);
        if (i % 100 == 0)
            batch_sample(batch, NO_PHASE, "main;plain", 1);
        g_ptr_array_add(deliveries, g_memdup2(&(Delivery){batch, .received_ns = ago(0)}, sizeof(Delivery)));
    }
    assert_true(store->methods->add(store, deliveries, NULL));
}

/* SQLite reads rollups for the query without a label. The range begins and ends within one. */
static void many_batches_add_up_exactly(G_GNUC_UNUSED void **state)
{
    g_autoptr(Collecting) collector = store_collect();
    int64_t start_s = ago(HOURS) / MINUTE * 60;
    add_many(11000, start_s * SECONDS, SECONDS);
    for (int has_label = 0; has_label <= 1; has_label++) {
        g_autofree char *query = g_strdup_printf("service=shop&from=%" PRId64 "&to=%" PRId64 "&label=%s", start_s + 10,
                                                 start_s + 1060, has_label ? "zone=eu" : "");
        g_autoptr(Run) merged = collecting_merge(collector, query);
        assert_run_key(merged, "batches", 10500);
        assert_run_key(merged, "devices", 50);
        assert_run_key(merged, "intervals", 105000);
        assert_self_ns(merged, "plain", 105e9);
        assert_self_ns(merged, "[unprofiled]", 10395e9);
    }
}

static void sums_too_large_for_a_profile_are_refused(G_GNUC_UNUSED void **state)
{
    g_autoptr(Collecting) collector = store_collect();
    add_many(4200, ago(30 * MINUTE), WIRE_MOST_SUM);
    assert_answer(collector, "/v1/profile.sonde?service=shop", NULL, NULL, WIRE_UNACCEPTABLE, "narrow the range");
}

static void a_debug_file_names_functions_for_every_collector(G_GNUC_UNUSED void **state)
{
    g_autoptr(Collecting) collector = store_collect();
    g_autofree char *build_id = send_nameless(collector, "planted", 1, ago(MINUTE));
    g_autoptr(Run) before = collecting_merge(collector, "service=shop");
    assert_some_row(before, "functions WHERE function GLOB 'app+0x*' AND self_ns = 1e9");

    run_free(run_native("objcopy --only-keep-debug " PROGRAMS_DIR "/planted planted.debug"));
    run_free(run_native("strip -o stripped " PROGRAMS_DIR "/planted"));
    assert_upload(collector, "planted.debug", "00ff", "build id is [0-9a-f]+, not 00ff.*422");
    assert_upload(collector, "stripped", build_id, "stripped.*422");
    assert_upload(collector, PROGRAM_SOURCES_DIR "/planted.c", build_id, "ELF.*422");
    assert_upload(collector, "planted.debug", build_id, "stored.*200");
    assert_upload(collector, "planted.debug", "", "stored.*200");
    g_autoptr(Collecting) other = store_collect_via(1, "");
    g_autoptr(Run) after = collecting_merge(other, "service=shop");
    assert_some_row(after, "functions WHERE function = 'main' AND self_ns = 1e9 AND file GLOB '*planted.c'");
    assert_answer(other, "/", NULL, NULL, 200, build_id);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        WITH_NEW_STORE(a_phase_is_explained_by_details_from_any_device_and_time),
        WITH_NEW_STORE(batches_are_selected_by_version_labels_and_time),
        WITH_NEW_STORE(stacks_travel_once_in_a_stream_that_any_collector_can_follow),
        WITH_NEW_STORE(held_phases_are_those_with_details_and_the_latest_come_first),
        WITH_NEW_STORE(hostile_names_stay_text),
        WITH_NEW_STORE(many_batches_add_up_exactly),
        WITH_NEW_STORE(sums_too_large_for_a_profile_are_refused),
        WITH_NEW_STORE(a_debug_file_names_functions_for_every_collector),
    };
    return stores_suite_run(tests, G_N_ELEMENTS(tests), 0, argc, argv);
}
