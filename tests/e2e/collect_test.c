/* The collector as a server: its options, its guards and its formats, with the default store. */
#include "base/scoped.h"
#include "fleet/wire_format.h"
#include "support/collector.h"

#include <arpa/inet.h>
#include <signal.h>
#include <sys/resource.h>

#define SEND_TOKEN "for-devices-0123456789"
#define READ_TOKEN "for-people-0123456789"
#define TOKENS "env SONDE_SEND_TOKEN=" SEND_TOKEN " SONDE_READ_TOKEN=" READ_TOKEN
#define BEARER "Authorization: Bearer "
#define PROFILE_OF_SHOP "/v1/profile.sonde?service=shop"

static Collecting *start(const char *prefix, const char *options)
{
    return collecting_start("%s sonde collect --data %s %s", prefix, store_name(), options);
}

static GBytes *body_of(uint64_t sequence)
{
    g_autoptr(Batch) batch = batch_of("shop 1", 1, sequence, ago(MINUTE));
    batch_use(batch, 1, SECONDS);
    batch_sample(batch, 1, "main;parse", 1);
    return wire_encode(batch, NULL, NULL);
}

static int connect_to(const Collecting *collector, const char *start_of_request)
{
    uint16_t port = (uint16_t)strtol(strrchr(collector->url, ':') + 1, NULL, 10);
    struct sockaddr_in address = {AF_INET, htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
    send(fd, start_of_request, strlen(start_of_request), MSG_NOSIGNAL);
    return fd;
}

static void assert_prints(const Run *run, const char *regex)
{
    if (!g_regex_match_simple(regex, run->output, G_REGEX_DOTALL, 0))
        run_fail(run, "standard output does not match /%s/", regex);
}

/* 192.0.2.1 is reserved for examples, so no machine has it and nothing could come to listen there. */
static void bad_options_are_refused_with_their_fix(G_GNUC_UNUSED void **state)
{
    const char *const cases[][3] = {
        {"", "--listen 192.0.2.1:0", "other than loopback needs tokens; give --send-token-file"},
        {"SONDE_SEND_TOKEN=" SEND_TOKEN, "", "one token needs the other"},
        {"SONDE_SEND_TOKEN=" SEND_TOKEN " SONDE_READ_TOKEN=" SEND_TOKEN, "", "the same"},
        {"SONDE_SEND_TOKEN=short SONDE_READ_TOKEN=" READ_TOKEN, "", "send token must be 16"},
        {"", "--send-token-file absent", "absent.*No such file"},
        {"", "--listen localhost:70000", "no address to listen at"},
        {"", "--retention 30", "number and its unit"},
        {"", "--tls-cert cert.pem", "both --tls-cert and --tls-key"},
        {"", "--tls-cert /dev/null --tls-key /dev/null", "both in PEM"},
        {"", "--data here --clickhouse localhost", "leave out --data"},
        {"", "--data /dev/null/below", "cannot make the folder"},
        {"", "--data foreign", "not a collector's store"},
        {"", "operand", "too many arguments"},
    };
    run_free(run_native("sh -c 'mkdir foreign && cp " OLD_PROFILE " foreign/fleet.db'"));
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Run) run = run_command("env %s sonde collect --listen 0 %s", cases[i][0], cases[i][1]);
        assert_status(run, 2);
        assert_says_one_line(run, cases[i][2]);
    }
    run_free(run_native("cmp " OLD_PROFILE " foreign/fleet.db"));
}

static void bad_requests_are_refused_with_their_fix(G_GNUC_UNUSED void **state)
{
    g_autoptr(Collecting) collector = start("", "");
    g_autoptr(GBytes) body = body_of(1);
    g_autoptr(GBytes) cut = g_bytes_new_from_bytes(body, 0, g_bytes_get_size(body) - 1);
    assert_answer(collector, WIRE_BATCHES_PATH, NULL, cut, WIRE_MALFORMED, ".");
    assert_answer(collector, WIRE_BATCHES_PATH, NULL, NULL, 405, "takes POST");
    assert_answer(collector, WIRE_PHASES_PATH, NULL, NULL, 400, "service");
    assert_answer(collector, "/v2/batches", NULL, body, 404, "its index is at /");
    assert_answer(collector, "/v1/profile.pdf?service=shop", NULL, NULL, 404, "no such format");
    assert_answer(collector, "/v1/profile.sonde", NULL, NULL, 400, "name a service");
    assert_answer(collector, PROFILE_OF_SHOP "&lable=a=b", NULL, NULL, 400, "'lable' is no parameter");
    assert_answer(collector, PROFILE_OF_SHOP "&label=a", NULL, NULL, 400, "KEY=VALUE");
    assert_answer(collector, PROFILE_OF_SHOP "&from=2026-13-01", NULL, NULL, 400, "is no time");
    assert_answer(collector, PROFILE_OF_SHOP "&from=1h&to=2h", NULL, NULL, 400, "range is empty");
    assert_answer(collector, "/", NULL, NULL, 200, "Nothing has come yet");
}

