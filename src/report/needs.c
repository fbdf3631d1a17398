#include "report/needs.h"

#include "report/sections.h"

static const struct {
    const char *what, *command;
} needs[] = {
    [NEEDS_STACKS] = {"stacks", "record"},
    [NEEDS_SAMPLES] = {"stack samples", "record"},
    [NEEDS_THREADS] = {"stack samples of each thread", "record"},
    [NEEDS_PHASES] = {"phases", "watch"},
    [NEEDS_SEARCH] = {"a diagnosis", "diagnose"},
    [NEEDS_COUNTS] = {"counts of instructions", "count"},
    [NEEDS_FLOW] = {"loops and dependences", "flow"},
};

bool need_is_met(Need need, const json_t *document)
{
    if (need == NEEDS_THREADS)
        return need_is_met(NEEDS_SAMPLES, document) && !document_mode_is(document, "watch");
    bool has_stacks =
        document_mode_is(document, "probe") ? document_sampled_ns(document) > 0 : !document_mode_is(document, "flow");
    if (need == NEEDS_STACKS || need == NEEDS_SAMPLES)
        return has_stacks && (need == NEEDS_STACKS || !document_mode_is(document, "count"));
    return need == NEEDS_NOTHING || document_mode_is(document, needs[need].command);
}

bool need_check(Need need, const Profile *profile, const json_t *document, const char *name, const char *noun,
                GError **error)
{
    return need_is_met(need, document) ||
           fail(error, SONDE_ERROR_USAGE, "the %s %s needs %s, which %s lacks; run: sonde %s -- CMD", name, noun,
                needs[need].what, profile_name(profile), needs[need].command);
}
