#include "fleet/collector/collector.h"

#include "base/clock.h"
#include "fleet/collector/index_page.h"
#include "fleet/collector/intake.h"
#include "fleet/collector/lane.h"
#include "fleet/collector/profiles.h"
#include "fleet/collector/retention.h"

#include <fnmatch.h>

#define DEBUG_PATH "/v1/debug"
#define DRAIN_NS (5 * SECONDS)

enum {
    MOST_HELD_BYTES = 256 << 20 /* of bodies, beside one debug file */
};

typedef enum {
    LANE_BATCHES,
    LANE_HELD,
    LANE_READING,
    LANE_DEBUG_FILES,
    LANE_HEALTH,
    LANE_COUNT,
    NO_LANE = LANE_COUNT,
} LaneKind;

static const struct {
    unsigned threads;
    int most_waiting;
} lane_sizes[LANE_COUNT] = {
    [LANE_BATCHES] = {4, 16384},  [LANE_HELD] = {1, 16384}, [LANE_READING] = {2, 32},
    [LANE_DEBUG_FILES] = {1, 32}, [LANE_HEALTH] = {1, 32},
};

struct Collector {
    const CollectorOptions *options;
    Store *first; /* never aborted and closed last, so that SQLite leaves one file */
    Metrics metrics;
    HeldLists *held_lists;
    DebugCache *debug_cache;
    Intake *intake;
    Sweeper *sweeper;
    Lane *lanes[LANE_COUNT];
    Server *_Atomic server;
};

typedef struct {
    Collector *collector;
    Store *store;
    Exchange *exchange;
    int64_t arrived_ns;
} Request;

static bool serve_batch(const Request *request, GError **error)
{
    return intake_take(request->collector->intake, request->store, request->exchange, error);
}

static bool serve_held(const Request *request, GError **error)
{
    return held_lists_serve(request->collector->held_lists, request->store, request->exchange, request->arrived_ns,
                            error);
}

static bool serve_debug_file(const Request *request, GError **error)
{
    const char *rest = request->exchange->path + strlen(DEBUG_PATH);
    DebugFile file;
    if (!debug_file_put(request->store, rest + (*rest == '/'), request->exchange->body, &file, error))
        return false;
    exchange_say(request->exchange, HTTP_OK, "stored the debug file of %s", file.build_id);
    return true;
}

static bool serve_profile(const Request *request, GError **error)
{
    int64_t start_ns = clock_now_ns();
    if (!profile_serve(request->collector->debug_cache, request->store, request->exchange, error))
        return false;
    request->collector->metrics.counts[METRIC_MERGES]++;
    request->collector->metrics.counts[METRIC_MERGE_NS] += clock_now_ns() - start_ns;
    return true;
}

static bool serve_index(const Request *request, GError **error)
{
    return index_page_serve(request->store, request->exchange, error);
}

/* Anyone may ask, so the cause goes only to the log. */
static bool serve_health(const Request *request, G_GNUC_UNUSED GError **error)
{
    g_autoptr(GError) fault = NULL;
    if (!request->store->methods->ping(request->store, &fault))
        metrics_note_failure(&request->collector->metrics, fault);
    if (fault || intake_is_failing(request->collector->intake))
        exchange_say(request->exchange, HTTP_UNAVAILABLE, "the store is failing; see the collector's standard error");
    else
        exchange_say(request->exchange, HTTP_OK, "ok");
    return true;
}

