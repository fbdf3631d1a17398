/* A function's instructions, and every way in which control can arrive at each of them.
 * Where the evidence runs out it says so, and never guesses in the direction that would allow a patch. */
#pragma once

#include "arch/instruction.h"
#include "binary/references.h"

typedef struct {
    Instruction instruction; /* at module addresses */
    bool is_reached;         /* known to be code that can run */
    bool is_padding;         /* known to be filler that never runs and is never read */
    bool is_pinned;          /* something other than the function's own direct jumps leads here, or reads it */
    bool is_exit;            /* control may leave the function here, with the stack as it was at the entry */
    int first_source;        /* one of the function's own direct jumps to here, or NO_STEP */
    int next_source;         /* for such a jump: another with the same target, or NO_STEP */
} Step;

enum {
    NO_STEP = -1
};

typedef struct {
    const Function *function;
    GArray *steps;            /* by address, with the padding that follows each part */
    int entry;                /* the first step that a probe may replace */
    bool has_switch;          /* some indirect jump may stay inside */
    bool has_unknown_targets; /* and its targets were not all found, so every step past the prologue is pinned */
    bool has_loop;
    bool has_call;
} Body;

Body *body_analyse(const Function *function, References *references, GError **error);
void body_free(Body *body);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Body, body_free)

/* The step that starts at the address, or NO_STEP. */
int body_step_at(const Body *body, uint64_t addr);

static inline Step *body_step(const Body *body, int index)
{
    return &g_array_index(body->steps, Step, index);
}

static inline int body_length(const Body *body)
{
    return (int)body->steps->len;
}
