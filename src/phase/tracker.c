#include "phase/tracker.h"

#include "base/scoped.h"
#include "phase/forecast.h"

#include <math.h>

/* Evidence is the logarithm of a ratio of likelihoods. By Ville's inequality, chance alone brings N of it less than
 * once in e^N tries. */
#define EVIDENCE_TO_SWITCH 5.0
#define EVIDENCE_TO_SUSPECT 9.0
#define EVIDENCE_TO_CONFIRM 16.0

/* In samples; see signature_likelihood(). The second is for the same code in another mix. */
#define PHASE_FIRMNESS 60.0
#define REMIX_FIRMNESS 2.0

enum {
    OPEN_INTERVALS = 8,
    MOST_PHASES = 48,
    MOST_SUSPECTS = 8,
    INTERVALS_TO_FORGET = 36000,
};

struct Tracker {
    IntervalListener *listener;
    void *listener_data;
    GPtrArray *phases;
    uint32_t last_number;
    Phase *current; /* that of the open intervals */
    Interval open[OPEN_INTERVALS + 1];
    Signature evidence[OPEN_INTERVALS + 1]; /* the part of each that speaks for its phase */
    unsigned open_count;
    uint64_t settled_count;
    Forecast forecast;
    uint32_t run_phase, run_length; /* of the settled intervals */
};

static void phase_free(void *phase)
{
    g_free(((Phase *)phase)->record);
    g_free(phase);
}

Tracker *tracker_new(IntervalListener *listener, void *data)
{
    Tracker *tracker = g_new0(Tracker, 1);
    tracker->listener = listener;
    tracker->listener_data = data;
    tracker->phases = g_ptr_array_new_with_free_func(phase_free);
    return tracker;
}

void tracker_free(Tracker *tracker)
{
    for (unsigned i = 0; i < tracker->open_count; i++)
        interval_clear(&tracker->open[i]);
    g_ptr_array_unref(tracker->phases);
    g_free(tracker);
}

static Signature sum_of_open(const Tracker *tracker, unsigned first, unsigned end)
{
    Signature sum = {0};
    for (unsigned i = first; i < end; i++)
        signature_add(&sum, &tracker->evidence[i]);
    return sum;
}

Signature tracker_signature(const Tracker *tracker, const Phase *phase)
{
    Signature samples = sum_of_open(tracker, 0, phase == tracker->current ? tracker->open_count : 0);
    signature_add(&samples, &phase->signature);
    return samples;
}

typedef struct {
    Phase *phase;
    double likelihood;
} Match;

/* Of all but the current one. A suspect has to fit as much better as it would take to make a new one. */
static Match find_likeliest(const Tracker *tracker, const Signature *samples, bool takes_suspects)
{
    Match best = {NULL, -INFINITY};
    EACH_POINTER (Phase, phase, tracker->phases) {
        if (phase == tracker->current || (phase->is_suspect && !takes_suspects))
            continue;
        double likelihood = signature_likelihood(&phase->signature, PHASE_FIRMNESS, samples) -
                            (phase->is_suspect ? EVIDENCE_TO_SUSPECT - EVIDENCE_TO_SWITCH : 0);
        if (likelihood > best.likelihood)
            best = (Match){phase, likelihood};
    }
    return best;
}

static double likelihood_as_new(const Signature *nearest, const Signature *samples)
{
    return fmax(signature_likelihood(&(Signature){0}, INFINITY, samples),
                signature_likelihood(nearest, REMIX_FIRMNESS, samples));
}

/* Of the suspects or of the phases: how many there are, and the one that has been away longest. */
static unsigned take_stock(const Tracker *tracker, bool of_suspects, Phase **stalest)
{
    unsigned count = 0;
    *stalest = NULL;
    EACH_POINTER (Phase, phase, tracker->phases) {
        if (phase->is_suspect != of_suspects)
            continue;
        count++;
        if (!*stalest || phase->last_interval < (*stalest)->last_interval)
            *stalest = phase;
    }
    return count;
}

static Phase *add_suspect(Tracker *tracker)
{
    Phase *stalest;
    if (take_stock(tracker, true, &stalest) == MOST_SUSPECTS)
        g_ptr_array_remove(tracker->phases, stalest);
    Phase *suspect = g_new0(Phase, 1);
    suspect->number = ++tracker->last_number;
    suspect->is_suspect = true;
    suspect->last_interval = tracker->settled_count;
    g_ptr_array_add(tracker->phases, suspect);
    return suspect;
}

static bool make_room_for_phase(const Tracker *tracker)
{
    Phase *stalest;
    if (take_stock(tracker, false, &stalest) < MOST_PHASES)
        return true;
    return tracker->settled_count - stalest->last_interval > INTERVALS_TO_FORGET &&
           g_ptr_array_remove(tracker->phases, stalest);
}

static void note_run(Tracker *tracker, const Phase *phase)
{
    if (tracker->run_phase)
        forecast_learn(&tracker->forecast, tracker->run_phase, tracker->run_length, phase->number);
    tracker->run_length = phase->number == tracker->run_phase ? tracker->run_length + 1 : 1;
    tracker->run_phase = phase->number;
}

