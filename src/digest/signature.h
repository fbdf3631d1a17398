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

/* Half the Manhattan distance between the two sets of shares, from 0 to 1; and the same for two draws of these sizes
 * from one behaviour: its mean and its standard deviation. */
typedef struct {
    double observed;
    double noise;
    double spread;
} Distance;

Distance signature_distance(const Signature *a, const Signature *b);
