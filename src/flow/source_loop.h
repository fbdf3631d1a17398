/* A loop of the source: the compiled loops that came from it, and their verdict in words. */
#pragma once

#include "flow/judgement.h"

typedef struct SourceLoop {
    LoopRow row;
    SourcePoint point;
    GPtrArray *copies; /* MachineLoop */
    LoopRecord totals;
    Judgement judgement; /* of them all */
    uint64_t busiest_work;
    struct SourceLoop *parent;
    LoopId id;

    /* See grain.h. */
    double gains[CORE_COUNTS];
    double best_gain_inside;
} SourceLoop;

SourceLoop *source_loop_new(SourcePoint point);
void source_loop_place(SourceLoop *loop, SourcePoint point);
void source_loop_free(void *data);

/* Takes over the judgement. */
void source_loop_add(SourceLoop *loop, MachineLoop *copy, Judgement judgement);

/* Fills in the row's verdict, reason and clause, once all copies are there. */
void source_loop_conclude(SourceLoop *loop, const Names *names);