/* A suspect keeps its samples, in case it comes back, but its time goes to the likeliest phase. */
static void settle(Tracker *tracker, Interval *interval, const Signature *evidence)
{
    Phase *phase = tracker->current;
    Phase *host = phase->is_suspect ? find_likeliest(tracker, evidence, false).phase : NULL;
    phase->is_suspect = host != NULL;
    signature_add(&phase->signature, evidence);
    phase->intervals++;
    phase->last_interval = ++tracker->settled_count;
    note_run(tracker, phase);
    tracker->listener(interval, host ?: phase, tracker->listener_data);
    interval_clear(interval);
}

static void settle_first(Tracker *tracker, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        settle(tracker, &tracker->open[i], &tracker->evidence[i]);
    tracker->open_count -= count;
    memmove(tracker->open, tracker->open + count, tracker->open_count * sizeof(Interval));
    memmove(tracker->evidence, tracker->evidence + count, tracker->open_count * sizeof(Signature));
}

typedef struct {
    unsigned first; /* of the open intervals */
    Phase *phase;   /* NULL for one that is not known */
    double surplus; /* of evidence, over what is needed */
} Change;

static Change weigh_change(const Tracker *tracker, unsigned first, const Signature *before)
{
    Signature tail = sum_of_open(tracker, first, tracker->open_count);
    double as_current = signature_likelihood(before, PHASE_FIRMNESS, &tail);
    Match known = find_likeliest(tracker, &tail, true);
    double as_known = known.likelihood - EVIDENCE_TO_SWITCH;
    double as_new = likelihood_as_new(known.likelihood > as_current ? &known.phase->signature : before, &tail) -
                    EVIDENCE_TO_SUSPECT;
    bool is_known = as_known >= as_new - EVIDENCE_TO_SWITCH;
    return (Change){first, is_known ? known.phase : NULL, (is_known ? as_known : as_new) - as_current};
}

static void follow_change(Tracker *tracker)
{
    Change best = {0};
    Signature before = tracker->current->signature;
    for (unsigned first = 0; first < tracker->open_count; first++) {
        Change change = signature_total(&before) > 0 ? weigh_change(tracker, first, &before) : best;
        if (change.surplus > best.surplus)
            best = change;
        signature_add(&before, &tracker->evidence[first]);
    }
    if (best.surplus <= 0)
        return;
    settle_first(tracker, best.first);
    /* What came before the change would taint the phase, and its own pure intervals then look like another. */
    if (tracker->open[0].depth != DEPTH_DENSE && interval_straddles(&tracker->open[0]))
        tracker->evidence[0] = tracker->open[0].halves[1];
    tracker->current = best.phase ?: add_suspect(tracker);
}

/* One interval is never enough, since it may only straddle two phases. */
static void try_suspect(Tracker *tracker)
{
    Phase *suspect = tracker->current;
    Signature samples = tracker_signature(tracker, suspect);
    Match nearest = find_likeliest(tracker, &samples, false);
    double evidence =
        nearest.phase ? likelihood_as_new(&nearest.phase->signature, &samples) - nearest.likelihood : INFINITY;
    if (evidence <= 0 || (evidence < EVIDENCE_TO_CONFIRM && suspect->intervals >= OPEN_INTERVALS)) {
        tracker->current = nearest.phase;
        g_ptr_array_remove(tracker->phases, suspect);
    } else if (evidence >= EVIDENCE_TO_CONFIRM && suspect->intervals + tracker->open_count > 1) {
        suspect->is_suspect = !make_room_for_phase(tracker);
    }
}

void tracker_observe(Tracker *tracker, Interval interval)
{
    tracker->evidence[tracker->open_count] = interval.signature;
    tracker->open[tracker->open_count++] = interval;
    tracker->current = tracker->current ?: add_suspect(tracker);
    follow_change(tracker);
    if (tracker->current->is_suspect)
        try_suspect(tracker);
    if (tracker->open_count > OPEN_INTERVALS)
        settle_first(tracker, 1);
}

void tracker_flush(Tracker *tracker)
{
    settle_first(tracker, tracker->open_count);
}

bool tracker_has_open_detail(const Tracker *tracker, const Phase *phase)
{
    for (unsigned i = 0; phase == tracker->current && i < tracker->open_count; i++)
        if (tracker->open[i].depth == DEPTH_DENSE)
            return true;
    return false;
}

Phase *tracker_predict(const Tracker *tracker)
{
    if (!tracker->current)
        return NULL;
    uint32_t number = tracker->current->number;
    uint32_t run_length = tracker->open_count + (number == tracker->run_phase ? tracker->run_length : 0);
    uint32_t next = forecast_next(&tracker->forecast, number, run_length);
    EACH_POINTER (Phase, phase, tracker->phases)
        if (phase->number == next)
            return phase;
    return tracker->current;
}

const GPtrArray *tracker_phases(const Tracker *tracker)
{
    return tracker->phases;
}
