/* For a build that only samples: the other ways of measuring say so. */
#include "arch/cpu.h"
#include "cli/commands.h"
#include "cli/doctor.h"
#include "session/stop_cost.h"
#include "target/access.h"

static int decline(const char *command)
{
    g_autoptr(GError) error = NULL;
    fail(&error, SONDE_ERROR_DECLINED, "%s needs x86-64, and this is " CPU_NAME "; sample instead with: sonde record",
         command);
    return command_fail(error, EXIT_SONDE_FAILED);
}

int command_probe(G_GNUC_UNUSED int argc, char **argv)
{
    return decline(argv[0]);
}

int command_count(G_GNUC_UNUSED int argc, char **argv)
{
    return decline(argv[0]);
}

int command_flow(G_GNUC_UNUSED int argc, char **argv)
{
    return decline(argv[0]);
}

int command_host_agent(G_GNUC_UNUSED int argc, G_GNUC_UNUSED char **argv)
{
    return decline("the JVM agent");
}

/* Reading where a thread waits takes the same permission as tracing it. */
static void check_attaching(GString *out, bool has_perf)
{
    g_autoptr(GError) error = NULL;
    if (!has_perf)
        add_verdict(out, false, "attaching", "it needs perf too");
    else if (!access_check_yama(&error))
        add_verdict(out, false, "attaching", "%s. Until then, -p gives the stacks of running threads only",
                    error->message);
    else
        add_verdict(out, true, "attaching", "%s",
                    access_has_capability() ? "to any process" : "to this user's processes; for others, use sudo");
}

bool doctor_check_tracing(GString *out, bool has_perf)
{
    static const char *const lacking[] = {"probes", "exact counts", "JVM agent"};
    g_autoptr(GError) error = NULL;
    stop_cost_measure(&(StopCost){0}, &error);
    add_verdict(out, false, "ptrace sampler", "%s", error->message);
    for (size_t i = 0; i < G_N_ELEMENTS(lacking); i++)
        add_verdict(out, false, lacking[i], "only on x86-64, and this is " CPU_NAME);
    check_attaching(out, has_perf);
    return false;
}
