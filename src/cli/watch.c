#include "cli/commands.h"
#include "cli/measuring.h"
#include "cli/quantity.h"
#include "cli/sending.h"
#include "phase/watch_run.h"

#include <inttypes.h>

#define DENSE_RATE_HZ 1999.0
#define SHORTEST_INTERVAL_NS (10 * MILLISECONDS)
#define LONGEST_INTERVAL_NS (60 * SECONDS)
#define SHORTEST_BATCH_NS (100 * MILLISECONDS)
#define LONGEST_BATCH_NS (3600 * SECONDS)

typedef struct {
    char *policy, *interval, *detail;
    gboolean has_no_probes;
    Sending sending;
    WatchOptions options;
} OwnOptions;

static bool span_parse(const char *option, const char *text, int64_t least_ns, int64_t most_ns, int64_t *ns,
                       GError **error)
{
    return duration_parse(option, text, 0, ns, error) &&
           ((*ns >= least_ns && *ns <= most_ns) ||
            fail(error, SONDE_ERROR_USAGE, "%s %s is out of range; give from %" PRId64 "ms to %" PRId64 "m", option,
                 text, least_ns / MILLISECONDS, most_ns / (60 * SECONDS)));
}

static bool detail_parse(const char *text, double *share, GError **error)
{
    *share = DEFAULT_DETAIL_SHARE;
    return !text ||
           (percent_parse("--detail", text, share, error) &&
            ((*share > 0 && *share <= 1) ||
             fail(error, SONDE_ERROR_USAGE, "--detail %s is out of range; give more than 0, and at most 100%%", text)));
}

static bool check(void *own_options, GError **error)
{
    OwnOptions *own = own_options;
    WatchOptions *options = &own->options;
    int policy;
    if (!choice_parse("--policy", own->policy ?: "phase", policy_names, &policy, error) ||
        !span_parse("--interval", own->interval ?: "100ms", SHORTEST_INTERVAL_NS, LONGEST_INTERVAL_NS,
                    &options->lookout.interval_ns, error) ||
        !span_parse("--send-every", own->sending.every ?: "60s", SHORTEST_BATCH_NS, LONGEST_BATCH_NS,
                    &options->batch_ns, error) ||
        !detail_parse(own->detail, &options->watcher.detail_share, error))
        return false;
    options->watcher.policy = (Policy)policy;
    options->lookout.takes_sparse_samples = policy == POLICY_PHASE;
    options->keeps_offsets = !own->sending.url || own->sending.keeps_lines;
    options->counts_calls = !own->has_no_probes;
    options->watcher.seed = (uint64_t)g_random_int() << 32 | g_random_int();
    return sending_check(&own->sending, error);
}

static bool saves(void *own_options, bool is_asked)
{
    OwnOptions *own = own_options;
    return own->options.watcher.keeps_all_stacks = own->options.keeps_profile = is_asked || !own->sending.url;
}

static void submit(void *sender, Digest *digest, int64_t start_ns, int64_t duration_ns)
{
    sender_submit(sender, digest, start_ns, duration_ns);
}

static GArray *take_held(void *sender)
{
    return sender_take_held(sender);
}

static bool measure(Session *session, const RecordOptions *sampling, void *own_options, GError **error)
{
    const OwnOptions *own = own_options;
    WatchOptions options = own->options;
    options.lookout.dense = *sampling;
    if (!own->sending.url)
        return watch_run(session, &options, error);
    Sender *sender = sending_start(&own->sending, session, error);
    if (!sender)
        return false;
    /* A profile of its own needs every phase's details, whatever the collector has. */
    options.outlet = &(Outlet){submit, options.keeps_profile ? NULL : take_held, sender};
    if (!watch_run(session, &options, error)) {
        g_free(sender_close(sender, 0).trouble);
        return false;
    }
    sending_finish(sender, session->draft, options.keeps_profile);
    return true;
}

static const MeasuringCommand watch_command = {
    .name = "watch",
    .summary =
        "Follows a long run at little cost: finds the program's phases, profiles a few intervals of each in detail,\n"
        "and rebuilds the whole profile from those.",
    .examples = "Examples:\n"
                "  sonde watch -- make -j8\n"
                "  sonde watch -p 4312 --duration 1h\n"
                "  sonde watch --send https://profiles.example:7447 --service orders --label region=eu -- ./orders",
    .patches = true,
    .samples = true,
    .check = check,
    .measure = measure,
    .rate_hz = DENSE_RATE_HZ,
    .saves = saves,
};

int command_watch(G_GNUC_UNUSED int argc, char **argv)
{
    OwnOptions own = {0};
    const GOptionEntry watching[] = {
        {"policy", 0, 0, G_OPTION_ARG_FILENAME, &own.policy, "phase, or the baselines periodic and random (phase)",
         "NAME"},
        {"interval", 0, 0, G_OPTION_ARG_FILENAME, &own.interval, "The length of an interval (100ms)", "TIME"},
        {"detail", 0, 0, G_OPTION_ARG_FILENAME, &own.detail, "The most intervals to profile in detail (10%)",
         "PERCENT"},
        {"no-probes", 0, 0, G_OPTION_ARG_NONE, &own.has_no_probes, "Only sample: count no calls, and patch nothing",
         NULL},
    };
    g_autofree GOptionEntry *sending = sending_entries(&own.sending);
    g_autoptr(GArray) entries = g_array_new(TRUE, TRUE, sizeof(GOptionEntry));
    g_array_append_vals(entries, watching, G_N_ELEMENTS(watching));
    for (const GOptionEntry *entry = sending; entry->long_name; entry++)
        g_array_append_vals(entries, entry, 1);
    int status = measuring_run(&watch_command, (const GOptionEntry *)(void *)entries->data, &own, argv);
    g_free(own.policy);
    g_free(own.interval);
    g_free(own.detail);
    sending_clear(&own.sending);
    return status;
}
