#include "probe/roster.h"

#include "base/scoped.h"
#include "session/patterns.h"

typedef struct {
    const Function *function;
    Claim claim;
    Gauge *gauge; /* NULL if it was declined */
    char *objection;
} Member;

struct Roster {
    Session *session;
    Meter *meter;
    Patterns *patterns;
    bool timed;
    bool has_gates;
    GPtrArray *members;
    guint modules_done;
    guint late_modules;    /* those before this one may have run already */
    size_t functions_done; /* of the module in hand */
};

static void member_free(void *member)
{
    g_free(((Member *)member)->objection);
    g_free(member);
}

Roster *roster_new(Session *session, Meter *meter, char *const *patterns, bool timed)
{
    Roster *roster = g_new(Roster, 1);
    *roster =
        (Roster){session, meter, patterns_new(patterns), timed, .members = g_ptr_array_new_with_free_func(member_free)};
    return roster;
}

void roster_free(Roster *roster)
{
    patterns_free(roster->patterns);
    g_ptr_array_unref(roster->members);
    g_free(roster);
}

void roster_use_gates(Roster *roster)
{
    roster->has_gates = true;
}

static const GPtrArray *known_modules(const Roster *roster)
{
    return module_cache_modules(target_modules(roster->session->target));
}

static void add_member(const Roster *roster, const Function *function)
{
    Member *member = g_new(Member, 1);
    *member = (Member){.function = function};
    g_autoptr(GError) objection = NULL;
    member->gauge = meter_add(roster->meter, function, roster->timed, 0, &member->claim, &objection);
    if (member->gauge)
        member->gauge->probe->has_missed = roster->modules_done < roster->late_modules;
    else
        member->objection = g_strdup(objection->message);
    g_ptr_array_add(roster->members, member);
}

static void add_gate(const Roster *roster, Module *module, const char *symbol, GateKind kind)
{
    const Function *function = roster->has_gates ? module_function_named(module, symbol) : NULL;
    if (function)
        patcher_add_gate(meter_patcher(roster->meter), function, kind);
}

static bool add_matching_members(Roster *roster, Module *module, int64_t deadline_ns)
{
    size_t count;
    const Function *functions = module_functions(module, &count);
    while (roster->functions_done < count) {
        if (clock_now_ns() >= deadline_ns)
            return false;
        const Function *function = &functions[roster->functions_done];
        bool matches = patterns_match(roster->patterns, function);
        if (matches && !patcher_study(meter_patcher(roster->meter), module))
            continue;
        if (matches)
            add_member(roster, function);
        roster->functions_done++;
    }
    roster->functions_done = 0;
    return true;
}

static bool finish_module(Roster *roster, Module *module, int64_t deadline_ns)
{
    if (clock_now_ns() >= deadline_ns ||
        (patterns_enter_module(roster->patterns, module) && !add_matching_members(roster, module, deadline_ns)))
        return false;
    /* A loader calls this one, for debuggers, whenever it has mapped or unmapped a library. */
    add_gate(roster, module, "_dl_debug_state", GATE_LOADER);
    add_gate(roster, module, "execve", GATE_EXEC);
    return true;
}

bool roster_catch_up(Roster *roster, int64_t deadline_ns)
{
    for (const GPtrArray *modules = known_modules(roster); roster->modules_done < modules->len; roster->modules_done++)
        if (!finish_module(roster, g_ptr_array_index(modules, roster->modules_done), deadline_ns))
            return false;
    return true;
}

bool roster_is_behind(const Roster *roster)
{
    return roster->modules_done < known_modules(roster)->len;
}

void roster_fall_behind(Roster *roster)
{
    roster->late_modules = known_modules(roster)->len;
}

int64_t roster_look_for_new_code(Roster *roster)
{
    const GPtrArray *modules = known_modules(roster);
    guint known = modules->len;
    patcher_read_stale_maps(meter_patcher(roster->meter));
    if (modules->len > known)
        roster_fall_behind(roster);
    if (!roster_is_behind(roster) || !session_may_work(roster->session))
        return NEVER;
    roster_catch_up(roster, clock_now_ns() + MILLISECONDS);
    session_charge_own_time(roster->session, COST_PROBES);
    session_settle(roster->session);
    return session_now_ns(roster->session) + 100 * MICROSECONDS;
}

