#include "arch/x86_64/linking.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "jvm/launcher.h"
#include "probe/calibrator.h"
#include "sample/perf_event.h"
#include "session/stop_cost.h"
#include "target/access.h"
#include "translate/translator.h"

static const ReadingCommand doctor_command = {
    .name = "doctor",
    .operands = "",
    .summary = "Tries each way of measuring on this machine, and says what it costs, or why it fails and the fix.",
    .details = "Exits with 0 if programs can be sampled, and with 125 if not.\n\nExample:\n  sonde doctor",
};

G_GNUC_PRINTF(4, 5) static bool add_verdict(GString *out, bool works, const char *what, const char *format, ...)
{
    g_string_append_printf(out, "%-4s %-15s ", works ? "ok" : "no", what);
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(out, format, arguments);
    va_end(arguments);
    g_string_append_c(out, '\n');
    return works;
}

static bool check_perf(GString *out)
{
    g_autoptr(GError) error = NULL;
    PerfSupport support;
    if (!perf_try(&support, &error))
        return add_verdict(out, false, "perf sampler", "%s", error->message);
    add_verdict(out, true, "perf sampler", "a sample costs about %s", text_duration(support.sample_ns).text);
    add_verdict(out, support.sees_kernel, "kernel time", "%s",
                support.sees_kernel
                    ? "perf charges it to the stack that caused it"
                    : "perf can't see it; use --sampler ptrace, or: sudo sysctl kernel.perf_event_paranoid=1");
    return true;
}

static void check_probes(GString *out, const StopCost *stop)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Calibrator) calibrator = stop_cost_allows_probes(stop, &error) ? calibrator_new(&error) : NULL;
    if (!calibrator) {
        add_verdict(out, false, "probes", "%s", error->message);
        return;
    }
    const UnitCosts *costs = calibrator_costs(calibrator);
    add_verdict(out, true, "probes", "counting a call costs about %s, and timing it %s",
                text_duration(costs->count_ns).text, text_duration(costs->timed_ns).text);
}

static bool check_ptrace(GString *out)
{
    g_autoptr(GError) error = NULL;
    StopCost stop;
    if (!stop_cost_measure(&stop, &error)) {
        add_verdict(out, false, "ptrace sampler", "%s", error->message);
        return add_verdict(out, false, "probes", "they need ptrace too");
    }
    add_verdict(out, true, "ptrace sampler", "a stop costs about %s, and the time to copy the stack",
                text_duration(stop.wake_ns).text);
    check_probes(out, &stop);
    return true;
}

static void check_counting(GString *out, bool has_ptrace)
{
    const char *lack = has_ptrace ? translator_lacks() : "ptrace";
    if (lack)
        add_verdict(out, false, "exact counts", "they need %s", lack);
    else
        add_verdict(out, true, "exact counts", "%s",
                    translator_fix_layout() ? "with a fixed address layout"
                                            : "but addresses stay random, as under Docker's default seccomp filter");
}

static void check_agent(GString *out)
{
    g_autofree char *agent = launcher_agent_path();
    const char *fault = launcher_agent_fault(agent);
    add_verdict(out, !fault, "JVM agent", "%s", fault ?: agent);
}

static void check_attaching(GString *out, bool has_perf, bool has_ptrace)
{
    g_autoptr(GError) error = NULL;
    if (has_ptrace && access_check_yama(&error))
        add_verdict(out, true, "attaching", "%s",
                    access_has_capability() ? "to any process" : "to this user's processes; for others, use sudo");
    else
        add_verdict(out, false, "attaching", "%s%s", error ? error->message : "it needs ptrace too",
                    has_perf ? ". Until then, -p gives the stacks of running threads only" : "");
}

int command_doctor(G_GNUC_UNUSED int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) operands = reading_parse(&doctor_command, (GOptionEntry[]){G_OPTION_ENTRY_NULL}, argv, &error);
    if (!operands)
        return command_fail(error, EXIT_SONDE_FAILED);
    g_autoptr(GString) out = g_string_new(NULL);
    bool has_perf = check_perf(out);
    bool has_ptrace = check_ptrace(out);
    check_counting(out, has_ptrace);
    check_agent(out);
    check_attaching(out, has_perf, has_ptrace);
    if (has_perf || has_ptrace)
        g_string_append_printf(out, "\nSonde will sample with %s.\n", has_perf ? "perf" : "ptrace");
    else
        g_string_append(out, "\nSonde can't measure here until one of the two samplers is allowed.\n");
    return reading_finish(out->str, NULL) == 0 && (has_perf || has_ptrace) ? 0 : EXIT_SONDE_FAILED;
}
