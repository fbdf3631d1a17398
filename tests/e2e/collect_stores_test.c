/* What every store must do. The mode is sqlite, or clickhouse, which runs two shards of Debian's server. */
#include "base/scoped.h"
#include "binary/module.h"
#include "fleet/collector/retention.h"
#include "support/collector.h"
#include "support/loopback.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define PARSING ((Key)0xfedcba9876543210) /* its top bit is set */
#define SORTING ((Key)2)

enum {
    SHARDS = 2
};

static char *shard_urls[SHARDS + 1];

static char *store_options(int shard)
{
    if (!shard_urls[0])
        return g_strconcat("--data ", store_name(), NULL);
    return g_strdup_printf("--clickhouse %s --clickhouse %s --clickhouse-cluster shards --clickhouse-database %s",
                           shard_urls[shard], shard_urls[!shard], store_name());
}

static Collecting *start_via(int shard, const char *options)
{
    g_autofree char *store = store_options(shard);
    return collecting_start("sonde collect %s %s", store, options);
}

static Store *open_store(void)
{
    static StoreOptions options;
    options = (StoreOptions){store_name(), shard_urls[0] ? shard_urls : NULL, store_name(), .cluster = "shards"};
    return store_open(&options, NULL);
}

static Collecting *start(void)
{
    return start_via(0, "");
}

static char *ask_store(int shard, const char *sql)
{
    g_autoptr(Run) run = shard_urls[0] ? run_command("curl -sS --fail-with-body %s/?database=%s -d \"%s\"",
                                                     shard_urls[shard], store_name(), sql)
                                       : run_command("sqlite3 %s/fleet.db \"%s\"", store_name(), sql);
    assert_status(run, 0);
    return g_strdup(g_strstrip(run->output));
}

static void send_use(const Collecting *collector, const char *source, uint64_t device, uint64_t sequence,
                     int64_t start_ns, Key phase, int64_t cpu_ns, const char *stack)
{
    g_autoptr(Batch) batch = batch_of(source, device, sequence, start_ns);
    batch_use(batch, phase, cpu_ns);
    if (stack)
        batch_sample(batch, phase, stack, phase == NO_PHASE ? cpu_ns / SECONDS : 50);
    collecting_send(collector, batch, NULL);
}

static void assert_merged_cpu_s(const Collecting *collector, const char *query, double seconds)
{
    g_autoptr(Run) merged = collecting_merge(collector, query);
    assert_run_key(merged, "cpu_ns", seconds * SECONDS);
}

