#include "probe/patcher.h"

#include "base/scoped.h"
#include "probe/site.h"
#include "target/spare_code.h"

#include <sys/eventfd.h>

/* A family without members may still have a child that no survey has seen yet. */
#define DESERTED_LIFE_NS (250 * MILLISECONDS)
#define SLOT_SEARCH_PERIOD_NS (50 * MILLISECONDS)

struct Patcher {
    Target *target;
    GPtrArray *probes; /* by index */
    GHashTable *by_function;
    GHashTable *references; /* by module */
    GHashTable *sites;      /* by process */
    GPtrArray *families;
    Pauses pauses;
    UnitCosts costs;
    double timing_share;
    int64_t collected_ns;
    unsigned target_changes; /* as of the last change of probes */
    bool has_new_code;
    int gate_fd;
    bool are_gates_open;
    bool have_gates_leaked;
    CallListener *listener;
    void *listener_data;
    int64_t next_slot_search_ns;
};

Patcher *patcher_new(Target *target)
{
    Patcher *patcher = g_new(Patcher, 1);
    *patcher = (Patcher){
        .target = target,
        .probes = g_ptr_array_new_with_free_func((GDestroyNotify)probe_free),
        .by_function = g_hash_table_new(NULL, NULL),
        .references = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)references_free),
        .sites = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)site_free),
        .families = g_ptr_array_new_with_free_func((GDestroyNotify)family_free),
        .timing_share = INFINITY,
        .collected_ns = clock_now_ns(),
        .gate_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .are_gates_open = true,
    };
    return patcher;
}

void patcher_let_go(Patcher *patcher)
{
    g_hash_table_remove_all(patcher->sites);
    g_ptr_array_set_size(patcher->families, 0);
}

void patcher_free(Patcher *patcher)
{
    g_hash_table_unref(patcher->sites);
    g_ptr_array_unref(patcher->families);
    g_ptr_array_unref(patcher->probes);
    g_hash_table_unref(patcher->by_function);
    g_hash_table_unref(patcher->references);
    fd_close(&patcher->gate_fd);
    g_free(patcher);
}

static References *references_of(const Patcher *patcher, Module *module)
{
    References *references = g_hash_table_lookup(patcher->references, module);
    if (!references) {
        references = references_new(module);
        g_hash_table_insert(patcher->references, module, references);
    }
    return references;
}

bool patcher_study(Patcher *patcher, Module *module)
{
    return references_scan_some(references_of(patcher, module));
}

static Probe *find_or_add_probe(const Patcher *patcher, const Function *function, bool timed, GError **error)
{
    Probe *probe = g_hash_table_lookup(patcher->by_function, function);
    if (probe)
        return probe;
    if (patcher->probes->len == PROBE_LIMIT) {
        fail(error, SONDE_ERROR_DECLINED, "at most %d functions can be probed; narrow the patterns", PROBE_LIMIT);
        return NULL;
    }
    probe = probe_new(function, references_of(patcher, function->module), patcher->probes->len, timed, error);
    if (probe) {
        g_ptr_array_add(patcher->probes, probe);
        g_hash_table_insert(patcher->by_function, (void *)function, probe);
    }
    return probe;
}

Probe *patcher_add_probe(Patcher *patcher, const Function *function, bool timed, GError **error)
{
    Probe *probe = find_or_add_probe(patcher, function, timed, error);
    if (probe)
        probe->job.counts = true;
    return probe;
}

void patcher_add_gate(Patcher *patcher, const Function *function, GateKind kind)
{
    Probe *probe = find_or_add_probe(patcher, function, false, NULL);
    if (probe) {
        probe->job.gate = kind;
        probe->is_wanted = true;
        patcher->has_new_code = true;
    }
}

static void inherit(const Patcher *patcher, Site *site)
{
    const Process *parent = target_find_process(patcher->target, site->process->parent);
    site->is_borrowed = parent && spare_code_is_shared(site->process, parent);
    const Site *parent_site = g_hash_table_lookup(patcher->sites, parent);
    EACH_POINTER (Family, family, patcher->families) {
        if (!site->is_borrowed && !site->family && family_includes(family, site->process)) {
            site_adopt(site, family);
            site->is_from_start = !parent_site || parent_site->is_from_start;
        }
    }
}