static void each_token_gives_its_own_right_alone(G_GNUC_UNUSED void **state)
{
    g_file_set_contents("read.token", READ_TOKEN "\n", -1, NULL);
    g_autoptr(Collecting) collector = start("env SONDE_SEND_TOKEN=" SEND_TOKEN, "--read-token-file read.token");
    g_autoptr(GBytes) body = body_of(1);
    const char *wrong[] = {NULL, BEARER, BEARER "for-devices", BEARER SEND_TOKEN "0", "Authorization: Basic ?"};
    const char *readings[] = {"/", "/metrics", PROFILE_OF_SHOP, "/v1/profile.html?service=shop"};
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++) {
        assert_answer(collector, WIRE_BATCHES_PATH, wrong[i], body, WIRE_UNAUTHORIZED, "send token");
        assert_answer(collector, "/", wrong[i], NULL, WIRE_UNAUTHORIZED, "read token");
    }
    assert_answer(collector, WIRE_BATCHES_PATH, BEARER READ_TOKEN, body, WIRE_UNAUTHORIZED, "");
    assert_answer(collector, WIRE_PHASES_PATH "?service=shop", BEARER READ_TOKEN, NULL, WIRE_UNAUTHORIZED, "");
    assert_answer(collector, PROFILE_OF_SHOP, BEARER READ_TOKEN, NULL, 404, "no such batches");
    assert_answer(collector, WIRE_BATCHES_PATH, BEARER SEND_TOKEN, body, WIRE_STORED, "");
    for (size_t i = 0; i < G_N_ELEMENTS(readings); i++) {
        assert_answer(collector, readings[i], BEARER SEND_TOKEN, NULL, WIRE_UNAUTHORIZED, "");
        assert_answer(collector, readings[i], BEARER READ_TOKEN, NULL, WIRE_OK, "");
    }
    assert_answer(collector, "/health", NULL, NULL, WIRE_OK, "^ok$");
    g_autoptr(Run) browser = run_command("curl -sS --anyauth -u anyone:" READ_TOKEN " %s", collector->url);
    assert_prints(browser, "<h2>shop");
    g_autoptr(Run) upload = run_command("curl -sS -T " PROGRAMS_DIR "/planted %s/v1/debug", collector->url);
    assert_prints(upload, "send token");
}

static void without_tokens_web_pages_can_neither_read_nor_send(G_GNUC_UNUSED void **state)
{
    g_autoptr(Collecting) collector = start("", "");
    g_autoptr(GBytes) body = body_of(1);
    assert_answer(collector, "/", "Host: rebound.example:7447", NULL, 403, "only to localhost");
    assert_answer(collector, "/", "Host: 127.0.0.1.example", NULL, 403, "");
    assert_answer(collector, "/", "Host: localhost:7447", NULL, 200, "");
    assert_answer(collector, "/", "Host: [::1]:7447", NULL, 200, "");
    assert_answer(collector, WIRE_BATCHES_PATH, "Origin: null", body, 403, "web pages");
    assert_answer(collector, PROFILE_OF_SHOP, NULL, NULL, 404, "");
}

