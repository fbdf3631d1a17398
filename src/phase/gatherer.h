/* Collects samples into the interval that is under way. It makes no system calls. Use it from one thread. */
#pragma once

#include "phase/interval.h"

/* That of a sample, by the keys of its two innermost functions. Either may be none. */
uint32_t bucket_of_call(Key function, Key caller);

typedef struct {
    Interval interval;
    int64_t middle_ns;
    int64_t sparse_period_ns;
    int64_t unthinned_ns; /* of dense samples, since the last that went into the signature */
    int64_t sampled_ns;
    int64_t unseen_ns; /* that no hit stands for yet; it goes below 0 when a sample comes early */
} Gatherer;

void gatherer_begin(Gatherer *gatherer, int64_t now_ns, int64_t length_ns, Depth depth);

/* Where the interval has stacks, `stack` is one that the caller has added to those; otherwise none. */
void gatherer_add(Gatherer *gatherer, int64_t time_ns, int64_t weight_ns, uint32_t bucket, Key stack);

/* Takes the kernel's count of the CPU time in the interval, and returns how many sparse samples are missing for it.
 * Where weights or the count are rough, only a gross lack is taken for one. */
uint64_t gatherer_count_missing(Gatherer *gatherer, int64_t cpu_ns, bool is_rough);

Interval gatherer_end(Gatherer *gatherer, int64_t now_ns, int64_t cpu_ns);
