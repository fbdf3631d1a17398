#include "sample/brevity.h"

#include "base/clock.h"

#define WINDOW_NS (40 * MILLISECONDS)
#define TELLING_SHARE 0.3 /* of one CPU */

enum {
    BRIEF_PERIODS = 8,
    LEAST_LIVES = 4,
};

Brevity brevity_new(int64_t period_ns)
{
    return (Brevity){period_ns, .births = g_hash_table_new(NULL, NULL)};
}

void brevity_clear(Brevity *brevity)
{
    g_hash_table_unref(brevity->births);
}

void brevity_note_start(const Brevity *brevity, pid_t tid, int64_t time_ns)
{
    g_hash_table_insert(brevity->births, GINT_TO_POINTER(tid), (void *)time_ns);
}

void brevity_note_end(Brevity *brevity, pid_t tid, int64_t time_ns)
{
    void *born_ns;
    if (!g_hash_table_steal_extended(brevity->births, GINT_TO_POINTER(tid), NULL, &born_ns) ||
        time_ns - (int64_t)born_ns > BRIEF_PERIODS * brevity->period_ns)
        return;
    brevity->brief_ns += time_ns - (int64_t)born_ns;
    brevity->brief_count++;
}

void brevity_note_sample(Brevity *brevity, int64_t weight_ns)
{
    brevity->sampled_ns += weight_ns;
}

bool brevity_prevails(Brevity *brevity, int64_t now_ns)
{
    int64_t elapsed_ns = now_ns - brevity->window_ns;
    /* Only other work shows that it is over. A program that was kept from its CPU will go on as before. */
    if (brevity->prevails)
        elapsed_ns = MIN(elapsed_ns, brevity->sampled_ns);
    if (elapsed_ns < WINDOW_NS)
        return brevity->prevails;
    brevity->prevails =
        brevity->brief_count >= LEAST_LIVES && (double)brevity->brief_ns >= TELLING_SHARE * (double)elapsed_ns;
    brevity->window_ns = now_ns;
    brevity->sampled_ns = brevity->brief_ns = brevity->brief_count = 0;
    return brevity->prevails;
}
