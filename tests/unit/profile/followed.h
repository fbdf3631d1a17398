/* A small profile of `sonde flow`, for tests of its tables and of what reads them. */
#pragma once

#include "profile/flow_rows.h"

enum {
    FLOW_MAIN = 1,
    FLOW_RELAX,
    FLOW_MEMCPY,
};

static inline SourceSpot spot_at(FunctionId function, int line)
{
    return (SourceSpot){function, function == FLOW_MAIN ? "src/main.c" : "src/relax.f90", line};
}

static inline Grain grain_unranked(uint64_t instructions)
{
    return (Grain){instructions, (double)instructions / 1e6, 100, UNMEASURED, {UNMEASURED, UNMEASURED, UNMEASURED}, 0};
}

/* 1 is main's loop of steps, 2 is relax's within it, and 3 and 4 are later ones of main. */
static inline void followed_add_loops(Draft *draft)
{
    const LoopRow loops[] = {
        {0, spot_at(FLOW_MAIN, 10), NULL, 8, 1, 1, 1, 10, 10, VERDICT_SERIAL, "one step needs the last", NULL,
         grain_unranked(800000)},
        {1,
         spot_at(FLOW_RELAX, 5),
         "sweep",
         0,
         2,
         4,
         10,
         7000,
         701,
         VERDICT_PARALLEL,
         "no iteration needed another",
         "parallel for private(t)",
         {700000, 0.7, 100, 1000, {1.5, 2.5, 3.25}, 1}},
        {0,
         spot_at(FLOW_MAIN, 20),
         NULL,
         32,
         1,
         1,
         1,
         500,
         500,
         VERDICT_REDUCTION,
         "rounding may differ",
         "parallel for reduction(+:sum)",
         {50000, 0.05, 100, 100, {1.02, 1.04, 1.05}, 3}},
        {0, spot_at(FLOW_MAIN, 30), NULL, 48, 1, 1, 1, 1, 1, VERDICT_UNKNOWN, "it ran once", NULL, grain_unranked(100)},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(loops); i++)
        draft_add_loop(draft, &loops[i]);
    draft_add_loop_variable(draft, &(LoopVariableRow){2, "t", "private", NULL});
    draft_add_loop_variable(draft, &(LoopVariableRow){3, "sum", "reduction", "+"});
}

static inline void followed_add_data_flow(Draft *draft)
{
    const DependenceRow dependences[] = {
        {3, DEPENDENCE_RAW, spot_at(FLOW_MAIN, 21), spot_at(FLOW_MAIN, 21), "sum", 1, 499, THROUGH_REGISTER, false,
         true},
        {1, DEPENDENCE_WAR, spot_at(FLOW_RELAX, 6), spot_at(FLOW_MAIN, 12), "old", 0, 9000, THROUGH_MEMORY, true,
         false},
        {1, DEPENDENCE_RAW, spot_at(FLOW_MAIN, 12), spot_at(FLOW_RELAX, 6), "grid", 1, 6300, THROUGH_MEMORY, true,
         true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(dependences); i++)
        draft_add_dependence(draft, &dependences[i]);
    draft_add_data_flow(draft, &(DataFlowRow){spot_at(FLOW_RELAX, 6), spot_at(FLOW_MAIN, 12), "next", 7000});
    draft_add_task(draft, &(TaskRow){spot_at(FLOW_MAIN, 40),
                                     0,
                                     "left (main.c:40), right (main.c:41)",
                                     2,
                                     true,
                                     {140000, 0.14, 70000, 70000, {1.07, 1.07, 1.07}, 2}});
    draft_add_thread_flow(draft, &(ThreadFlowRow){7, 7, 8, FLOW_MAIN, FLOW_RELAX, 4096});
}

static inline void followed_add_graph(Draft *draft)
{
    const GraphBlockRow blocks[] = {
        {spot_at(FLOW_MAIN, 9), 10, 0, 2, 1, 0},      {spot_at(FLOW_MAIN, 11), 11, 8, 3, 10, 1},
        {spot_at(FLOW_MAIN, 12), 13, 16, 4, 10, 1},   {spot_at(FLOW_MAIN, 21), 21, 32, 100, 500, 3},
        {spot_at(FLOW_RELAX, 5), 7, 0, 100, 7000, 2},
    };
    const GraphEdgeRow edges[] = {
        {FLOW_MAIN, FLOW_MAIN, 0, 8, EDGE_DIRECT, 1},     {FLOW_MAIN, FLOW_RELAX, 8, 0, EDGE_CALL, 10},
        {FLOW_MAIN, FLOW_MAIN, 8, 16, EDGE_DIRECT, 10},   {FLOW_MAIN, FLOW_MEMCPY, 16, 0, EDGE_INDIRECT_CALL, 10},
        {FLOW_MAIN, FLOW_MAIN, 16, 8, EDGE_DIRECT, 9},    {FLOW_MAIN, FLOW_MAIN, 16, 32, EDGE_INDIRECT, 1},
        {FLOW_MAIN, FLOW_MAIN, 32, 32, EDGE_DIRECT, 499}, {FLOW_RELAX, FLOW_RELAX, 0, 0, EDGE_DIRECT, 6990},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(blocks); i++)
        draft_add_graph_block(draft, &blocks[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(edges); i++)
        draft_add_graph_edge(draft, &edges[i]);
}

static inline Draft *draft_followed(void)
{
    Draft *draft = draft_new();
    draft_set_text(draft, "mode", "flow");
    draft_set_text(draft, "program", "heat");
    draft_set_integer(draft, "instructions", 1000000);
    ModuleId module = draft_add_module(draft, "/opt/heat", NULL);
    draft_set_function_work(draft, draft_add_function(draft, module, "main", 0x100), 1, 200000, 1000000);
    draft_set_function_work(draft, draft_add_function(draft, module, "relax", 0x200), 10, 700000, 700000);
    draft_set_function_work(draft, draft_add_function(draft, module, "memcpy", 0x300), 10, 100000, 0);
    draft_mark_system_function(draft, FLOW_MEMCPY);
    followed_add_loops(draft);
    followed_add_data_flow(draft);
    followed_add_graph(draft);
    return draft;
}
