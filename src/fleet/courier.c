#include "fleet/courier.h"

#include "base/clock.h"
#include "base/scoped.h"
#include "base/text.h"
#include "fleet/spool_file.h"
#include "fleet/wire.h"

#define LONGEST_REQUEST_NS (900 * SECONDS)

enum {
    MOST_STREAM_ENTRIES = 1 << 17,
    MOST_BATCHES_PER_LIST = 15,
    MOST_REASON_BYTES = 200,
    MOST_TAG_BYTES = 100,
    SERVER_FAILED = 500,
    REQUEST_TIMED_OUT = 408,
};

/* A body that is not yet acknowledged. */
typedef struct {
    GBytes *body;
    uint64_t device, sequence, dropped;
    int64_t wall_offset_ns;
    bool grew_stream, is_whole;
} Attempt;

struct Courier {
    HttpClient *client;
    char *authorization;
    char *phases_path; /* NULL if what is held doesn't matter */
    Source source;
    Stream *stream;
    uint64_t stream_device;
    Attempt attempt;
    GArray *held;
    char *held_tag;
    Aliases *aliases;
    unsigned batches_since_list;
    bool wants_held;
    bool has_fresh_list; /* it came just before the last batch, which brought no details after all */
};

static bool is_header_word(const char *text)
{
    for (; *text; text++)
        if (!g_ascii_isgraph(*text))
            return false;
    return true;
}

static bool check_token(const HttpClient *client, const SenderOptions *options, GError **error)
{
    if (!is_header_word(options->token))
        return fail(error, SONDE_ERROR_USAGE, "the token may hold only printable ASCII, without spaces");
    return http_client_is_private(client) || options->allows_clear_token ||
           fail(error, SONDE_ERROR_DECLINED, "the token would go to %s in the clear; use https",
                http_client_url(client));
}

static char *phases_path(const Source *source)
{
    g_autofree char *service = g_uri_escape_string(source->service, NULL, FALSE);
    g_autofree char *version = g_uri_escape_string(source->version ?: "", NULL, FALSE);
    return g_strconcat(WIRE_PHASES_PATH "?service=", service, "&version=", version, NULL);
}

Courier *courier_new(HttpClient *client, const SenderOptions *options, GError **error)
{
    bool has_token = options->token && *options->token;
    if (has_token && !check_token(client, options, error))
        return NULL;
    Courier *courier = g_new(Courier, 1);
    *courier = (Courier){
        .client = client,
        .authorization = has_token ? g_strconcat("Authorization: Bearer ", options->token, NULL) : NULL,
        .phases_path = options->ignores_held ? NULL : phases_path(options->source),
        .source = source_copy(options->source),
        .stream = stream_new(),
        .held = g_array_new(FALSE, FALSE, sizeof(HeldPhase)),
        .aliases = aliases_new(),
        .wants_held = true,
    };
    return courier;
}

void courier_free(Courier *courier)
{
    g_free(courier->authorization);
    g_free(courier->phases_path);
    source_clear(&courier->source);
    stream_free(courier->stream);
    g_bytes_unref(courier->attempt.body);
    g_array_unref(courier->held);
    g_free(courier->held_tag);
    aliases_free(courier->aliases);
    g_free(courier);
}

static HttpReply *exchange(Courier *courier, const char *path, const char *header, GBytes *body, GError **error)
{
    const char *headers[] = {courier->authorization ?: header, courier->authorization ? header : NULL, NULL};
    HttpRequest request = {path, headers, body, WIRE_MOST_BODY_BYTES, LONGEST_REQUEST_NS};
    return http_client_send(courier->client, &request, error);
}

static Verdict verdict_of_failure(int status)
{
    if (status == WIRE_MALFORMED || status == WIRE_TOO_LARGE || status == WIRE_UNACCEPTABLE)
        return REJECTED;
    if (status == WIRE_TOO_OFTEN || status == REQUEST_TIMED_OUT || status > SERVER_FAILED)
        return DELAYED;
    return status == SERVER_FAILED ? CHOKED : REFUSED;
}

static Outcome failure(const Courier *courier, const HttpReply *reply, const GError *error)
{
    if (!reply)
        return (Outcome){DELAYED, .reason = g_strdup(error->message)};
    g_autofree char *line = g_strndup(reply->body->str, MIN(strcspn(reply->body->str, "\r\n"), MOST_REASON_BYTES));
    g_autofree char *shown = text_printable(error ? error->message : line);
    char *reason = g_strdup_printf("%s answered %d%s%s", http_client_url(courier->client), reply->status,
                                   *shown ? ": " : "", shown);
    return (Outcome){verdict_of_failure(reply->status), reason, .retry_after_ns = reply->retry_after_ns};
}

