/* For a build that never stops a thread: the tracer holds nobody, and no call is ever interrupted. */
#include "base/clock.h"
#include "target/minder.h"

Tracer *tracer_new(void)
{
    return NULL;
}

void tracer_free(G_GNUC_UNUSED Tracer *tracer)
{
}

void tracer_leave(G_GNUC_UNUSED Tracer *tracer)
{
}

int64_t tracer_service(G_GNUC_UNUSED Tracer *tracer)
{
    return NEVER;
}

bool minder_holds(G_GNUC_UNUSED pid_t pid, G_GNUC_UNUSED pid_t tid)
{
    return false;
}

bool call_is_fragile(G_GNUC_UNUSED const Process *process, G_GNUC_UNUSED const TaskCall *call)
{
    return false;
}

Registers call_blocked_registers(G_GNUC_UNUSED const Process *process, const TaskCall *call)
{
    return registers_of_blocked_thread(call->args, call->sp, call->pc);
}