static Site *site_of(const Patcher *patcher, Process *process)
{
    Site *site = g_hash_table_lookup(patcher->sites, process);
    if (!site) {
        site = site_new(process);
        if (process->is_unexecuted_fork)
            inherit(patcher, site);
        g_hash_table_insert(patcher->sites, process, site);
    }
    return site;
}

static gboolean has_gone(void *process, G_GNUC_UNUSED void *site, G_GNUC_UNUSED void *data)
{
    return ((const Process *)process)->is_gone;
}

static bool is_announcing(const Patcher *patcher, const Site *site)
{
    return patcher->are_gates_open && site->loader_gates > 0;
}

void patcher_read_map(Patcher *patcher, Process *process)
{
    site_refresh_map(site_of(patcher, process));
}

void patcher_read_stale_maps(Patcher *patcher)
{
    EACH_POINTER (Process, process, target_processes(patcher->target)) {
        Site *site = site_of(patcher, process);
        if (!site->is_borrowed && clock_now_ns() >= site->next_map_ns &&
            !(site->next_map_ns && is_announcing(patcher, site)))
            patcher->has_new_code |= site_refresh_map(site);
    }
}

static void take_in_family(Patcher *patcher, Family *family)
{
    if (!g_ptr_array_find(patcher->families, family, NULL))
        g_ptr_array_add(patcher->families, family);
    if (!family->doorbell) {
        family->doorbell = doorbell_new(&family->region->gate, patcher->gate_fd);
        doorbell_open_gate(family->doorbell, patcher->are_gates_open);
    }
}

static bool hold_and_change(Patcher *patcher, Site *site, bool is_late, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(Hold) hold =
        hold_begin(target_tracer(patcher->target), site->process, &patcher->pauses.longest_ns, &cause);
    /* On a crowded machine a thread that is slow to stop is waiting for a CPU anyway, and only keeps others waiting. */
    bool waited_anyway = site->process->threads->len == 1 && !target_leaves_cpu_idle(patcher->target);
    int64_t started_ns = hold && !waited_anyway ? hold->started_ns : clock_now_ns();
    bool changed = hold && site_change(site, patcher->probes, hold, is_late, &cause);
    if (site->family)
        take_in_family(patcher, site->family);
    patcher->pauses.count++;
    patcher->pauses.longest_ns = MAX(patcher->pauses.longest_ns, clock_now_ns() - started_ns);
    if (error_is(cause, SONDE_ERROR_DECLINED) && !site->refusal)
        site->refusal = g_strconcat("its process can't be stopped: ", cause->message, NULL);
    if (changed || !process_check_alive(site->process))
        return true;
    return fail(error, SONDE_ERROR_BUSY, "%s", cause->message);
}

static bool apply_to_site(Patcher *patcher, Site *site, bool is_late, GError **error)
{
    return site->is_borrowed || !site_needs_change(site, patcher->probes) ||
           hold_and_change(patcher, site, is_late, error);
}

bool patcher_apply(Patcher *patcher, GError **error)
{
    g_hash_table_foreach_remove(patcher->sites, has_gone, NULL);
    patcher->target_changes = target_changes(patcher->target);
    patcher->has_new_code = false;
    bool applied = true;
    EACH_POINTER (Process, process, target_processes(patcher->target)) {
        Site *site = site_of(patcher, process);
        if (!site->next_map_ns && !site->is_borrowed)
            site_refresh_map(site);
        bool is_late = !site->is_from_start || !is_announcing(patcher, site);
        applied &= apply_to_site(patcher, site, is_late, applied ? error : NULL);
    }
    return applied;
}

bool patcher_has_news(const Patcher *patcher)
{
    return patcher->has_new_code || patcher->target_changes != target_changes(patcher->target);
}

bool patcher_apply_in_time(Patcher *patcher, Process *process, GError **error)
{
    Site *site = site_of(patcher, process);
    site->is_from_start |= !site->family;
    return apply_to_site(patcher, site, !site->is_from_start, error);
}

Pauses patcher_take_pauses(Patcher *patcher)
{
    Pauses pauses = patcher->pauses;
    patcher->pauses = (Pauses){0};
    return pauses;
}

void patcher_set_costs(Patcher *patcher, const UnitCosts *costs, double timing_share)
{
    patcher->costs = *costs;
    patcher->timing_share = timing_share;
}

void patcher_listen(Patcher *patcher, CallListener *listener, void *data)
{
    patcher->listener = listener;
    patcher->listener_data = data;
}

