#include "phase/watcher.h"

#include "base/scoped.h"
#include "phase/dossier.h"
#include "phase/tracker.h"

#include <math.h>

/* In intervals of detail. They are earned a little below the allowed share, which pays for those at the start. */
#define FIRST_CREDIT 4.0
#define MOST_CREDIT 6.0
#define EARNED_SHARE 0.9
#define CREDIT_KEPT_FOR_NEW_PHASES 2.0

enum {
    LATELY_INTERVALS = 50,
    SHARE_MEMORY_INTERVALS = 600,
};

const char *const policy_names[] = {
    [POLICY_PHASE] = "phase", [POLICY_PERIODIC] = "periodic", [POLICY_RANDOM] = "random", NULL};

struct Watcher {
    WatcherOptions options;
    GRand *random;
    Chronicle *chronicle;
    Digest *digest;
    Depth depth; /* of the next interval */
    double credit;
    Tracker *tracker;
    unsigned remembered_intervals; /* that the phases' shares are of */
    GArray *held;
    DetailListener *listener;
    void *listener_data;
};

static Key new_key(const Watcher *watcher)
{
    Key high = g_rand_int(watcher->random);
    return key_with_number(watcher->options.seed, high << 32 | g_rand_int(watcher->random));
}

/* Returns how many samples it took. */
static uint64_t add_details(const Watcher *watcher, const Digest *stacks, Key phase, bool is_representative,
                            double kept_share)
{
    uint64_t samples = 0;
    EACH_ITEM (DigestDetail, row, stacks->details) {
        uint64_t kept = (uint64_t)((double)row->samples * kept_share + g_rand_double(watcher->random));
        if (kept == 0 || (row->bucket >= DENSE_BUCKETS && !is_representative))
            continue;
        DigestDetail detail = {phase, row->stack, phase == NO_PHASE ? 0 : row->bucket, kept, row->weight_ns};
        digest_copy_detail(watcher->digest, stacks, detail, MOST_KEPT_FRAMES);
        samples += kept;
    }
    if (is_representative && watcher->listener)
        watcher->listener(phase, stacks, watcher->listener_data);
    return samples;
}

static void add_usage(const Watcher *watcher, const Interval *interval, Key phase, Key family)
{
    DigestUsage usage = {phase, family, 1, interval->depth == DEPTH_DENSE,
                         .cpu_ns = interval->cpu_ns - interval->unsampled_ns};
    if (phase != NO_PHASE)
        usage.signature = interval->weighted;
    digest_add_usage(watcher->digest, &usage);
    if (interval->unsampled_ns > 0)
        digest_add_usage(watcher->digest, &(DigestUsage){NO_PHASE, .cpu_ns = interval->unsampled_ns});
    if (watcher->chronicle)
        chronicle_add(watcher->chronicle, interval, phase);
}

static Dossier *dossier_of(const Watcher *watcher, Phase *phase)
{
    if (!phase->record) {
        Dossier dossier = dossier_open(new_key(watcher));
        if (watcher->held)
            dossier_consult(&dossier, watcher->held, &phase->signature);
        phase->record = g_memdup2(&dossier, sizeof dossier);
    }
    return phase->record;
}

static void update_shares(Watcher *watcher, const Phase *running)
{
    watcher->remembered_intervals = MIN(watcher->remembered_intervals + 1, SHARE_MEMORY_INTERVALS);
    EACH_POINTER (Phase, phase, tracker_phases(watcher->tracker)) {
        Dossier *dossier = phase->record;
        if (dossier)
            dossier->share += ((phase == running) - dossier->share) / watcher->remembered_intervals;
    }
}

static void take_settled(const Interval *interval, Phase *phase, void *data)
{
    Watcher *watcher = data;
    Dossier *dossier = dossier_of(watcher, phase);
    update_shares(watcher, phase);
    add_usage(watcher, interval, dossier->key, dossier->family);
    bool keeps_all = watcher->options.keeps_all_stacks;
    if (interval->stacks && (keeps_all || dossier_wants_stacks(dossier))) {
        bool is_representative = dossier_accepts(dossier, interval);
        uint64_t samples = add_details(watcher, interval->stacks, dossier->key, is_representative,
                                       keeps_all ? 1 : dossier_kept_share(dossier, interval));
        dossier_note_samples(dossier, samples, is_representative);
    }
    if (!dossier_note_interval(dossier, interval))
        return;
    /* Or the tracker would go on taking the phase for what it was. */
    phase->signature = dossier->lately;
    dossier_renew(dossier, new_key(watcher));
    if (watcher->held)
        dossier_consult(dossier, watcher->held, &phase->signature);
}

Watcher *watcher_new(const WatcherOptions *options, Chronicle *chronicle)
{
    Watcher *watcher = g_new(Watcher, 1);
    *watcher = (Watcher){*options, g_rand_new_with_seed((guint32)options->seed), chronicle, digest_new(),
                         .credit = FIRST_CREDIT};
    if (options->policy == POLICY_PHASE) {
        watcher->tracker = tracker_new(take_settled, watcher);
        watcher->depth = DEPTH_STACKS;
    } else {
        watcher->credit = g_rand_double(watcher->random);
        watcher->depth = watcher->credit >= 1 - options->detail_share ? DEPTH_DENSE : DEPTH_SIGNATURE;
    }
    return watcher;
}

