/* Runs watch's own policies and encoder over a recording, by thinning its samples. That compares many settings and
 * seeds on the very same run, in seconds.
 *
 *   replay error TRUTH PROFILE...       each profile's error against the first
 *   replay policy FULL SECONDS          reads lines of "POLICY SHARE", and answers each with means over several seeds;
 *                                       the policy may also be "sparse", which samples at that share of the full rate
 *   replay fleet FULL SECONDS URL SPOOL DEVICES FEEDBACK
 *                                       that many devices send to a real collector; each starts somewhere in the run
 *
 * A recording that is shorter than SECONDS is played in a loop; 0 plays it once. */
#include "../../tests/support/path_error.h"
#include "base/clock.h"
#include "base/scoped.h"
#include "fleet/sender.h"
#include "fleet/wire.h"
#include "phase/gatherer.h"
#include "phase/watcher.h"
#include "profile/draft_rows.h"
#include "profile/load.h"

#include <stdio.h>

#define INTERVAL_NS (100 * MILLISECONDS)
#define SPARSE_PERIOD_NS (INTERVAL_NS * 10 / 173)
#define BATCH_NS (60 * SECONDS)

enum {
    SEEDS = 8,
    SEEDS_IN_LOOP = 1,
};

typedef struct {
    int64_t time_ns, weight_ns;
    Key stack;
    uint32_t bucket;
} Tick;

typedef struct {
    Digest *paths;
    GArray *ticks; /* by time */
    int64_t length_ns;
} Recording;

static Draft *load(const char *path)
{
    g_autoptr(GError) error = NULL;
    Draft *draft = draft_load(path, &error);
    if (!draft)
        g_error("%s", error->message);
    return draft;
}

static uint32_t find_bucket(const Digest *paths, Key stack)
{
    const DigestFrame *frame = digest_frame(paths, stack);
    const DigestFrame *caller = digest_frame(paths, frame->caller);
    return bucket_of_call(frame->function, caller ? caller->function : 0);
}

static int compare_times(const void *a, const void *b)
{
    return COMPARE(((const Tick *)a)->time_ns, ((const Tick *)b)->time_ns);
}

static Recording recording_load(const char *path)
{
    g_autoptr(Draft) draft = load(path);
    g_autofree Key *stacks = NULL;
    Recording recording = {paths_of_draft(draft, &stacks), g_array_new(FALSE, FALSE, sizeof(Tick)), 0};
    EACH_ITEM (SampleRow, sample, draft->samples) {
        Key stack = stacks[sample->context];
        if (sample->state == THREAD_RUNNING)
            g_array_append_vals(recording.ticks,
                                &(Tick){sample->time_ns, sample->weight_ns, stack, find_bucket(recording.paths, stack)},
                                1);
        recording.length_ns = MAX(recording.length_ns, sample->time_ns + 1);
    }
    g_array_sort(recording.ticks, compare_times);
    return recording;
}

typedef struct {
    const Recording *recording;
    size_t next;       /* tick */
    int64_t offset_ns; /* from the recording's clock to the device's */
    int64_t now_ns;
    Watcher *watcher;
    Gatherer gatherer;
    int64_t unsampled_ns;
    bool has_sparse_clock;
    double dense_share; /* below 1 for plain sampling at a low rate */
    double samples;
} Device;

static const Tick *next_tick(Device *device, int64_t before_ns)
{
    const GArray *ticks = device->recording->ticks;
    if (device->next == ticks->len) {
        device->next = 0;
        device->offset_ns += device->recording->length_ns;
    }
    const Tick *tick = &g_array_index(ticks, Tick, device->next);
    if (tick->time_ns + device->offset_ns >= before_ns)
        return NULL;
    device->next++;
    return tick;
}

static Device device_new(const Recording *recording, WatcherOptions options, int64_t start_ns)
{
    Device device = {recording,
                     .offset_ns = -start_ns,
                     .watcher = watcher_new(&options, NULL),
                     .has_sparse_clock = options.policy == POLICY_PHASE,
                     .dense_share = 1,
                     .gatherer.sparse_period_ns = SPARSE_PERIOD_NS,
                     .unsampled_ns = (int64_t)(options.seed % SPARSE_PERIOD_NS)};
    while (next_tick(&device, 0)) {
    }
    return device;
}

static void take_sample(Device *device, const Tick *tick, int64_t weight_ns)
{
    Digest *stacks = device->gatherer.interval.stacks;
    if (stacks)
        digest_copy_stack(stacks, device->recording->paths, tick->stack);
    gatherer_add(&device->gatherer, tick->time_ns + device->offset_ns, weight_ns, tick->bucket,
                 stacks ? tick->stack : 0);
    device->samples++;
}

static void play_interval(Device *device)
{
    Depth depth = watcher_next_depth(device->watcher);
    gatherer_begin(&device->gatherer, device->now_ns, INTERVAL_NS, depth);
    int64_t cpu_ns = 0;
    device->now_ns += INTERVAL_NS;
    for (const Tick *tick; (tick = next_tick(device, device->now_ns)); cpu_ns += tick->weight_ns) {
        if (depth == DEPTH_DENSE && g_random_double() < device->dense_share) {
            take_sample(device, tick, tick->weight_ns);
        } else if (depth != DEPTH_DENSE && device->has_sparse_clock &&
                   (device->unsampled_ns += tick->weight_ns) >= SPARSE_PERIOD_NS) {
            device->unsampled_ns -= SPARSE_PERIOD_NS;
            take_sample(device, tick, SPARSE_PERIOD_NS);
        }
    }
    watcher_observe(device->watcher, gatherer_end(&device->gatherer, device->now_ns, cpu_ns));
}