/* One collection's timings on their way to the listener, with both clocks as they stood at its start. */
typedef struct {
    Patcher *patcher;
    Family *family;
    int64_t now_ns;
    uint64_t now_ticks;
} Relay;

static pid_t pid_of_slot(const Relay *relay, unsigned slot)
{
    Patcher *patcher = relay->patcher;
    if (!relay->family->slot_pids[slot] && relay->now_ns >= patcher->next_slot_search_ns) {
        patcher->next_slot_search_ns = relay->now_ns + SLOT_SEARCH_PERIOD_NS;
        EACH_POINTER (Process, process, target_processes(patcher->target))
            if (site_of(patcher, process)->family == relay->family)
                family_note_slots(relay->family, process);
    }
    return relay->family->slot_pids[slot];
}

static int64_t moment_ns(const Relay *relay, uint64_t ticks)
{
    return relay->now_ns + (int64_t)((double)(int64_t)(ticks - relay->now_ticks) * relay->patcher->costs.ns_per_tick);
}

static void relay_timing(unsigned slot, const Timing *timing, void *data)
{
    const Relay *relay = data;
    TimedCall call = {pid_of_slot(relay, slot), timing->sp, moment_ns(relay, timing->start_ticks),
                      moment_ns(relay, timing->end_ticks)};
    if (call.pid)
        relay->patcher->listener(&call, relay->patcher->listener_data);
}

double patcher_collect(Patcher *patcher)
{
    int64_t now_ns = clock_now_ns();
    Relay relay = {patcher, NULL, now_ns, probe_clock_ticks()};
    guint count = patcher->probes->len;
    g_autofree Burden *by_probe = g_new0(Burden, count);
    g_autofree Burden *timing_by_probe = g_new0(Burden, count);
    Collection collection = {
        .probes = patcher->probes,
        .costs = &patcher->costs,
        .elapsed_ns = (double)(now_ns - patcher->collected_ns),
        .timing_share = patcher->timing_share,
        .by_probe = by_probe,
        .timing_by_probe = timing_by_probe,
        .listener = patcher->listener ? relay_timing : NULL,
        .listener_data = &relay,
    };
    patcher->collected_ns = now_ns;
    for (guint i = patcher->families->len; i-- > 0;) {
        Family *family = relay.family = g_ptr_array_index(patcher->families, i);
        counters_collect(family->counters, &collection);
        if (family->members == 0 && now_ns - family->deserted_ns > DESERTED_LIFE_NS)
            g_ptr_array_remove_index_fast(patcher->families, i);
    }
    unsigned cpu_count = target_cpu_count(patcher->target);
    for (guint i = 0; i < count; i++) {
        if (by_probe[i].total == 0)
            continue;
        Probe *probe = g_ptr_array_index(patcher->probes, i);
        probe->cost_ns += burden_worst(by_probe[i], cpu_count);
        probe->total_cost_ns += by_probe[i].total;
        probe->timing_cost_ns += burden_worst(timing_by_probe[i], cpu_count);
    }
    return burden_worst(collection.in_all, cpu_count);
}

int patcher_gate_fd(const Patcher *patcher)
{
    return patcher->gate_fd;
}

const Doorbell *patcher_next_doorbell(Patcher *patcher)
{
    eventfd_read(patcher->gate_fd, &(eventfd_t){0});
    EACH_POINTER (Family, family, patcher->families) {
        patcher->have_gates_leaked |= !doorbell_gate_is_open(family->doorbell);
        if (doorbell_visitor(family->doorbell, &(pid_t){0}, &(GateKind){0}))
            return family->doorbell;
    }
    return NULL;
}

bool patcher_process_rings(const Patcher *patcher, const Process *process, const Doorbell *doorbell)
{
    EACH_POINTER (Family, family, patcher->families)
        if (family->doorbell == doorbell)
            return family_includes(family, process);
    return false;
}

void patcher_open_gates(Patcher *patcher, bool open)
{
    if (open == patcher->are_gates_open)
        return;
    patcher->are_gates_open = open;
    EACH_POINTER (Family, family, patcher->families)
        doorbell_open_gate(family->doorbell, open);
}

void patcher_note_leak(Patcher *patcher)
{
    patcher->have_gates_leaked = true;
}

bool patcher_gates_have_leaked(const Patcher *patcher)
{
    return patcher->have_gates_leaked;
}
