/* How a value changes from one iteration of a loop to the next. Use it from one thread. */
#pragma once

#include "flow/values.h"

typedef enum {
    VARIANCE_NONE,
    VARIANCE_COUNTED, /* it follows from the iteration's number */
    VARIANCE_DATA,
} Variance;

typedef struct {
    const Observed *observed;
    const MachineLoop *loop;
    const Values *values;
    GHashTable *writers; /* the places whose writes the loop carries */
    GHashTable *known;
    GHashTable *disturbed; /* what is loaded from where a pointer or a callee writes as it runs */
    bool is_trial;
} Variances;

Variances variances_begin(const Observed *observed, const MachineLoop *loop, const Values *values);
void variances_clear(Variances *variances);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Variances, variances_clear)

Variance variance_of(const Variances *variances, const Datum *datum);

/* Whether it merges what comes into the loop with what an iteration leaves. */
bool datum_is_carried(const MachineLoop *loop, const Datum *datum);

/* What it is as the loop begins; NULL if that depends on the way in. */
const Datum *carried_start(const MachineLoop *loop, const Datum *merge);

/* What each iteration leaves in a carried value; NULL if that depends on its path. */
const Datum *carried_update(const MachineLoop *loop, const Datum *merge);

/* Whether each iteration adds the same to it. `step` is then set, to 0 if that is not a constant. */
bool carried_is_induction(const Variances *variances, const Datum *merge, int64_t *step);
