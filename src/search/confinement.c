#include "search/confinement.h"

#include "base/scoped.h"
#include "probe/roster.h"
#include "profile/draft_rows.h"
#include "search/slow_calls.h"
#include "session/patterns.h"

typedef enum {
    NOT_ASKED,
    MATCHES,
    DIFFERS,
} Match;

struct Confinement {
    Session *session;
    Inquiry *inquiry;
    char *const *texts;
    Patterns *patterns;
    GByteArray *matches; /* by function */
    bool has_matched;
    Meter *meter; /* these three are NULL without --slower-than */
    Roster *roster;
    SlowCalls *slow_calls;
};

/* Generated code has names and no module that a pattern could be matched against. */
static bool matches_pattern(const Confinement *confinement, FunctionId id)
{
    const Function *function = catalog_function(confinement->session->catalog, id);
    if (function)
        return patterns_enter_module(confinement->patterns, function->module) &&
               patterns_match(confinement->patterns, function);
    for (char *const *text = confinement->texts; *text && catalog_has_name(confinement->session->catalog, id); text++)
        if (g_pattern_match_simple(*text, catalog_name(confinement->session->catalog, id)))
            return true;
    return false;
}

static bool is_marked(FunctionId id, void *data)
{
    Confinement *confinement = data;
    while (confinement->matches->len <= id)
        g_byte_array_append(confinement->matches, &(guint8){NOT_ASKED}, 1);
    if (confinement->matches->data[id] == NOT_ASKED)
        confinement->matches->data[id] = matches_pattern(confinement, id) ? MATCHES : DIFFERS;
    confinement->has_matched |= confinement->matches->data[id] == MATCHES;
    return confinement->matches->data[id] == MATCHES;
}

static void pass_on(const Observation *observation, void *data)
{
    const Confinement *confinement = data;
    draft_sample_row(confinement->session->draft, observation->id)->scope = observation->row.scope;
    inquiry_add(confinement->inquiry, &observation->row, observation->grain_ns);
}

static void take_sample(const Observation *observation, void *data)
{
    const Confinement *confinement = data;
    if (confinement->slow_calls && observation->row.scope != SCOPE_OUTSIDE)
        slow_calls_add_sample(confinement->slow_calls, observation);
    else
        pass_on(observation, data);
}

static void take_call(const TimedCall *call, void *data)
{
    const Confinement *confinement = data;
    int64_t started_ns = confinement->session->started_ns;
    slow_calls_add_call(confinement->slow_calls,
                        &(TimedCall){call->pid, call->sp, call->start_ns - started_ns, call->end_ns - started_ns});
}

Confinement *confinement_new(Session *session, Scribe *scribe, Inquiry *inquiry, char *const *patterns,
                             int64_t slower_than_ns, Meter *meter)
{
    Confinement *confinement = g_new(Confinement, 1);
    *confinement =
        (Confinement){session, inquiry, patterns, patterns_new(patterns), g_byte_array_new(), .meter = meter};
    scribe_mark(scribe, is_marked, confinement, SCOPE_SEARCHED);
    scribe_listen(scribe, take_sample, confinement);
    g_autofree char *text = g_strjoinv(", ", (char **)patterns);
    draft_set_text(session->draft, "within", text);
    if (meter) {
        confinement->roster = roster_new(session, meter, patterns, true);
        confinement->slow_calls = slow_calls_new(slower_than_ns, pass_on, confinement);
        patcher_listen(meter_patcher(meter), take_call, confinement);
    }
    return confinement;
}

void confinement_free(Confinement *confinement)
{
    patterns_free(confinement->patterns);
    g_byte_array_unref(confinement->matches);
    g_clear_pointer(&confinement->roster, roster_free);
    g_clear_pointer(&confinement->slow_calls, slow_calls_free);
    g_free(confinement);
}

int64_t confinement_step(Confinement *confinement)
{
    if (!confinement->meter)
        return NEVER;
    /* The samplers find modules too, and none of them is announced before it runs. */
    roster_fall_behind(confinement->roster);
    int64_t roster_due_ns = roster_look_for_new_code(confinement->roster);
    int64_t meter_due_ns = meter_step(confinement->meter);
    return MIN(roster_due_ns, meter_due_ns);
}

static void add_unmatched(const char *pattern, const char *reason, void *draft)
{
    draft_add_skipped(draft, pattern, reason);
}

static void report_unmatched(const Confinement *confinement)
{
    const GPtrArray *modules = module_cache_modules(target_modules(confinement->session->target));
    EACH_POINTER (Module, module, modules) {
        size_t count = 0;
        const Function *functions =
            patterns_enter_module(confinement->patterns, module) ? module_functions(module, &count) : NULL;
        for (size_t i = 0; i < count; i++)
            patterns_match(confinement->patterns, &functions[i]);
    }
    patterns_visit_unmatched(confinement->patterns, modules, add_unmatched, confinement->session->draft);
}

void confinement_finish(Confinement *confinement)
{
    if (confinement->roster) {
        slow_calls_finish(confinement->slow_calls, confinement->session->draft);
        roster_add_to_draft(confinement->roster);
    } else if (!confinement->has_matched) {
        report_unmatched(confinement);
    }
}
