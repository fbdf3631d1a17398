#include "sample/sampler.h"

#include "base/text.h"

Sampler *sampler_open(const SamplerSetup *setup, SamplerChoice choice, GError **error)
{
    if (choice != SAMPLER_AUTOMATIC)
        return (choice == SAMPLER_PERF ? perf_sampler_new : ptrace_sampler_new)(setup, error);
    g_autoptr(GError) no_perf = NULL;
    g_autoptr(GError) no_ptrace = NULL;
    Sampler *sampler = perf_sampler_new(setup, &no_perf) ?: ptrace_sampler_new(setup, &no_ptrace);
    if (!sampler)
        fail(error, SONDE_ERROR_FAILED, "cannot sample: %s. Also, %s", no_perf->message, no_ptrace->message);
    else if (no_perf)
        draft_set_text(setup->session->draft, "sampler_note", no_perf->message);
    return sampler;
}

bool sampler_change_to_ptrace(Sampler **sampler, const char *reason)
{
    Sampler *ptrace = ptrace_sampler_new(&(*sampler)->setup, NULL);
    if (!ptrace)
        return false;
    ptrace->lost = (*sampler)->lost;
    (*sampler)->free(*sampler);
    *sampler = ptrace;
    const Session *session = ptrace->setup.session;
    g_autofree char *note = g_strdup_printf("perf events were given up after %s: %s",
                                            text_duration((double)session->ledger.now_ns).text, reason);
    draft_set_text(session->draft, "sampler_note", note);
    return true;
}
