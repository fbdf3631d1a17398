#include "arch/x86_64/linking.h"
#include "base/text.h"
#include "cli/doctor.h"
#include "jvm/launcher.h"
#include "probe/calibrator.h"
#include "session/stop_cost.h"
#include "translate/translator.h"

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

bool doctor_check_tracing(GString *out, bool has_perf)
{
    bool has_ptrace = check_ptrace(out);
    check_counting(out, has_ptrace);
    check_agent(out);
    doctor_check_attaching(out, has_ptrace ? NULL : "ptrace", has_perf);
    return has_ptrace;
}
