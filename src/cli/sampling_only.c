/* For a build that only samples: the other ways of measuring say so. */
#include "arch/cpu.h"
#include "cli/commands.h"
#include "cli/doctor.h"
#include "session/stop_cost.h"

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

bool doctor_check_tracing(GString *out, bool has_perf)
{
    static const char *const lacking[] = {"probes", "exact counts", "JVM agent"};
    g_autoptr(GError) error = NULL;
    stop_cost_measure(&(StopCost){0}, &error);
    add_verdict(out, false, "ptrace sampler", "%s", error->message);
    for (size_t i = 0; i < G_N_ELEMENTS(lacking); i++)
        add_verdict(out, false, lacking[i], "only on x86-64, and this is " CPU_NAME);
    /* Reading where a thread waits takes the same permission as tracing it. */
    doctor_check_attaching(out, has_perf ? NULL : "perf", has_perf);
    return false;
}