static bool take_list(Courier *courier, const HttpReply *reply, GError **error)
{
    GArray *held = wire_decode_held(reply->body->str, reply->body->len, error);
    if (!held)
        return false;
    g_array_unref(courier->held);
    courier->held = held;
    g_free(courier->held_tag);
    bool has_tag = reply->etag && strlen(reply->etag) <= MOST_TAG_BYTES && is_header_word(reply->etag);
    courier->held_tag = has_tag ? g_strconcat("If-None-Match: ", reply->etag, NULL) : NULL;
    return true;
}

static Outcome ask_for_list(Courier *courier)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(HttpReply) reply = exchange(courier, courier->phases_path, courier->held_tag, NULL, &error);
    if (!reply || !(reply->status == WIRE_UNCHANGED || (reply->status == WIRE_OK && take_list(courier, reply, &error))))
        return failure(courier, reply, error);
    courier->batches_since_list = 0;
    courier->wants_held = false;
    return (Outcome){.verdict = DELIVERED};
}

Outcome courier_fetch_held(Courier *courier)
{
    bool is_needless = courier->has_fresh_list;
    courier->has_fresh_list = false;
    return is_needless ? (Outcome){.verdict = DELIVERED} : ask_for_list(courier);
}

bool courier_wants_held(const Courier *courier)
{
    return courier->phases_path && (courier->wants_held || courier->batches_since_list >= MOST_BATCHES_PER_LIST);
}

const GArray *courier_held(const Courier *courier)
{
    return courier->held;
}

static bool has_phase_details(const Digest *digest)
{
    EACH_ITEM (DigestDetail, detail, digest->details)
        if (detail->phase != NO_PHASE)
            return true;
    return false;
}

/* An earlier run's batch may be of another program, to which the list doesn't apply. */
static bool heeds_held(const Courier *courier, const Batch *batch)
{
    return courier->phases_path && g_str_equal(batch->source.service, courier->source.service) &&
           g_str_equal(batch->source.version, courier->source.version ?: "");
}

static void restart_stream(Courier *courier)
{
    stream_free(courier->stream);
    courier->stream = stream_new();
}

/* The collector may or may not have what an unacknowledged body added, so no other body can follow it in the stream. */
static void forget_attempt(Courier *courier, bool was_stored)
{
    if (!was_stored && courier->attempt.grew_stream)
        restart_stream(courier);
    g_bytes_unref(courier->attempt.body);
    courier->attempt = (Attempt){0};
}

static void make_attempt(Courier *courier, Batch batch)
{
    if (stream_entries(courier->stream) > MOST_STREAM_ENTRIES || batch.device != courier->stream_device)
        restart_stream(courier);
    courier->stream_device = batch.device;
    g_autoptr(Digest) deferred =
        heeds_held(courier, &batch) ? digest_defer(batch.digest, courier->held, courier->aliases) : NULL;
    batch.digest = deferred ?: batch.digest;
    if (deferred && has_phase_details(deferred)) {
        courier->wants_held = true;
        courier->has_fresh_list = false;
    }
    size_t entries = stream_entries(courier->stream);
    GBytes *body = wire_encode(&batch, courier->stream, NULL);
    courier->attempt = (Attempt){body,
                                 batch.device,
                                 batch.sequence,
                                 batch.dropped,
                                 wall_offset_ns(),
                                 .grew_stream = stream_entries(courier->stream) > entries,
                                 .is_whole = entries == 0};
}

static bool attempt_holds(const Attempt *attempt, const Batch *batch)
{
    return attempt->body && attempt->device == batch->device && attempt->sequence == batch->sequence &&
           !wall_was_stepped(attempt->wall_offset_ns);
}

static Outcome post(Courier *courier, const Batch *batch)
{
    if (!courier->attempt.body)
        make_attempt(courier, *batch);
    Attempt attempt = courier->attempt;
    if (!attempt.body)
        return (Outcome){REJECTED, .reason = g_strdup("it refers to stacks that it lacks")};
    g_autoptr(GError) error = NULL;
    g_autoptr(HttpReply) reply = exchange(courier, WIRE_BATCHES_PATH, NULL, attempt.body, &error);
    if (reply && reply->status == WIRE_UNKNOWN_STREAM && !attempt.is_whole) {
        forget_attempt(courier, false);
        restart_stream(courier);
        return post(courier, batch);
    }
    if (!reply || reply->status != WIRE_STORED)
        return failure(courier, reply, error);
    forget_attempt(courier, true);
    courier->batches_since_list++;
    return (Outcome){DELIVERED, .drops_reported = attempt.dropped};
}

Outcome courier_send(Courier *courier, const Batch *batch)
{
    if (!attempt_holds(&courier->attempt, batch))
        forget_attempt(courier, false);
    bool brings_details = heeds_held(courier, batch) && has_phase_details(batch->digest);
    courier->has_fresh_list = false;
    if (!courier->attempt.body && (brings_details || courier_wants_held(courier))) {
        Outcome outcome = ask_for_list(courier);
        if (outcome.verdict == DELAYED)
            return outcome;
        courier->has_fresh_list = outcome.verdict == DELIVERED;
        g_free(outcome.reason);
    }
    return post(courier, batch);
}