uint64_t roster_calls(const Roster *roster)
{
    uint64_t calls = 0;
    EACH_POINTER (Member, member, roster->members)
        calls += member->gauge ? member->gauge->probe->calls : 0;
    return calls;
}

typedef struct {
    Draft *draft;
    FunctionId function;
    double calls;
} Histogram;

static void add_bar(double from_ns, double to_ns, double share, void *data)
{
    const Histogram *histogram = data;
    draft_add_latency(histogram->draft, histogram->function, from_ns, to_ns, share * histogram->calls);
}

/* Where calls nest, only a timing of every one tells how much they overlap. */
static void add_latency(Draft *draft, FunctionId id, const Probe *probe, CallFigures *figures)
{
    const Latency *latency = probe->latency;
    figures->calls_timed = (double)latency_count(latency);
    figures->mean_ns = latency_mean_ns(latency);
    figures->min_ns = latency_quantile_ns(latency, 0);
    figures->p50_ns = latency_quantile_ns(latency, 0.5);
    figures->p90_ns = latency_quantile_ns(latency, 0.9);
    figures->p99_ns = latency_quantile_ns(latency, 0.99);
    figures->max_ns = latency_quantile_ns(latency, 1);
    if (probe->enclosed_ns == 0 || figures->calls_timed == figures->calls)
        figures->total_ns = figures->mean_ns * figures->calls - probe->enclosed_ns;
    latency_visit(latency, add_bar, &(Histogram){draft, id, figures->calls});
}

static void add_figures(const Roster *roster, const Gauge *gauge)
{
    const Probe *probe = gauge->probe;
    Draft *draft = roster->session->draft;
    FunctionId id = catalog_function_id(roster->session->catalog, probe->function);
    CallFigures figures = call_figures_unmeasured();
    figures.exact = meter_gauge_is_exact(roster->meter, gauge);
    figures.calls_seen = (double)probe->calls;
    figures.calls = figures.exact ? figures.calls_seen : round(call_estimate_calls(&gauge->estimate));
    figures.coverage = figures.exact ? 1 : call_estimate_coverage(&gauge->estimate);
    figures.inlined_too = source_function_is_inlined_too(probe->function);
    if (probe->plan->times)
        figures.calls_timed = 0;
    if (probe->latency)
        add_latency(draft, id, probe, &figures);
    draft_set_function_calls(draft, id, &figures);
}

static void add_member_to_draft(const Roster *roster, const Member *member)
{
    Draft *draft = roster->session->draft;
    const char *name = function_name(member->function);
    const Probe *probe = member->gauge ? member->gauge->probe : NULL;
    if (!probe || !probe->was_installed) {
        const char *reason = probe ? probe->refusal : member->objection;
        draft_add_skipped(draft, name, reason ?: "its process ended before the budget had room for the probe");
        return;
    }
    add_figures(roster, member->gauge);
    g_autofree char *untimed =
        probe->plan->untimed_reason ? g_strconcat("counted but not timed: ", probe->plan->untimed_reason, NULL) : NULL;
    g_autofree char *partial = probe->refusal ? g_strconcat("not counted everywhere: ", probe->refusal, NULL) : NULL;
    if (untimed)
        draft_add_skipped(draft, name, untimed);
    if (partial)
        draft_add_skipped(draft, name, partial);
}

static void add_unmatched(const char *pattern, const char *reason, void *draft)
{
    draft_add_skipped(draft, pattern, reason);
}

void roster_add_to_draft(Roster *roster)
{
    Draft *draft = roster->session->draft;
    roster_catch_up(roster, NEVER);
    patterns_visit_unmatched(roster->patterns, known_modules(roster), add_unmatched, draft);
    EACH_POINTER (Member, member, roster->members)
        add_member_to_draft(roster, member);
}