static void tls_is_served_and_verified(G_GNUC_UNUSED void **state)
{
    run_free(run_native("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem"
                        " -out cert.pem -subj /CN=test -addext subjectAltName=IP:127.0.0.1"));
    g_autoptr(Collecting) collector = start(TOKENS, "--tls-cert cert.pem --tls-key key.pem");
    assert_null(http_client_send(collector->client, &(HttpRequest){"/health", .most_reply_bytes = 100}, NULL));
    http_client_free(collector->client);
    collector->client = http_client_new(&(HttpOptions){collector->url, .ca_file = "cert.pem"}, NULL);
    g_autoptr(GBytes) body = body_of(1);
    assert_answer(collector, WIRE_BATCHES_PATH, BEARER SEND_TOKEN, body, WIRE_STORED, "");
    g_autoptr(Run) plain = run_command("curl -sS http%s/health", collector->url + strlen("https"));
    assert_int_not_equal(plain->status, 0);
    collecting_stop(collector);
}

static void large_bodies_are_refused_before_they_are_read(G_GNUC_UNUSED void **state)
{
    g_autoptr(Collecting) collector = start("", "--max-debug-file 1M");
    const char *requests[] = {"POST " WIRE_BATCHES_PATH
                              " HTTP/1.1\r\nHost: localhost\r\nContent-Length: 4194305\r\n\r\n",
                              "PUT /v1/debug HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1048577\r\n\r\n"};
    for (size_t i = 0; i < G_N_ELEMENTS(requests); i++) {
        scoped_fd fd = connect_to(collector, requests[i]);
        char line[sizeof "HTTP/1.1 413"] = "";
        recv(fd, line, sizeof line - 1, MSG_WAITALL);
        assert_string_equal(line, "HTTP/1.1 413");
    }
    g_autoptr(Run) chunked =
        run_command("sh -c 'head -c 1100000 /dev/zero | curl -sS -T - %s/v1/debug'", collector->url);
    assert_prints(chunked, "the limit here is 1,048,576 bytes");

    g_autoptr(GByteArray) zeros =
        g_byte_array_new_take(g_malloc0(WIRE_MOST_PLAIN_BYTES + 1), WIRE_MOST_PLAIN_BYTES + 1);
    g_autoptr(GBytes) bomb = wire_seal(&zeros, 1, true);
    assert_true(g_bytes_get_size(bomb) < 10 * 1000);
    assert_answer(collector, WIRE_BATCHES_PATH, NULL, bomb, WIRE_TOO_LARGE, ".");
}

static void a_flood_is_refused(G_GNUC_UNUSED void **state)
{
    g_autoptr(Collecting) collector = start("", "--max-rate 1");
    g_autoptr(HttpReply) reply = NULL;
    int admitted = -1;
    for (; admitted < 1000 && (!reply || reply->status == WIRE_OK); admitted++) {
        g_clear_pointer(&reply, http_reply_free);
        reply = collecting_ask(collector, "/health", NULL, NULL);
    }
    assert_true(admitted >= 10 && reply->status == WIRE_TOO_OFTEN && reply->retry_after_ns > 0);
}

static void idle_and_slow_clients_make_way_for_others(G_GNUC_UNUSED void **state)
{
    g_autoptr(Collecting) collector = start("prlimit --nofile=256", "");
    const char *starts[] = {"", "GET / HT",
                            "POST " WIRE_BATCHES_PATH " HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n1"};
    for (int i = 0; i < 600; i++)
        connect_to(collector, starts[i % 3]);
    g_autoptr(GBytes) body = body_of(1);
    assert_answer(collector, WIRE_BATCHES_PATH, NULL, body, WIRE_STORED, "");
    assert_answer(collector, "/metrics", NULL, NULL, WIRE_OK, "\nsonde_connections_cut_total [3-6]\\d\\d\n");
    collecting_stop(collector);
}

static void limit_files(const Collecting *collector, rlim_t bytes)
{
    assert_int_equal(prlimit(collector->run->pid, RLIMIT_FSIZE, &(struct rlimit){bytes, RLIM_INFINITY}, NULL), 0);
}

