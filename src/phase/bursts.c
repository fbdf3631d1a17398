#include "phase/bursts.h"

#include "base/clock.h"

#include <glib.h>

#define DEAR_CLOCK_SHARE 0.005
#define MOST_BURST_SHARE 0.05
#define MEMORY_NS (300.0 * MILLISECONDS)

void bursts_judge(Bursts *bursts, double clock_ns, double elapsed_ns)
{
    bursts->clock_share += (clock_ns - bursts->clock_share * elapsed_ns) / MAX(elapsed_ns, MEMORY_NS);
    bursts->are_wanted = bursts->clock_share > (bursts->are_wanted ? DEAR_CLOCK_SHARE / 2 : DEAR_CLOCK_SHARE);
}

void bursts_plan(Bursts *bursts, int64_t now_ns, int64_t span_ns, double share)
{
    bursts->is_in_burst = false;
    bursts->span_ns = span_ns;
    bursts->length_ns = (int64_t)((double)span_ns * MIN(share, MOST_BURST_SHARE));
    bursts->due_ns = now_ns + (int64_t)(g_random_double() * (double)(span_ns - bursts->length_ns));
}

void bursts_step(Bursts *bursts, int64_t now_ns)
{
    if (bursts->is_in_burst)
        bursts->scale = (double)bursts->span_ns / (double)MAX(now_ns - bursts->began_ns, bursts->length_ns);
    if (now_ns < bursts->due_ns)
        return;
    bursts->is_in_burst = !bursts->is_in_burst;
    bursts->began_ns = now_ns;
    bursts->due_ns = bursts->is_in_burst ? now_ns + bursts->length_ns : NEVER;
}
