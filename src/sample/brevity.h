/* Chooses perf's period by how long threads live. It makes no system calls.
 *
 * A thread's first sample comes one whole period after its start. So threads that last only a few periods would all be
 * seen at the same few points of their lives. While such threads are a good part of the work, new ones get a much
 * shorter period, and the budget's pauses keep the cost down. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    int64_t usual_period_ns;
    int64_t period_ns;
    GHashTable *births; /* by thread id */
    int64_t window_ns;  /* when it began */
    int64_t brief_ns;   /* the lives that ended in it, added up */
    unsigned brief_count;
} Brevity;

Brevity brevity_new(int64_t usual_period_ns);
void brevity_clear(Brevity *brevity);

void brevity_note_start(const Brevity *brevity, pid_t tid, int64_t time_ns);
void brevity_note_end(Brevity *brevity, pid_t tid, int64_t time_ns);

int64_t brevity_choose_period(Brevity *brevity, int64_t now_ns);
