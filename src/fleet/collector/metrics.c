#include "fleet/collector/metrics.h"

#include "base/clock.h"

#include <inttypes.h>
#include <sys/resource.h>

#define QUIET_NS (10 * SECONDS)

static const struct {
    const char *name, *help;
    bool is_time;
} counters[METRIC_COUNT] = {
    [METRIC_BATCHES] = {"sonde_batches_total", "Batches stored", false},
    [METRIC_RETRIES] = {"sonde_batch_retries_total", "Batches that had been stored before", false},
    [METRIC_BATCH_BYTES] = {"sonde_batch_bytes_total", "Bytes in the bodies of stored batches", false},
    [METRIC_BATCHES_DROPPED] = {"sonde_batches_dropped_total", "Batches that devices say they have lost", false},
    [METRIC_COMMITS] = {"sonde_commits_total", "Groups of batches written to the store", false},
    [METRIC_COMMIT_NS] = {"sonde_commit_seconds_total", "Time spent writing those", true},
    [METRIC_MERGES] = {"sonde_merges_total", "Merged profiles served", false},
    [METRIC_MERGE_NS] = {"sonde_merge_seconds_total", "Time spent making those", true},
    [METRIC_SWEEPS] = {"sonde_sweeps_total", "Finished deletions of what is past its retention", false},
    [METRIC_STORE_FAILURES] = {"sonde_store_failures_total", "Operations that the store failed", false},
};

void metrics_note_failure(Metrics *metrics, const GError *error)
{
    metrics->counts[METRIC_STORE_FAILURES]++;
    int64_t now_ns = clock_now_ns();
    if (now_ns < metrics->quiet_until_ns)
        return;
    metrics->quiet_until_ns = now_ns + QUIET_NS;
    metrics->complain(error);
}

static void append_heading(GString *out, const char *name, const char *help)
{
    g_string_append_printf(out, "# HELP %s %s.\n# TYPE %s %s\n", name, help, name,
                           g_str_has_suffix(name, "_total") ? "counter" : "gauge");
}

static void append_metric(GString *out, const char *name, const char *help, double value)
{
    append_heading(out, name, help);
    g_string_append_printf(out, "%s %.15g\n", name, value);
}

static void append_server(GString *out, const Server *server)
{
    append_heading(out, "sonde_http_answers_total", "Answers by status");
    for (unsigned status = 0; status < HTTP_STATUS_LIMIT; status++)
        if (server_answers(server, status) > 0)
            g_string_append_printf(out, "sonde_http_answers_total{code=\"%u\"} %" PRIu64 "\n", status,
                                   server_answers(server, status));
    ClientTally clients = server_clients(server);
    append_metric(out, "sonde_connections", "Open connections", (double)clients.open);
    append_metric(out, "sonde_connections_cut_total", "Connections closed for being slow or idle", (double)clients.cut);
}

GBytes *metrics_text(const Metrics *metrics, const Server *server)
{
    GString *out = g_string_new(NULL);
    for (Metric i = 0; i < METRIC_COUNT; i++)
        append_metric(out, counters[i].name, counters[i].help,
                      (double)metrics->counts[i] / (counters[i].is_time ? SECONDS : 1));
    append_server(out, server);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    append_metric(out, "process_cpu_seconds_total", "CPU time used",
                  (double)(timeval_to_ns(usage.ru_utime) + timeval_to_ns(usage.ru_stime)) / SECONDS);
    append_metric(out, "sonde_peak_resident_bytes", "The most memory used", (double)usage.ru_maxrss * 1024);
    return g_string_free_to_bytes(out);
}
