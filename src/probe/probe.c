#include "probe/probe.h"

#include "binary/unwind.h"

static const char *find_objection(const Function *function)
{
    Module *module = function->module;
    if (function->is_plt)
        return "these are linkage stubs; probe the functions that they lead to";
    if (function->is_ifunc_resolver)
        return "it only chooses an implementation for this CPU; probe those, as in -f '__memcpy_*'";
    if (module_is_go(module))
        return "it is in a Go program, whose runtime must recognise all code that it interrupts";
    if (module_has_text_relocations(module))
        return "the loader rewrites its module's code";
    if (unwind_has_frame_at(module, function_entry(function)))
        return "it is a fragment of another function, and is never called";
    return NULL;
}

Probe *probe_new(const Function *function, References *references, uint32_t index, bool timed, GError **error)
{
    const char *objection = find_objection(function);
    if (objection) {
        fail(error, SONDE_ERROR_DECLINED, "%s", objection);
        return NULL;
    }
    Body *body = body_analyse(function, references, error);
    Plan *plan = body ? plan_new(body, timed, error) : NULL;
    if (!plan)
        return NULL;
    Probe *probe = g_new(Probe, 1);
    *probe = (Probe){.function = function, .plan = plan, .job = {.index = index}};
    return probe;
}

void probe_free(Probe *probe)
{
    plan_free(probe->plan);
    g_free(probe->refusal);
    latency_free(probe->latency);
    g_free(probe);
}

void probe_refuse(Probe *probe, const char *reason)
{
    probe->has_missed = true;
    if (!probe->refusal)
        probe->refusal = g_strdup(reason);
}
