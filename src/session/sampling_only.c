/* For a build that never stops a thread. */
#include "arch/cpu.h"
#include "session/stop_cost.h"

/* By the time of a stop, AArch64's kernel has dropped the call's number, and EINTR has replaced its first argument. */
bool stop_cost_measure(G_GNUC_UNUSED StopCost *cost, GError **error)
{
    return fail(error, SONDE_ERROR_DECLINED,
                "the ptrace sampler needs x86-64: on " CPU_NAME
                " a stop would fail waits such as epoll_wait, and the kernel keeps too little to restart them");
}
