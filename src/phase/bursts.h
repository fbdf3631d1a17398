/* When to take an interval's sparse samples in one short burst. It makes no system calls.
 *
 * Perf's clock costs something at every switch of threads, however seldom it fires. So for a program that switches
 * often it is off for most of each interval, and dense for the rest. Such a program does many things in that time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    bool are_wanted;
    double clock_share; /* lately */
    bool is_in_burst;
    int64_t due_ns; /* when the next begins or this one ends; NEVER once it is over */
    int64_t began_ns;
    int64_t length_ns, span_ns; /* as planned, and the time that it stands for */
    double scale;               /* for the weights of the latest one's samples */
} Bursts;

/* Takes what a clock that is always on cost the program, or would have, in the time since the last call. */
void bursts_judge(Bursts *bursts, double clock_ns, double elapsed_ns);

/* Plans one, at a random moment of the span, that lasts for this share of it, or a twentieth at most. */
void bursts_plan(Bursts *bursts, int64_t now_ns, int64_t span_ns, double share);

/* Begins or ends one if that is due. */
void bursts_step(Bursts *bursts, int64_t now_ns);