static Digest *play_batch(Device *device, int64_t end_ns)
{
    for (int64_t due_ns = MIN(device->now_ns + BATCH_NS, end_ns); device->now_ns < due_ns;)
        play_interval(device);
    return watcher_take_digest(device->watcher);
}

typedef struct {
    double error, profiled, samples, bytes, phases;
} Outcome;

static const Source source = {"replay", "1", (char *[]){NULL}};

static void play_alone(Device *device, int64_t end_ns, Outcome *outcome)
{
    g_autoptr(Digest) whole = digest_new();
    g_autoptr(Stream) stream = stream_new();
    for (uint64_t sequence = 1; device->now_ns < end_ns; sequence++) {
        g_autoptr(Digest) digest = play_batch(device, end_ns);
        digest_merge(whole, digest);
        g_autoptr(GBytes) body =
            wire_encode(&(Batch){source, 1, sequence, 0, BATCH_NS, .digest = digest}, stream, NULL);
        outcome->bytes += (double)g_bytes_get_size(body);
    }
    outcome->error += path_error(device->recording->paths, whole);
    outcome->samples += device->samples;
    EACH_ITEM (DigestUsage, usage, whole->usages) {
        outcome->profiled += (double)usage->intervals_profiled * INTERVAL_NS / (double)end_ns;
        outcome->phases += usage->family == usage->phase;
    }
}

static void answer_policies(const Recording *recording, int64_t end_ns)
{
    int seeds = end_ns > recording->length_ns ? SEEDS_IN_LOOP : SEEDS;
    for (char line[80]; fgets(line, sizeof line, stdin);) {
        double share = g_ascii_strtod(strchrnul(line, ' '), NULL);
        bool is_sparse = g_str_has_prefix(line, "sparse");
        Policy policy = g_str_has_prefix(line, "phase")    ? POLICY_PHASE
                        : g_str_has_prefix(line, "random") ? POLICY_RANDOM
                                                           : POLICY_PERIODIC;
        Outcome sum = {0};
        for (int seed = 1; seed <= seeds; seed++) {
            WatcherOptions options = {policy, is_sparse ? 1 : share, .seed = key_with_number(seed, 0)};
            Device device = device_new(recording, options, seed * INTERVAL_NS / seeds);
            device.dense_share = is_sparse ? share : 1;
            play_alone(&device, end_ns, &sum);
            watcher_free(device.watcher);
        }
        printf("%g %g %g %g %g\n", sum.error / seeds, sum.profiled / seeds, sum.samples / seeds, sum.bytes / seeds,
               sum.phases / seeds);
        fflush(stdout);
    }
}

static void await_spool(Sender *sender)
{
    for (SenderTally tally; tally = sender_tally(sender), g_free(tally.trouble), tally.batches_spooled > 0;)
        g_usleep(500);
}

/* They all start together, before the collector holds anything, and send in turn. */
static void play_fleet(const Recording *recording, int64_t end_ns, const SenderOptions *options, size_t count)
{
    g_autofree Device *devices = g_new(Device, count);
    g_autofree Sender **senders = g_new(Sender *, count);
    for (size_t i = 0; i < count; i++) {
        WatcherOptions policy = {POLICY_PHASE, DEFAULT_DETAIL_SHARE, .seed = key_with_number(g_random_int(), i)};
        devices[i] = device_new(recording, policy, (int64_t)(g_random_double() * (double)recording->length_ns));
        senders[i] = sender_new(options, NULL);
    }
    for (size_t i = 0; devices[i].now_ns < end_ns; i = (i + 1) % count) {
        GArray *held = sender_take_held(senders[i]);
        if (held)
            watcher_learn(devices[i].watcher, held);
        sender_submit(senders[i], play_batch(&devices[i], end_ns), clock_now_ns() - BATCH_NS, BATCH_NS);
        await_spool(senders[i]);
    }
    Outcome sum = {0};
    double received = 0;
    for (size_t i = 0; i < count; i++) {
        SenderTally tally = sender_close(senders[i], SECONDS);
        sum.bytes += (double)tally.bytes_sent;
        received += (double)tally.bytes_received;
        sum.samples += devices[i].samples;
        watcher_free(devices[i].watcher);
    }
    printf("%.0f %.0f %.0f\n", sum.bytes, received, sum.samples);
}

static void print_errors(char **paths)
{
    g_autoptr(Draft) true_draft = load(paths[0]);
    g_autoptr(Digest) truth = paths_of_draft(true_draft, NULL);
    while (*++paths) {
        g_autoptr(Draft) draft = load(*paths);
        g_autoptr(Digest) estimate = paths_of_draft(draft, NULL);
        printf("%g\n", path_error(truth, estimate));
    }
}

int main(int argc, char **argv)
{
    if (argc < 4)
        return 2;
    if (g_str_equal(argv[1], "error")) {
        print_errors(argv + 2);
        return 0;
    }
    Recording recording = recording_load(argv[2]);
    int64_t end_ns = strtol(argv[3], NULL, 10) * SECONDS ?: recording.length_ns;
    if (argc < 8)
        answer_policies(&recording, end_ns);
    else
        play_fleet(&recording, end_ns,
                   &(SenderOptions){argv[4], .spool_dir = argv[5], .most_spool_bytes = 1 << 24, &source,
                                    .ignores_held = !g_str_equal(argv[7], "yes")},
                   strtoul(argv[6], NULL, 10));
    return 0;
}
