/* What tells one behaviour of a program from another: a histogram of where its samples fell, hashed into buckets.
 * The hash is of build ids and addresses in modules, so signatures compare across machines. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    SIGNATURE_BUCKETS = 64,
    UNSEEN_BUCKET = 0, /* CPU time that the kernel counted and no sample stands for */
};

typedef struct {
    uint64_t hits[SIGNATURE_BUCKETS];
} Signature;

uint64_t signature_total(const Signature *signature);
void signature_add(Signature *sum, const Signature *part);

/* Half the Manhattan distance between the two sets of shares, less what chance alone gives for so few samples: near 0
 * for two draws from one behaviour, and 1 where they have no bucket in common. */
double signature_distance(const Signature *a, const Signature *b);

/* The logarithm of the chance that the model gives those samples. It trusts the model's shares as far as they have been
 * sampled, but no further than `firmness` samples would, since no real phase repeats itself exactly. An empty model
 * stands for any behaviour at all. */
double signature_likelihood(const Signature *model, double firmness, const Signature *samples);
