/* Tells whether threads that live only briefly are a good part of the work. It makes no system calls.
 *
 * A thread's first perf sample comes one whole period after its start. So threads that last only a few periods would
 * all be seen at the same few points of their lives, and need a denser clock. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    int64_t period_ns;
    GHashTable *births; /* by thread id */
    int64_t window_ns;  /* when it began */
    int64_t brief_ns;   /* the lives that ended in it, added up */
    int64_t sampled_ns; /* the CPU time that samples have shown in it */
    unsigned brief_count;
    bool prevails;
} Brevity;

Brevity brevity_new(int64_t period_ns);
void brevity_clear(Brevity *brevity);

void brevity_note_start(const Brevity *brevity, pid_t tid, int64_t time_ns);
void brevity_note_end(Brevity *brevity, pid_t tid, int64_t time_ns);
void brevity_note_sample(Brevity *brevity, int64_t weight_ns);

bool brevity_prevails(Brevity *brevity, int64_t now_ns);
