/* The inside of a draft's flow rows, for the code that writes them. Every string is interned in the draft. */
#pragma once

#include "profile/flow_rows.h"

typedef struct {
    uint64_t calls, self_instructions, total_instructions;
} FunctionWork;

typedef struct FlowRows {
    GArray *loops;        /* LoopRow */
    GArray *dependences;  /* DependenceRow */
    GArray *variables;    /* LoopVariableRow */
    GArray *data_flows;   /* DataFlowRow */
    GArray *tasks;        /* TaskRow */
    GArray *thread_flows; /* ThreadFlowRow */
    GArray *blocks;       /* GraphBlockRow */
    GArray *edges;        /* GraphEdgeRow */
    GArray *work;         /* FunctionWork, by id; it may end before the last function */
} FlowRows;

FlowRows *flow_rows_new(void);
void flow_rows_free(FlowRows *rows);

/* All zeros for a function that didn't run. */
FunctionWork flow_rows_work(const FlowRows *rows, FunctionId function);
