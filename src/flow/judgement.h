/* What stands between one compiled loop and running in parallel. The registers that it carries are judged from its
 * code, and memory from the links that the run left. It owns its arrays. */
#pragma once

#include "flow/names.h"
#include "flow/variance.h"

typedef enum {
    ROLE_INDUCTION,
    ROLE_PRIVATE,
    ROLE_LAST_PRIVATE,
    ROLE_REDUCTION,
    ROLE_RECOMPUTED, /* the compiler's own carrying of what each iteration could work out for itself */
    ROLE_NONE,
} Role;

typedef struct {
    Name name;
    Role role;
    const char *operation;
    int64_t step;  /* of an induction that the loop's own heading doesn't advance; otherwise 0 */
    bool is_array; /* a reduction's target moves about */
    bool is_float;
    bool is_in_register;
} LoopVariable;

typedef struct {
    GArray *variables;             /* LoopVariable */
    GArray *dependences;           /* DependenceRow */
    Place test;                    /* the branch that ends it */
    Place heading;                 /* that, or another that stands for it in the source */
    Place early_exit, unused_exit; /* none, if it has no such */
    const char *doubt;             /* why it can't be called parallel, though nothing was seen against it */
    bool has_unused_code;
    uint32_t lanes;
} Judgement;

/* Keeps what it has learnt of functions, so give it one function's loops together. */
typedef struct {
    const Observed *observed;
    const Names *names;
    GHashTable *values; /* by Routine */
} Judge;

Judge judge_begin(const Observed *observed, const Names *names);
void judge_clear(Judge *judge);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Judge, judge_clear)

/* NULL if its code can't be read. They last until judge_forget(). */
Values *judge_values(const Judge *judge, const Routine *routine);
void judge_forget(const Judge *judge);

Judgement judge_loop(const Judge *judge, const MachineLoop *loop);
void judgement_clear(Judgement *judgement);
