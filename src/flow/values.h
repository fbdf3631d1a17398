/* The values that one function computes, in static single assignment form, over the paths that it took.
 *
 * A variable is a register, or a slot: a fixed place in the frame or among the globals. Copies make no new value, so a
 * sum is the same value whether it lies in a register, is spilled, or was compiled without optimisation. What a pointer
 * or a callee does to a slot is not seen here; the run's links tell that. It owns all that it returns. */
#pragma once

#include "flow/observed.h"

typedef enum {
    VALUE_OF_ENTRY,
    VALUE_OF_CONSTANT,
    VALUE_OF_MERGE, /* its inputs follow the node's `in` arcs */
    VALUE_OF_LOAD,  /* its inputs are the address's base and index */
    VALUE_OF_STORE, /* the value, then those two; it also stands for a return's results */
    VALUE_OF_OPERATION,
    VALUE_OF_CALL,
    VALUE_OF_WASTE, /* what a call leaves in a register */
} Origin;

typedef struct Step Step;

typedef struct Datum {
    Origin origin : 8;
    OperationKind kind : 8;
    bool is_live;
    uint16_t variable; /* of a merge, or at the entry */
    uint32_t input_count;
    struct Datum **inputs; /* any may be NULL */
    struct Datum *same;    /* what a needless merge turned out to be */
    GPtrArray *users;      /* the live ones; NULL if there are none */
    const Node *node;
    const Step *step;
    /* Equal for values that are equal, as far as their formulas show. It is linear: a sum's is the sum of its terms',
     * and a constant's is itself. */
    uint64_t number;

    /* For one search at a time. */
    uint32_t visit;
    uint8_t note;
} Datum;

struct Step {
    Operation operation;
    const Node *node;
    Datum *loaded, *stored, *result;
    Datum *base, *index; /* of its address */
    uint16_t slot;       /* the variable that its memory operand is, or 0 */
};

typedef struct {
    Location base; /* LOCATION_NONE for a global */
    int64_t offset;
} Slot;

typedef struct {
    const Routine *routine;
    GArray *steps;         /* Step, in the order of the nodes */
    uint32_t *first_steps; /* by node, and one more */
    GArray *slots;         /* those that are variables, from LOCATION_COUNT on */
    GPtrArray *data;
    GPtrArray *order;  /* the nodes, each after those that lead to it, but for loops */
    GPtrArray *merges; /* the live ones */
    uint32_t visit;
} Values;

/* NULL if the code is not at hand, or is too large. */
Values *values_build(const Routine *routine);
void values_free(Values *values);

/* NULL if none starts there. */
const Step *values_step_at(const Values *values, Place place);

static inline Step *values_first_step(const Values *values, const Node *node)
{
    return &g_array_index(values->steps, Step, values->first_steps[node->index]);
}

static inline Step *values_last_step(const Values *values, const Node *node)
{
    return &g_array_index(values->steps, Step, values->first_steps[node->index + 1] - 1);
}

/* How many of its first inputs it is a plain offset from: not what is subtracted or multiplied.
 * 0 unless it is a sum. */
static inline size_t datum_term_count(const Datum *datum)
{
    return datum->kind == OPERATION_ADD ? datum->input_count
                                        : datum->kind == OPERATION_SUBTRACT || datum->kind == OPERATION_MULTIPLY_ADD;
}

/* What holds of the values that were compared, where a branch goes this way. */
static inline Relation relation_on(const Arc *arc, const Operation *branch)
{
    bool is_taken = routine_addr(arc->to->routine, arc->to->offset) == branch->target;
    return is_taken ? branch->relation : relation_negated(branch->relation);
}

static inline Place step_place(const Step *step)
{
    return routine_place(step->node->routine, step->operation.addr);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the first is a declared name */
#define EACH_USER(user, datum)                                                                                         \
    if ((datum)->users)                                                                                                \
        EACH_POINTER (Datum, user, (datum)->users)
#define EACH_STEP(step, values, node)                                                                                  \
    for (Step *step = values_first_step(values, node); step <= values_last_step(values, node); step++)
/* NOLINTEND(bugprone-macro-parentheses) */