static void a_phase_is_explained_by_details_from_any_device_and_time(G_GNUC_UNUSED void **state)
{
    g_autoptr(Collecting) collector = start();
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
    g_autoptr(Collecting) collector = start_via(0, "--retention none");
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

static void a_retry_counts_once_wherever_it_goes_and_whatever_it_says(G_GNUC_UNUSED void **state)
{
    g_autoptr(Collecting) one = start_via(0, "");
    g_autoptr(Collecting) other = start_via(1, "");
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

static void stacks_travel_once_in_a_stream_that_any_collector_can_follow(G_GNUC_UNUSED void **state)
{
    g_autoptr(Collecting) one = start_via(0, "");
    g_autoptr(Collecting) other = start_via(1, "");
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
    g_autoptr(Collecting) collector = start();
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
    g_autoptr(Collecting) other = start_via(1, "");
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
    g_autoptr(Collecting) collector = start();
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
    g_autoptr(Store) store = open_store();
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
    g_autoptr(Collecting) collector = start();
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
    g_autoptr(Collecting) collector = start();
    add_many(4200, ago(30 * MINUTE), WIRE_MOST_SUM);
    assert_answer(collector, "/v1/profile.sonde?service=shop", NULL, NULL, WIRE_UNACCEPTABLE, "narrow the range");
}

/* A batch from a device with no symbols, whose time all goes to the main of one of the tests' programs. */
static char *send_nameless(const Collecting *collector, const char *program, uint64_t device, int64_t start_ns)
{
    g_autofree char *path = g_build_filename(PROGRAMS_DIR, program, NULL);
    g_autoptr(Module) file = module_open(open(path, O_RDONLY), path, NULL);
    g_autoptr(Batch) batch = batch_of("shop 1", device, 1, start_ns);
    Key module = digest_add_module(batch->digest, (DigestModule){0, "/opt/app", module_build_id(file)});
    uint64_t entry_addr = function_entry(module_function_named(file, "main"));
    Key function = digest_add_function(batch->digest, (DigestFunction){.module = module, .entry_addr = entry_addr});
    Key stack = digest_add_frame(batch->digest, (DigestFrame){.function = function, .offset = 1});
    digest_add_detail(batch->digest, &(DigestDetail){device, stack, 1, 10, SECONDS});
    batch_use(batch, device, SECONDS);
    collecting_send(collector, batch, NULL);
    return g_strdup(module_build_id(file));
}

static void assert_upload(const Collecting *collector, const char *file, const char *build_id, const char *regex)
{
    g_autoptr(Run) run = run_command("curl -sS -w %%{http_code} -T %s %s/v1/debug%s%s", file, collector->url,
                                     *build_id ? "/" : "", build_id);
    if (!g_regex_match_simple(regex, run->output, G_REGEX_DOTALL, 0))
        run_fail(run, "expected /%s/", regex);
}

static void a_debug_file_names_functions_for_every_collector(G_GNUC_UNUSED void **state)
{
    g_autoptr(Collecting) collector = start();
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
    g_autoptr(Collecting) other = start_via(1, "");
    g_autoptr(Run) after = collecting_merge(other, "service=shop");
    assert_some_row(after, "functions WHERE function = 'main' AND self_ns = 1e9 AND file GLOB '*planted.c'");
    assert_answer(other, "/", NULL, NULL, 200, build_id);
}

typedef struct {
    const char *sql, *result;
} Expectation;

static bool is_met(const void *data)
{
    const Expectation *expectation = data;
    g_autofree char *result = ask_store(0, expectation->sql);
    return g_str_equal(result, expectation->result);
}

/* ClickHouse deletes in the background. */
static void await_store(const Collecting *collector, const char *sql, const char *result)
{
    run_await(collector->run, is_met, &(Expectation){sql, result});
}

static void sweep_at(int64_t retention_ns, int64_t now_ns)
{
    g_autoptr(Store) store = open_store();
    g_autoptr(GError) error = NULL;
    if (!retention_sweep(store, retention_ns, now_ns, &error))
        test_fail("%s", error->message);
}

static void old_batches_are_deleted_and_refused(G_GNUC_UNUSED void **state)
{
    g_autoptr(Collecting) keeping = start_via(0, "--retention none");
    send_use(keeping, "shop 1", 1, 1, ago(40 * DAYS), PARSING, SECONDS, "main;parse");
    send_use(keeping, "gone 1", 2, 1, ago(40 * DAYS), SORTING, SECONDS, "main;sort");
    send_use(keeping, "shop 1", 1, 2, ago(20 * DAYS), PARSING, 2 * SECONDS, NULL);
    g_autoptr(Collecting) collector = start();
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
    g_autoptr(Collecting) collector = start();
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
    g_autoptr(Store) store = open_store();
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

static void a_newer_store_is_refused(G_GNUC_UNUSED void **state)
{
    collecting_free(start());
    g_free(ask_store(0, shard_urls[0] ? "INSERT INTO format_local VALUES (2)" : "PRAGMA user_version = 2"));
    g_autofree char *options = store_options(0);
    g_autoptr(Run) run = run_command("sonde collect --listen 0 %s", options);
    assert_status(run, 2);
    assert_says_one_line(run, "newer sonde \\(store version 2\\)");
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
    g_autoptr(Collecting) collector = start();
    siege.url = collector->url;
    GThread *devices[DEVICES];
    for (int i = 0; i < DEVICES; i++)
        devices[i] = g_thread_new("device", run_device, GINT_TO_POINTER(i + 1));
    for (int kills = 1; kills <= KILLS; kills++) {
        run_await(collector->run, has_acknowledged, &(int){siege.acknowledged + 1});
        g_usleep(g_random_int_range(0, 60 * 1000));
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&siege.lock);
        collecting_free(collector);
        collector = start_via(kills % SHARDS, "");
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
        g_free(ask_store(shard, sql));
}

static void a_batch_that_was_half_inserted_counts_once_after_its_retry(G_GNUC_UNUSED void **state)
{
    g_autoptr(Collecting) collector = start();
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
        g_autofree char *rows = ask_store(shard, "SELECT count() FROM batches_local");
        assert_string_equal(rows, shard ? "2" : "1");
    }
    g_autoptr(Run) merged = collecting_merge(collector, "service=shop");
    assert_run_key(merged, "batches", 2);
    assert_run_key(merged, "samples", 50);
    assert_self_ns(merged, "parse", 2e9);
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

static void die_with_parent(G_GNUC_UNUSED void *unused)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static void start_shards(const char *folder, GPid pids[SHARDS])
{
    int ports[2 * SHARDS];
    for (int i = 0; i < 2 * SHARDS; i++)
        ports[i] = find_free_port();
    for (int i = 0; i < SHARDS; i++) {
        g_autofree char *line = g_strdup_printf(START_CLICKHOUSE " %s/%d %d %d %d %d", folder, i, ports[i],
                                                ports[SHARDS + i], ports[SHARDS], ports[SHARDS + 1]);
        g_auto(GStrv) argv = g_strsplit(line, " ", -1);
        g_spawn_async(NULL, argv, NULL, G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_STDERR_TO_DEV_NULL, die_with_parent, NULL,
                      &pids[i], NULL);
        shard_urls[i] = g_strdup_printf("http://127.0.0.1:%d", ports[i]);
    }
    for (int i = 0; i < 2 * SHARDS; i++)
        while (!is_listening(&ports[i]) && waitpid(pids[i % SHARDS], NULL, WNOHANG) == 0)
            g_usleep(10 * G_TIME_SPAN_MILLISECOND);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        WITH_NEW_STORE(a_phase_is_explained_by_details_from_any_device_and_time),
        WITH_NEW_STORE(batches_are_selected_by_version_labels_and_time),
        WITH_NEW_STORE(a_retry_counts_once_wherever_it_goes_and_whatever_it_says),
        WITH_NEW_STORE(stacks_travel_once_in_a_stream_that_any_collector_can_follow),
        WITH_NEW_STORE(held_phases_are_those_with_details_and_the_latest_come_first),
        WITH_NEW_STORE(hostile_names_stay_text),
        WITH_NEW_STORE(many_batches_add_up_exactly),
        WITH_NEW_STORE(sums_too_large_for_a_profile_are_refused),
        WITH_NEW_STORE(a_debug_file_names_functions_for_every_collector),
        WITH_NEW_STORE(old_batches_are_deleted_and_refused),
        WITH_NEW_STORE(definitions_go_only_when_nothing_refers_to_them),
        WITH_NEW_STORE(a_newer_store_is_refused),
        WITH_NEW_STORE(kills_at_random_instants_lose_and_double_nothing),
        /* The last two are for ClickHouse alone. */
        WITH_NEW_STORE(a_batch_that_was_half_inserted_counts_once_after_its_retry),
        WITH_NEW_STORE(one_server_will_do_and_its_password_is_never_shown),
    };
    if (argc < 2 || !g_str_equal(argv[1], "clickhouse"))
        return suite_run(tests, G_N_ELEMENTS(tests) - 2, argc, argv);
    g_autofree char *folder = g_dir_make_tmp("sonde-clickhouse-XXXXXX", NULL);
    GPid pids[SHARDS];
    start_shards(folder, pids);
    int status = suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
    for (int i = 0; i < SHARDS; i++)
        if (waitpid(pids[i], NULL, WNOHANG) == 0 && kill(pids[i], SIGKILL) == 0)
            waitpid(pids[i], NULL, 0);
    g_spawn_sync("/", (char *[]){"rm", "-r", folder, NULL}, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, NULL,
                 NULL);
    return status;
}
