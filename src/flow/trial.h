/* A loop while it is being judged. Private to judgement.c and its parts. */
#pragma once

#include "flow/judgement.h"
#include "flow/reduction.h"

/* What a store is known to be, so that its links are no obstacle. */
typedef struct {
    Role role;
    const char *operation;
    bool is_float;
    bool is_echo;  /* of a reduction that lives in a register */
    uint16_t slot; /* then the loop's own loads of it are the update's; otherwise only `reader` is */
    Place reader;
    int64_t step;
} Alibi;

typedef struct {
    const Judge *judge;
    const MachineLoop *loop;
    Values *values; /* or NULL */
    Variances variances;
    GHashTable *alibis; /* by the store's place */
    Judgement found;
    int test_merit;
} Trial;

/* In carried.c: what passes from one iteration to the next in registers and slots. */
void trial_judge_carried(Trial *trial);

/* In linked.c: what the links show. It comes second. */
void trial_judge_links(Trial *trial);

/* In heading.c: the test, or a branch that has a better line. */
Place trial_find_heading(const Trial *trial);

/* In hidden.c: what an optimiser may have hidden. */
void trial_judge_hidden(Trial *trial);

void trial_add_variable(Trial *trial, const LoopVariable *variable);
bool trial_is_blocked(const Trial *trial);
void trial_set_alibi(const Trial *trial, Place store, const Alibi *alibi);

/* Gives its other stores their alibis. False if something looks at them. */
bool trial_accept_reduction(const Trial *trial, const Values *values, const Reduction *reduction, uint16_t own_slot);

static inline const char *reduction_companion_operation(const Reduction *reduction)
{
    return g_str_equal(reduction->operation, "min") ? "argmin" : "argmax";
}
