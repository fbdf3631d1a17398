/* Sampled time, added up by who spent it, where, why and on what. It makes no system calls. */
#pragma once

#include "profile/place.h"
#include "search/share.h"

enum {
    TOLL_PATH_FRAMES = 6
};

typedef struct {
    ThreadRow *thread;
    /* The program's own function and its callers, as far as there are any. Only the first, and without an offset, for
     * time on a CPU or in its queue. */
    Place path[TOLL_PATH_FRAMES];
    FunctionId wrapper; /* what that function called, or 0 */
    ObjectId object;
    ThreadState state;
    Cause cause;
} TollKey;

typedef struct {
    TollKey key;
    Tally all;
    Tally recent;    /* since the window began */
    double sized_ns; /* of the samples whose transfer had a size, and that time multiplied by its logarithm */
    double log_bytes_ns;
} Toll;

typedef struct {
    const Draft *draft;
    GPtrArray *all;
    GHashTable *by_key;
} Tolls;

Tolls tolls_new(const Draft *draft);
void tolls_clear(Tolls *tolls);

/* `grain_ns` is how finely the sample's time was sampled. */
void tolls_add(const Tolls *tolls, const SampleRow *sample, int64_t grain_ns);

void tolls_begin_window(const Tolls *tolls);

/* What its samples' weights have to be multiplied by, for all the time that the kernel counted. */
double toll_factor(const Toll *toll);
/* The part of that which was missed by a sampler that may not look into the kernel. */
double toll_unseen_share(const Toll *toll);

/* The program's own frames of a stack, from its owner up, as a TollKey has them. */
void toll_path_of(const Draft *draft, const SampleRow *sample, Place path[TOLL_PATH_FRAMES], FunctionId *wrapper);
