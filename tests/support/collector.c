#include "support/collector.h"

#include <signal.h>

static char chosen_name[32];

int choose_store_name(G_GNUC_UNUSED void **state)
{
    g_snprintf(chosen_name, sizeof chosen_name, "store%" G_GINT64_FORMAT, g_get_monotonic_time());
    return 0;
}

const char *store_name(void)
{
    return chosen_name;
}

static bool has_spoken(const void *data)
{
    const Run *run = data;
    g_autofree char *output = NULL;
    g_autofree char *errors = NULL;
    g_file_get_contents(run->output_path, &output, NULL, NULL);
    g_file_get_contents(run->errors_path, &errors, NULL, NULL);
    if (!*output && *errors)
        test_fail("%s", errors);
    return strchr(output, '\n');
}

Collecting *collecting_start(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    Collecting *collector = g_new0(Collecting, 1);
    collector->run = run_start("%s --listen 127.0.0.1:0", line);
    run_await(collector->run, has_spoken, collector->run);
    g_autofree char *output = NULL;
    g_file_get_contents(collector->run->output_path, &output, NULL, NULL);
    const char *url = strstr(output, "http");
    collector->url = g_strndup(url, strcspn(url, " "));
    collector->client = http_client_new(&(HttpOptions){.url = collector->url}, NULL);
    return collector;
}

void collecting_free(Collecting *collector)
{
    run_free(collector->run);
    http_client_free(collector->client);
    g_free(collector->url);
    g_free(collector);
}

void collecting_stop(Collecting *collector)
{
    kill(collector->run->pid, SIGTERM);
    run_finish(collector->run);
    assert_status(collector->run, 0);
}

HttpReply *collecting_ask(const Collecting *collector, const char *path, const char *header, GBytes *body)
{
    g_autoptr(GError) error = NULL;
    HttpRequest request = {path, (const char *[]){header, NULL}, body, .most_reply_bytes = INT32_MAX};
    HttpReply *reply = http_client_send(collector->client, &request, &error);
    if (!reply)
        test_fail("%s: %s", path, error->message);
    return reply;
}

void assert_answer(const Collecting *collector, const char *path, const char *header, GBytes *body, int status,
                   const char *regex)
{
    g_autoptr(HttpReply) reply = collecting_ask(collector, path, header, body);
    if (reply->status != status || !g_regex_match_simple(regex, reply->body->str, G_REGEX_RAW, 0))
        test_fail("%s: expected %d /%s/, not %d: %.6000s", path, status, regex, reply->status, reply->body->str);
}

void collecting_send(const Collecting *collector, const Batch *batch, Stream *stream)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) body = wire_encode(batch, stream, &error);
    if (!body)
        test_fail("%s", error->message);
    assert_answer(collector, WIRE_BATCHES_PATH, NULL, body, WIRE_STORED, "");
}

Run *collecting_merge(const Collecting *collector, const char *query)
{
    g_autofree char *path = g_strconcat("/v1/profile.sonde?", query, NULL);
    g_autoptr(HttpReply) reply = collecting_ask(collector, path, NULL, NULL);
    if (reply->status != WIRE_OK)
        test_fail("%s: %d %s", path, reply->status, reply->body->str);
    Run *merged = g_new0(Run, 1);
    merged->profile_path = g_strdup_printf("merged-%08x.sonde", g_random_int());
    assert_true(g_file_set_contents_full(merged->profile_path, reply->body->str, reply->body->len, 0, 0666, NULL));
    sqlite3_open_v2(merged->profile_path, &merged->profile, SQLITE_OPEN_READONLY, NULL);
    return merged;
}

void assert_run_key(const Run *merged, const char *key, double value)
{
    assert_query_between(merged, value, value, "SELECT value FROM run WHERE key = %Q", key);
}

void assert_self_ns(const Run *merged, const char *function, double ns)
{
    assert_query_between(merged, ns - 10, ns + 10, "SELECT total(self_ns) FROM functions WHERE function = %Q",
                         function);
}

Batch *batch_of(const char *source, uint64_t device, uint64_t sequence, int64_t start_unix_ns)
{
    g_auto(GStrv) words = g_strsplit(source, " ", -1);
    Batch batch = {source_copy(&(Source){words[0], words[1], words + 2}),
                   device,
                   sequence,
                   start_unix_ns,
                   MINUTE,
                   .digest = digest_new()};
    assert_true(source_check(&batch.source, NULL));
    return g_memdup2(&batch, sizeof batch);
}

void batch_use(Batch *batch, Key phase, int64_t cpu_ns)
{
    digest_add_usage(batch->digest, &(DigestUsage){phase, phase, .intervals = 10, .cpu_ns = cpu_ns,
                                                   .signature.hits[1] = phase == NO_PHASE ? 0 : 100});
}

Key batch_sample(Batch *batch, Key phase, const char *stack, uint64_t samples)
{
    Key module = digest_add_module(batch->digest, (DigestModule){.path = "/bin/app", .build_id = "0123abcd"});
    g_auto(GStrv) names = g_strsplit(stack, ";", -1);
    Key function = 0;
    Key frame = 0;
    for (char **name = names; *name; name++) {
        function = digest_add_function(batch->digest, (DigestFunction){0, module, g_str_hash(*name), .name = *name});
        frame = digest_add_frame(batch->digest, (DigestFrame){.caller = frame, .function = function, .offset = -4});
    }
    digest_add_detail(batch->digest, &(DigestDetail){phase, frame, 1, samples, (int64_t)samples * SECONDS});
    return function;
}
