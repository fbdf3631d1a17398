/* The loops of one function, from its own jumps. A loop is a set of instructions of which each can lead to each. */
#pragma once

#include "binary/module.h"

typedef struct {
    uint64_t addr;
    double weight;
} WeightedAddr;

enum {
    MOST_LOOP_ENDS = 64
};

typedef struct {
    uint64_t closing_addr; /* of its last jump backwards, which has the line of its `for` or `while` */
    uint64_t test_addr;    /* of the branch at its top that can leave it, or else the same */
    double weight;
    int depth;                          /* 1 for an outermost loop */
    uint64_t end_addrs[MOST_LOOP_ENDS]; /* the last instructions of its first blocks, but for inner loops' */
    size_t end_count;
} Loop;

/* The innermost loop around the heaviest address that has at least `least_weight`. Takes an array of WeightedAddr. */
bool loop_find_heavy(const Function *function, const GArray *addrs, double least_weight, Loop *loop);
