/* For a build that never stops a thread. */
#include "sample/holder.h"
#include "sample/sampler.h"

Sampler *ptrace_sampler_new(G_GNUC_UNUSED const SamplerSetup *setup, GError **error)
{
    stop_cost_measure(&(StopCost){0}, error);
    return NULL;
}

bool holder_sample_running(G_GNUC_UNUSED Session *session, G_GNUC_UNUSED Process *process,
                           G_GNUC_UNUSED uint64_t futex_addr, G_GNUC_UNUSED Stack *stack, G_GNUC_UNUSED Sample *sample)
{
    return false;
}