void watcher_free(Watcher *watcher)
{
    g_clear_pointer(&watcher->tracker, tracker_free);
    g_clear_pointer(&watcher->held, g_array_unref);
    digest_free(watcher->digest);
    g_rand_free(watcher->random);
    g_free(watcher);
}

Depth watcher_next_depth(const Watcher *watcher)
{
    return watcher->depth;
}

/* A phase has no dossier until its first interval is settled. */
static Dossier foresee_dossier(const Watcher *watcher, const Phase *phase)
{
    if (phase->record)
        return *(const Dossier *)phase->record;
    Dossier dossier = dossier_open(NO_PHASE);
    Signature samples = tracker_signature(watcher->tracker, phase);
    if (watcher->held)
        dossier_consult(&dossier, watcher->held, &samples);
    return dossier;
}

/* A change of phase is seldom foreseen, so stacks are kept for as long as any phase that has run lately wants them. */
static bool wants_stacks(const Watcher *watcher, const Phase *next)
{
    EACH_POINTER (Phase, phase, tracker_phases(watcher->tracker))
        if (phase->record && phase->last_interval + LATELY_INTERVALS >= next->last_interval &&
            dossier_wants_stacks(phase->record))
            return true;
    return watcher->options.keeps_all_stacks;
}

static void observe_phase(Watcher *watcher, Interval interval)
{
    double earned = watcher->options.detail_share * EARNED_SHARE;
    watcher->credit = fmin(watcher->credit + earned - (interval.depth == DEPTH_DENSE), MOST_CREDIT);
    tracker_observe(watcher->tracker, interval);
    const Phase *next = tracker_predict(watcher->tracker);
    Dossier dossier = foresee_dossier(watcher, next);
    bool has_had_its_turn =
        tracker_has_open_detail(watcher->tracker, next) || (next->is_suspect && next->intervals > 1);
    Need need = has_had_its_turn ? NEED_NONE : dossier_need(&dossier);
    if (need != NEED_NONE && watcher->credit >= 1 + (need == NEED_MORE ? CREDIT_KEPT_FOR_NEW_PHASES : 0))
        watcher->depth = DEPTH_DENSE;
    else
        watcher->depth = dossier_wants_stacks(&dossier) || wants_stacks(watcher, next) ? DEPTH_STACKS : DEPTH_SIGNATURE;
}

static void observe_baseline(Watcher *watcher, Interval interval)
{
    double share = watcher->options.detail_share;
    add_usage(watcher, &interval, NO_PHASE, NO_PHASE);
    if (interval.stacks)
        add_details(watcher, interval.stacks, NO_PHASE, true, 1);
    watcher->credit = fmin(watcher->credit + share - (interval.depth == DEPTH_DENSE), 1);
    double draw = watcher->options.policy == POLICY_RANDOM ? g_rand_double(watcher->random) : watcher->credit;
    watcher->depth = draw >= 1 - share ? DEPTH_DENSE : DEPTH_SIGNATURE;
    interval_clear(&interval);
}

void watcher_observe(Watcher *watcher, Interval interval)
{
    (watcher->tracker ? observe_phase : observe_baseline)(watcher, interval);
}

void watcher_learn(Watcher *watcher, GArray *held)
{
    g_clear_pointer(&watcher->held, g_array_unref);
    watcher->held = held;
    if (watcher->tracker)
        EACH_POINTER (Phase, phase, tracker_phases(watcher->tracker))
            if (phase->record)
                dossier_consult(phase->record, held, &phase->signature);
}

void watcher_listen(Watcher *watcher, DetailListener *listener, void *data)
{
    watcher->listener = listener;
    watcher->listener_data = data;
}

Key watcher_expected_phase(const Watcher *watcher)
{
    const Phase *phase = watcher->tracker ? tracker_predict(watcher->tracker) : NULL;
    return phase && phase->record ? ((const Dossier *)phase->record)->key : NO_PHASE;
}

Digest *watcher_digest(const Watcher *watcher)
{
    return watcher->digest;
}

static void scale_to_cpu_time(const Digest *digest)
{
    const DigestUsage *usage = digest_usage(digest, NO_PHASE);
    double weight_ns = 0;
    EACH_ITEM (DigestDetail, detail, digest->details)
        weight_ns += (double)detail->weight_ns;
    EACH_ITEM (DigestDetail, detail, digest->details)
        detail->weight_ns = llround((double)detail->weight_ns * (double)usage->cpu_ns / fmax(weight_ns, 1));
}

Digest *watcher_take_digest(Watcher *watcher)
{
    if (watcher->tracker) {
        tracker_flush(watcher->tracker);
        EACH_POINTER (Phase, phase, tracker_phases(watcher->tracker))
            if (phase->record)
                ((Dossier *)phase->record)->unsent_samples = 0;
    } else {
        scale_to_cpu_time(watcher->digest);
    }
    Digest *digest = watcher->digest;
    watcher->digest = digest_new();
    return digest;
}
