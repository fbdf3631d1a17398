#include "phase/dossier.h"

#include <math.h>

/* Only dense samples see brief processes, so a phase with this much of them is profiled far more often. */
#define NOTABLE_UNSEEN_SHARE 0.015
#define SPACING_FOR_UNSEEN 1.25

enum {
    REFERENCE_HITS = 1000,
    HITS_TO_TELL_DRIFT = 500,
    /* The next representative is due when the phase has run this many times as long, and no sooner than the least. */
    SPACING = 8,
    LEAST_SPACING = 100,
    LEAST_SPACING_FOR_UNSEEN = 15,
    MOST_STRADDLERS = 2, /* after which it is taken to be the phase's nature to change within an interval */
    /* With more threads than give this many, a phase would have its fill before it had shown much of itself. */
    MOST_STACKS_IN_INTERVAL = 24,
};

Dossier dossier_open(Key key)
{
    return (Dossier){.key = key, .family = key};
}

bool dossier_note_interval(Dossier *dossier, const Interval *interval)
{
    dossier->intervals++;
    dossier->hits += signature_total(&interval->signature);
    dossier->unseen_hits += interval->signature.hits[UNSEEN_BUCKET];
    if (!dossier->is_adopted && signature_total(&dossier->reference) < REFERENCE_HITS) {
        signature_add(&dossier->reference, &interval->signature);
        return false;
    }
    signature_add(&dossier->lately, &interval->signature);
    if (signature_total(&dossier->lately) < HITS_TO_TELL_DRIFT)
        return false;
    if (signature_distance(&dossier->lately, &dossier->reference) > (dossier->is_adopted ? HELD_DISTANCE : DRIFT))
        return true;
    dossier->lately = (Signature){0};
    return false;
}

void dossier_renew(Dossier *dossier, Key key)
{
    *dossier = (Dossier){key, dossier->family, .share = dossier->share, .reference = dossier->lately};
}

bool dossier_accepts(Dossier *dossier, const Interval *interval)
{
    bool is_first = dossier->intervals == 0 && dossier->key == dossier->family;
    if (interval->depth != DEPTH_DENSE || is_first)
        return false;
    return !interval_straddles(interval) || ++dossier->straddlers > MOST_STRADDLERS;
}

void dossier_note_samples(Dossier *dossier, uint64_t samples, bool is_representative)
{
    dossier->samples += samples;
    dossier->unsent_samples += samples;
    if (!is_representative)
        return;
    dossier->profiled++;
    dossier->last_profiled = dossier->intervals;
}

void dossier_consult(Dossier *dossier, const GArray *held, const Signature *phase)
{
    const Signature *own = signature_total(&dossier->reference) > 0 ? &dossier->reference : phase;
    const HeldPhase *match = held_find(held, &(DigestUsage){dossier->key, dossier->family, .signature = *own});
    dossier->samples = dossier->unsent_samples + (match ? match->samples : 0);
    if (dossier->samples == 0)
        dossier->profiled = 0;
    if (!match || match->phase == dossier->key)
        return;
    dossier->family = dossier->family == dossier->key ? match->phase : dossier->family;
    dossier->key = match->phase;
    dossier->is_adopted = true;
    dossier->reference = match->signature;
}

bool dossier_wants_stacks(const Dossier *dossier)
{
    return dossier->samples < samples_wanted(dossier->share, !dossier->is_adopted);
}

double dossier_kept_share(const Dossier *dossier, const Interval *interval)
{
    double hits = (double)(dossier->hits + signature_total(&interval->signature));
    return fmin(MOST_STACKS_IN_INTERVAL * (double)(dossier->intervals + 1) / fmax(hits, 1), 1);
}

static bool is_detail_due(const Dossier *dossier)
{
    uint64_t last = dossier->last_profiled;
    if ((double)dossier->unseen_hits > NOTABLE_UNSEEN_SHARE * (double)dossier->hits)
        return dossier->intervals >=
               MAX((uint64_t)((double)last * SPACING_FOR_UNSEEN), last + LEAST_SPACING_FOR_UNSEEN);
    return dossier->intervals >= MAX(last * SPACING, LEAST_SPACING);
}

Need dossier_need(const Dossier *dossier)
{
    if (!dossier_wants_stacks(dossier))
        return NEED_NONE;
    if (dossier->profiled == 0)
        return NEED_FIRST;
    return is_detail_due(dossier) ? NEED_MORE : NEED_NONE;
}
