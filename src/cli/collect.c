#include "base/clock.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/quantity.h"
#include "cli/reading.h"
#include "cli/token.h"
#include "fleet/collector/collector.h"

#include <signal.h>
#include <stdio.h>

enum {
    DEFAULT_PORT = 7447,
    MOST_REQUESTS_PER_S = 1000 * 1000 * 1000,
    LEAST_DEBUG_FILE_BYTES = 1 << 20,
    MOST_DEBUG_FILE_BYTES = 768 << 20, /* both stores take no value much larger */
};

static const ReadingCommand collect_command = {
    .name = "collect",
    .operands = "",
    .summary = "Receives the profiles that a fleet's `sonde watch --send` make, and serves them merged.",
    .details =
        "Any address but loopback needs both tokens. They may also be in SONDE_SEND_TOKEN and SONDE_READ_TOKEN,\n"
        "and ClickHouse's USER:PASSWORD in SONDE_CLICKHOUSE_CREDENTIALS.\n"
        "\n"
        "Examples:\n"
        "  sonde collect\n"
        "  sonde collect --listen 0.0.0.0:7447 --send-token-file send.token --read-token-file read.token \\\n"
        "      --tls-cert cert.pem --tls-key key.pem",
};

typedef struct {
    char *listen, *data, *retention, *rate, *debug_size;
    char *certificate, *key, *send_file, *read_file;
    char *database, *cluster, *ca_file;
    char *send_token, *read_token;
    GStrv urls;
} Arguments;

static void arguments_clear(Arguments *given)
{
    char *texts[] = {given->listen,      given->data,    given->retention,  given->rate,      given->debug_size,
                     given->certificate, given->key,     given->send_file,  given->read_file, given->database,
                     given->cluster,     given->ca_file, given->send_token, given->read_token};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    g_strfreev(given->urls);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Arguments, arguments_clear)

#define OPTION(name, field, help, value)                                                                               \
    {                                                                                                                  \
        name, 0, 0, G_OPTION_ARG_FILENAME, &given->field, help, value                                                  \
    }

static bool arguments_parse(Arguments *given, char **argv, GError **error)
{
    const GOptionEntry entries[] = {
        OPTION("listen", listen, "Where to listen; port 0 picks a free one (127.0.0.1:7447)", "ADDR:PORT"),
        OPTION("data", data, "The folder of the SQLite store (sonde-data)", "DIR"),
        OPTION("retention", retention, "Delete batches older than this, or none (30d)", "TIME"),
        OPTION("send-token-file", send_file, "The token that devices must give", "FILE"),
        OPTION("read-token-file", read_file, "The token that readers must give", "FILE"),
        OPTION("tls-cert", certificate, "Serve HTTPS with this certificate chain, in PEM", "FILE"),
        OPTION("tls-key", key, "And its key", "FILE"),
        OPTION("max-rate", rate, "Requests a second from one address (1000)", "N"),
        OPTION("max-debug-file", debug_size, "The largest debug file to take (256M)", "SIZE"),
        {"clickhouse", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &given->urls,
         "Store in ClickHouse instead; once for each server", "URL"},
        OPTION("clickhouse-cluster", cluster, "Spread the tables over this cluster", "NAME"),
        OPTION("clickhouse-database", database, "The database to make and use (sonde)", "NAME"),
        OPTION("clickhouse-ca", ca_file, "Trust this authority for an https URL", "FILE"),
        G_OPTION_ENTRY_NULL,
    };
    g_auto(GStrv) operands = reading_parse(&collect_command, entries, argv, error);
    return operands != NULL;
}

static bool check_combination(const Arguments *given, GError **error)
{
    if (given->urls && given->data)
        return fail(error, SONDE_ERROR_USAGE, "with --clickhouse a collector keeps nothing itself; leave out --data");
    if (!given->urls && (given->cluster || given->database || given->ca_file))
        return fail(error, SONDE_ERROR_USAGE, "the --clickhouse-... options need a server; add --clickhouse URL");
    return !given->certificate == !given->key || fail(error, SONDE_ERROR_USAGE, "give both --tls-cert and --tls-key");
}

/* A token is never an argument, since other users can see those. */
static bool retention_parse(const char *text, int64_t *ns, GError **error)
{
    *ns = NEVER;
    return g_ascii_strcasecmp(text, "none") == 0 || duration_parse("--retention", text, 0, ns, error);
}

static void complain(const GError *error)
{
    command_fail(error, 0);
}

static bool options_make(Arguments *given, CollectorOptions *options, GError **error)
{
    if (!check_combination(given, error) ||
        !token_read(given->send_file, SEND_TOKEN_VARIABLE, &given->send_token, error) ||
        !token_read(given->read_file, "SONDE_READ_TOKEN", &given->read_token, error))
        return false;
    *options = (CollectorOptions){
        .certificate_path = given->certificate,
        .key_path = given->key,
        .tokens = {given->send_token, given->read_token},
        .store = {given->data ?: "sonde-data", given->urls, given->database ?: "sonde", given->cluster, given->ca_file,
                  g_getenv("SONDE_CLICKHOUSE_CREDENTIALS")},
        .complain = complain,
    };
    return address_parse(given->listen ?: "localhost", DEFAULT_PORT, &options->address, error) &&
           retention_parse(given->retention ?: "30d", &options->retention_ns, error) &&
           count_parse("--max-rate", given->rate ?: "1000", MOST_REQUESTS_PER_S, &options->most_requests_per_s,
                       error) &&
           size_parse("--max-debug-file", given->debug_size ?: "256M", LEAST_DEBUG_FILE_BYTES, MOST_DEBUG_FILE_BYTES,
                      &options->most_debug_file_bytes, error);
}

/* A write past a limit on file size then fails as it does on a full disk. */
static sigset_t hold_signals(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGTERM);
    sigaddset(&endings, SIGINT);
    sigprocmask(SIG_BLOCK, &endings, NULL);
    return endings;
}

static void announce(const Collector *collector, const CollectorOptions *options)
{
    g_autofree char *store = text_printable(collector_store_name(collector));
    if (!options->key_path && !address_is_loopback(&options->address))
        fputs("sonde: without --tls-cert, tokens and profiles cross the network in the clear\n", stderr);
    printf("Listening at %s and storing in %s\n", collector_url(collector), store);
    fflush(stdout);
}

int command_collect(G_GNUC_UNUSED int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_auto(Arguments) given = {0};
    CollectorOptions options;
    if (!arguments_parse(&given, argv, &error) || !options_make(&given, &options, &error))
        return command_fail(error, EXIT_READ_ERROR);
    sigset_t endings = hold_signals();
    Collector *collector = collector_start(&options, &error);
    if (!collector)
        return command_fail(error, EXIT_READ_ERROR);
    announce(collector, &options);
    while (sigtimedwait(&endings, NULL, &(struct timespec){.tv_sec = 1}) < 0)
        collector_tick(collector);
    collector_stop(collector);
    return 0;
}
