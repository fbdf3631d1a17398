/* What has been gathered on one phase, and whether that is enough. It makes no system calls. */
#pragma once

#include "digest/held.h"
#include "phase/interval.h"

typedef struct {
    Key key;
    Key family;
    uint64_t intervals; /* these count from when it got its key */
    uint64_t hits;
    uint64_t unseen_hits;
    uint64_t profiled;      /* intervals that were taken as representative */
    uint64_t last_profiled; /* the count of intervals at the latest of them */
    uint64_t samples;       /* whose stacks have been kept, by the collector or for it */
    uint64_t unsent_samples;
    double share; /* of the recent intervals */
    unsigned straddlers;
    bool is_adopted;     /* its key is that of a phase which the collector held */
    Signature reference; /* of the behaviour that its details describe */
    Signature lately;
} Dossier;

Dossier dossier_open(Key key);

/* Takes in one of the phase's intervals. True if the phase has drifted away from its details. */
bool dossier_note_interval(Dossier *dossier, const Interval *interval);

/* Starts afresh after that, in the same family. */
void dossier_renew(Dossier *dossier, Key key);

/* Whether an interval that was profiled may stand for the phase. */
bool dossier_accepts(Dossier *dossier, const Interval *interval);
bool dossier_wants_stacks(const Dossier *dossier);
double dossier_kept_share(const Dossier *dossier, const Interval *interval);
void dossier_note_samples(Dossier *dossier, uint64_t samples, bool is_representative);

/* Makes use of what the collector holds, an array of HeldPhase that takes in all that has been sent. */
void dossier_consult(Dossier *dossier, const GArray *held, const Signature *phase);

typedef enum {
    NEED_NONE,
    NEED_MORE,
    NEED_FIRST,
} Need;

Need dossier_need(const Dossier *dossier);
