#include "cli/doctor.h"

#include "base/text.h"
#include "cli/commands.h"
#include "cli/reading.h"
#include "sample/perf_event.h"
#include "target/access.h"

static const ReadingCommand doctor_command = {
    .name = "doctor",
    .operands = "",
    .summary = "Tries each way of measuring on this machine, and says what it costs, or why it fails and the fix.",
    .details = "Exits with 0 if programs can be sampled, and with 125 if not.\n\nExample:\n  sonde doctor",
};

bool add_verdict(GString *out, bool works, const char *what, const char *format, ...)
{
    g_string_append_printf(out, "%-4s %-15s ", works ? "ok" : "no", what);
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(out, format, arguments);
    va_end(arguments);
    g_string_append_c(out, '\n');
    return works;
}

void doctor_check_attaching(GString *out, const char *lack, bool has_perf)
{
    const char *meanwhile = has_perf ? ". Until then, -p gives the stacks of running threads only" : "";
    g_autoptr(GError) error = NULL;
    if (lack)
        add_verdict(out, false, "attaching", "it needs %s too%s", lack, meanwhile);
    else if (!access_check_yama(&error))
        add_verdict(out, false, "attaching", "%s%s", error->message, meanwhile);
    else
        add_verdict(out, true, "attaching", "%s",
                    access_has_capability() ? "to any process" : "to this user's processes; for others, use sudo");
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

int command_doctor(G_GNUC_UNUSED int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) operands = reading_parse(&doctor_command, (GOptionEntry[]){G_OPTION_ENTRY_NULL}, argv, &error);
    if (!operands)
        return command_fail(error, EXIT_SONDE_FAILED);
    g_autoptr(GString) out = g_string_new(NULL);
    bool has_perf = check_perf(out);
    bool has_ptrace = doctor_check_tracing(out, has_perf);
    if (has_perf || has_ptrace)
        g_string_append_printf(out, "\nSonde will sample with %s.\n", has_perf ? "perf" : "ptrace");
    else
        g_string_append(out, "\nSonde can't measure here until one of the two samplers is allowed.\n");
    return reading_finish(out->str, NULL) == 0 && (has_perf || has_ptrace) ? 0 : EXIT_SONDE_FAILED;
}