static bool serve_metrics(const Request *request, GError **error)
{
    const Server *server = request->collector->server;
    if (!server)
        return fail(error, SONDE_ERROR_BUSY, "the collector is starting");
    g_autoptr(GBytes) text = metrics_text(&request->collector->metrics, server);
    exchange_answer(request->exchange, HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", text);
    return true;
}

typedef struct {
    const char *method;
    const char *path; /* a glob */
    Right right;
    LaneKind lane;
    bool (*serve)(const Request *request, GError **error); /* unless it fails, it sees to the answer */
} Route;

static const Route routes[] = {
    {"POST", WIRE_BATCHES_PATH, RIGHT_SEND, LANE_BATCHES, serve_batch},
    {"GET", WIRE_PHASES_PATH, RIGHT_SEND, LANE_HELD, serve_held},
    {"PUT", DEBUG_PATH, RIGHT_SEND, LANE_DEBUG_FILES, serve_debug_file},
    {"PUT", DEBUG_PATH "/*", RIGHT_SEND, LANE_DEBUG_FILES, serve_debug_file},
    {"GET", PROFILE_PATH "*", RIGHT_READ, LANE_READING, serve_profile},
    {"GET", "/", RIGHT_READ, LANE_READING, serve_index},
    {"GET", "/metrics", RIGHT_READ, NO_LANE, serve_metrics},
    {"GET", "/health", RIGHT_NONE, LANE_HEALTH, serve_health},
};

static const Route *route_of(const char *path)
{
    for (size_t i = 0; i < G_N_ELEMENTS(routes); i++)
        if (fnmatch(routes[i].path, path, 0) == 0)
            return &routes[i];
    return NULL;
}

static void admit(Exchange *exchange, void *data)
{
    const CollectorOptions *options = ((const Collector *)data)->options;
    const Route *route = exchange->route = route_of(exchange->path);
    if (!route) {
        exchange_say(exchange, HTTP_NOT_FOUND, "a collector has nothing at this path; its index is at /");
    } else if (!g_str_equal(route->method, g_str_equal(exchange->method, "HEAD") ? "GET" : exchange->method)) {
        exchange_add_header(exchange, "Allow", route->method);
        exchange_say(exchange, HTTP_BAD_METHOD, "this path takes %s", route->method);
    } else if (access_admits(&options->tokens, route->right, exchange)) {
        exchange->most_body_bytes = route->lane == LANE_BATCHES       ? WIRE_MOST_BODY_BYTES
                                    : route->lane == LANE_DEBUG_FILES ? options->most_debug_file_bytes
                                                                      : 0;
    }
}

static void serve(Store *store, Exchange *exchange, int64_t arrived_ns, void *data)
{
    Collector *collector = data;
    const Route *route = exchange->route;
    g_autoptr(GError) error = NULL;
    if (route->serve(&(Request){collector, store, exchange, arrived_ns}, &error))
        return;
    if (error_is(error, SONDE_ERROR_FAILED))
        metrics_note_failure(&collector->metrics, error);
    exchange_fail(exchange, error);
}

static void dispatch(Exchange *exchange, void *data)
{
    Collector *collector = data;
    const Route *route = exchange->route;
    if (route->lane == NO_LANE)
        serve(NULL, exchange, clock_now_ns(), collector);
    else
        lane_submit(collector->lanes[route->lane], exchange);
}

static bool start_workers(Collector *collector, GError **error)
{
    const CollectorOptions *options = collector->options;
    Store *store = collector->first = store_open(&options->store, error);
    if (!store || !store->methods->prepare(store, error))
        return false;
    collector->intake =
        intake_new(&options->store, options->retention_ns, collector->held_lists, &collector->metrics, error);
    bool is_started = collector->intake;
    for (LaneKind i = 0; is_started && i < LANE_COUNT; i++) {
        collector->lanes[i] =
            lane_new(&options->store, lane_sizes[i].threads, lane_sizes[i].most_waiting, serve, collector, error);
        is_started = collector->lanes[i];
    }
    return is_started;
}

static bool start_server(Collector *collector, GError **error)
{
    const CollectorOptions *options = collector->options;
    ServerOptions server = {options->address,
                            options->certificate_path,
                            options->key_path,
                            options->most_requests_per_s,
                            MOST_HELD_BYTES + options->most_debug_file_bytes,
                            admit,
                            dispatch,
                            collector};
    collector->server = server_start(&server, error);
    return collector->server;
}

/* The sweeper comes last, so that a collector that cannot start deletes nothing. */
Collector *collector_start(const CollectorOptions *options, GError **error)
{
    Collector *collector = g_new(Collector, 1);
    *collector = (Collector){options, .metrics.complain = options->complain, .held_lists = held_lists_new(),
                             .debug_cache = debug_cache_new()};
    if (tokens_check(&options->tokens, &options->address, error) && start_workers(collector, error) &&
        start_server(collector, error))
        collector->sweeper = sweeper_new(&options->store, options->retention_ns, &collector->metrics, error);
    if (!collector->sweeper)
        g_clear_pointer(&collector, collector_stop);
    return collector;
}

const char *collector_url(const Collector *collector)
{
    return server_url(collector->server);
}

const char *collector_store_name(const Collector *collector)
{
    return collector->first->name;
}

void collector_tick(Collector *collector)
{
    server_tick(collector->server);
}

static void stop_server(Collector *collector)
{
    server_drain(collector->server, DRAIN_NS);
    for (LaneKind i = 0; i < LANE_COUNT; i++)
        lane_abort(collector->lanes[i]);
    intake_abort(collector->intake);
    server_stop(collector->server);
}

void collector_stop(Collector *collector)
{
    g_clear_pointer(&collector->sweeper, sweeper_free);
    if (collector->server)
        stop_server(collector);
    for (LaneKind i = 0; i < LANE_COUNT; i++)
        g_clear_pointer(&collector->lanes[i], lane_free);
    g_clear_pointer(&collector->intake, intake_free);
    debug_cache_free(collector->debug_cache);
    held_lists_free(collector->held_lists);
    g_clear_pointer(&collector->first, store_close);
    g_free(collector);
}