static void a_full_disk_loses_and_doubles_nothing(G_GNUC_UNUSED void **state)
{
    g_autoptr(Collecting) collector = start("", "");
    limit_files(collector, 300 * 1000);
    uint64_t sequence = 0;
    for (int status = WIRE_STORED; status == WIRE_STORED && sequence < 1000;) {
        g_autoptr(GBytes) body = body_of(++sequence);
        g_autoptr(HttpReply) reply = collecting_ask(collector, WIRE_BATCHES_PATH, NULL, body);
        status = reply->status;
    }
    g_autoptr(GBytes) refused = body_of(sequence);
    assert_answer(collector, WIRE_BATCHES_PATH, NULL, refused, WIRE_UNAVAILABLE, "disk");
    assert_answer(collector, "/health", NULL, NULL, WIRE_UNAVAILABLE, "failing");
    g_autoptr(Run) meanwhile = collecting_merge(collector, "service=shop");
    assert_run_key(meanwhile, "batches", sequence - 1);

    limit_files(collector, RLIM_INFINITY);
    assert_answer(collector, WIRE_BATCHES_PATH, NULL, refused, WIRE_STORED, "");
    assert_answer(collector, "/health", NULL, NULL, WIRE_OK, "");
    collecting_free(collector);
    collector = start("", "");
    g_autoptr(Run) merged = collecting_merge(collector, "service=shop");
    assert_run_key(merged, "batches", sequence);
    assert_run_key(merged, "samples", sequence);
}

/* The fixture is as version 1 wrote it, and is never made anew. */
static void a_store_of_version_1_opens_whole(G_GNUC_UNUSED void **state)
{
    run_free(run_native("install -D -m 644 " OLD_STORE " old/fleet.db"));
    g_autoptr(Collecting) collector = collecting_start("sonde collect --data old --retention none");
    g_autoptr(Run) merged = collecting_merge(collector, "service=shop&version=1.0&label=zone=eu&from=0");
    assert_run_key(merged, "devices", 2);
    assert_self_ns(merged, "parse", 30e9);
    assert_self_ns(merged, "plain", 6e9);
    assert_some_row(merged, "functions WHERE function = 'lex' AND self_ns = 10e9 AND calls = 20000");
    assert_some_row(merged, "functions WHERE function = 'plain' AND calls = 60");
    g_autoptr(HttpReply) reply = collecting_ask(collector, WIRE_PHASES_PATH "?service=shop&version=1.0", NULL, NULL);
    g_autoptr(GArray) held = wire_decode_held(reply->body->str, reply->body->len, NULL);
    assert_true(held->len == 1 && g_array_index(held, HeldPhase, 0).samples == 40);
}

static void pprof_and_the_page_are_those_of_the_served_profile(G_GNUC_UNUSED void **state)
{
    g_autoptr(Collecting) collector = start("", "");
    g_autoptr(GBytes) body = body_of(1);
    assert_answer(collector, WIRE_BATCHES_PATH, NULL, body, WIRE_STORED, "");
    g_autoptr(Run) pprof = run_command(
        "env PPROF_TMPDIR=. go tool pprof -top -symbolize=none %s/v1/profile.pb.gz?service=shop", collector->url);
    assert_prints(pprof, "1s +100% +100% +1s +100% +parse");
    assert_answer(collector, "/v1/profile.html?service=shop", NULL, NULL, WIRE_OK, "<title>shop");
    g_autoptr(Run) merged = collecting_merge(collector, "service=shop");
    g_autoptr(Run) report = run_command("sonde report %s --flat", merged->profile_path);
    assert_prints(report, "100.*parse");
}

static void other_commands_load_no_http_library(G_GNUC_UNUSED void **state)
{
    g_autoptr(Run) run = run_native("env LD_DEBUG=files sonde --version");
    assert_says(run, "(?s)\\A(?!.*(microhttpd|curl)).*libsqlite3");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        WITH_NEW_STORE(bad_options_are_refused_with_their_fix),
        WITH_NEW_STORE(bad_requests_are_refused_with_their_fix),
        WITH_NEW_STORE(each_token_gives_its_own_right_alone),
        WITH_NEW_STORE(without_tokens_web_pages_can_neither_read_nor_send),
        WITH_NEW_STORE(tls_is_served_and_verified),
        WITH_NEW_STORE(large_bodies_are_refused_before_they_are_read),
        WITH_NEW_STORE(a_flood_is_refused),
        WITH_NEW_STORE(idle_and_slow_clients_make_way_for_others),
        WITH_NEW_STORE(a_full_disk_loses_and_doubles_nothing),
        WITH_NEW_STORE(a_store_of_version_1_opens_whole),
        WITH_NEW_STORE(pprof_and_the_page_are_those_of_the_served_profile),
        WITH_NEW_STORE(other_commands_load_no_http_library),
    };
    return suite_run(tests, G_N_ELEMENTS(tests), argc, argv);
}
