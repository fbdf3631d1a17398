#include "phase/dossier.h"

#include "base/scoped.h"

#include <math.h>

/* If one half of an interval is this much further from the phase than the other, it was of something else. */
#define STRADDLING_DISTANCE 0.4

enum {
    REFERENCE_HITS = 1000,
    HITS_TO_TELL_DRIFT = 500,
    /* The Nth representative is due after this many times N squared intervals. Samples that grow with the root of a
     * phase's time are spread through it, and go mostly to the phases that matter most. */
    SPACING = 4,
};

Dossier dossier_open(Key key)
{
    return (Dossier){.key = key, .family = key};
}

bool dossier_note_interval(Dossier *dossier, const Interval *interval)
{
    dossier->intervals++;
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
    *dossier = (Dossier){key, dossier->family, .reference = dossier->lately};
}

bool dossier_accepts(const Dossier *dossier, const Interval *interval, const Signature *phase)
{
    bool is_first = dossier->intervals == 0 && dossier->key == dossier->family;
    double skew = signature_distance(&interval->halves[0], phase) - signature_distance(&interval->halves[1], phase);
    return interval->detail && interval->detail->details->len > 0 && !is_first && fabs(skew) < STRADDLING_DISTANCE;
}

void dossier_note_detail(Dossier *dossier, const Interval *interval)
{
    dossier->profiled++;
    EACH_ITEM (DigestDetail, detail, interval->detail->details) {
        dossier->samples += detail->samples;
        dossier->unsent_samples += detail->samples;
    }
}

void dossier_consult(Dossier *dossier, const GArray *held, const Signature *phase)
{
    const Signature *own = signature_total(&dossier->reference) > 0 ? &dossier->reference : phase;
    const HeldPhase *match = held_find(held, &(DigestUsage){dossier->key, dossier->family, .signature = *own});
    dossier->samples = dossier->unsent_samples + (match ? match->samples : 0);
    if (dossier->samples == 0)
        dossier->intervals = dossier->profiled = 0;
    if (!match || match->phase == dossier->key)
        return;
    dossier->family = dossier->family == dossier->key ? match->phase : dossier->family;
    dossier->key = match->phase;
    dossier->is_adopted = true;
    dossier->reference = match->signature;
}

Need dossier_need(const Dossier *dossier)
{
    if (dossier->samples == 0)
        return NEED_FIRST;
    bool is_due = dossier->intervals >= SPACING * dossier->profiled * dossier->profiled;
    return is_due && dossier->samples < ENOUGH_SAMPLES ? NEED_MORE : NEED_NONE;
}
