#include "probe/site.h"

#include "base/scoped.h"
#include "probe/surgery.h"

/* A young process is likely still to be loading libraries. */
#define SHORTEST_MAP_LIFE_NS (2 * MILLISECONDS)
#define LONGEST_MAP_LIFE_NS (250 * MILLISECONDS)

typedef struct {
    Probe *probe;
    Mapping mapping;
} Insertion;

Site *site_new(Process *process)
{
    Site *site = g_new(Site, 1);
    *site = (Site){
        .process = process_ref(process),
        .arenas = g_ptr_array_new(),
        .written = g_hash_table_new(NULL, NULL),
        .inserted = g_hash_table_new(NULL, NULL),
        .refused = g_hash_table_new(NULL, NULL),
        .opened_ns = clock_now_ns(),
    };
    return site;
}

static GPtrArray *list_inserted(const Site *site)
{
    GPtrArray *fittings = g_ptr_array_sized_new(g_hash_table_size(site->inserted));
    GHashTableIter inserted;
    g_hash_table_iter_init(&inserted, site->inserted);
    for (void *fitting; g_hash_table_iter_next(&inserted, &fitting, NULL);)
        g_ptr_array_add(fittings, fitting);
    return fittings;
}

static void note_inserted(Site *site, Fitting *fitting)
{
    g_hash_table_add(site->inserted, fitting);
    site->loader_gates += fitting->probe->job.gate == GATE_LOADER;
    fitting->probe->installs++;
    fitting->probe->was_installed = true;
}

static void note_removed(Site *site, const Fitting *fitting)
{
    g_hash_table_remove(site->inserted, fitting);
    site->loader_gates -= fitting->probe->job.gate == GATE_LOADER;
    fitting->probe->installs--;
}

void site_free(Site *site)
{
    g_autoptr(GPtrArray) inserted = list_inserted(site);
    EACH_POINTER (Fitting, fitting, inserted)
        note_removed(site, fitting);
    if (site->family && --site->family->members == 0)
        site->family->deserted_ns = clock_now_ns();
    process_unref(site->process);
    g_ptr_array_unref(site->arenas);
    g_hash_table_unref(site->written);
    g_hash_table_unref(site->inserted);
    g_hash_table_unref(site->refused);
    g_free(site->refusal);
    g_free(site);
}

static void join(Site *site, Family *family)
{
    site->family = family;
    family->members++;
}

static void note_arena(const Site *site, Arena *arena)
{
    g_ptr_array_add(site->arenas, arena);
    uint64_t start = arena->addrs.start;
    detours_add(site->process->detours, (Range){start, start + g_bytes_get_size(arena->runtime_code)},
                arena->runtime_marks);
}

static void note_written(const Site *site, Fitting *fitting)
{
    g_hash_table_add(site->written, fitting);
    detours_add(site->process->detours, fitting->trampoline->addrs, fitting->trampoline->marks);
}

static bool has_arena(const Site *site, const Arena *arena)
{
    return g_ptr_array_find(site->arenas, arena, NULL);
}

void site_adopt(Site *site, Family *family)
{
    join(site, family);
    EACH_POINTER (Arena, arena, family->arenas)
        if (arena_is_in(arena, site->process))
            note_arena(site, arena);
    GHashTableIter probes;
    g_hash_table_iter_init(&probes, family->fittings);
    for (GPtrArray *fittings; g_hash_table_iter_next(&probes, NULL, (void **)&fittings);) {
        EACH_POINTER (Fitting, fitting, fittings) {
            if (has_arena(site, fitting->arena) && trampoline_is_in(fitting->trampoline, site->process)) {
                note_written(site, fitting);
                note_inserted(site, fitting);
            }
        }
    }
}

static bool maps_function(const Mapping *mapping, const Function *function)
{
    return mapping->module == function->module && range_holds(mapping->addrs, function_entry(function) + mapping->bias);
}

bool site_refresh_map(Site *site)
{
    process_refresh_map(site->process);
    int64_t now_ns = clock_now_ns();
    site->next_map_ns = now_ns + CLAMP(now_ns - site->opened_ns, SHORTEST_MAP_LIFE_NS, LONGEST_MAP_LIFE_NS);
    uint64_t digest = address_space_digest(site->process->space);
    if (digest == site->map_digest)
        return false;
    site->map_digest = digest;
    g_autoptr(GPtrArray) inserted = list_inserted(site);
    EACH_POINTER (Fitting, fitting, inserted) {
        const Function *function = fitting->probe->function;
        const Mapping *mapping = address_space_find(site->process->space, function_entry(function) + fitting->bias);
        if (!mapping || mapping->module != function->module || mapping->bias != fitting->bias)
            note_removed(site, fitting);
    }
    return true;
}

static Fitting *find_fitting(const Site *site, const Probe *probe, uint64_t bias)
{
    Fitting *usable = NULL;
    if (site->family)
        EACH_POINTER (Fitting, fitting, family_fittings(site->family, probe))
            if (fitting->bias == bias && has_arena(site, fitting->arena) &&
                (!usable || g_hash_table_contains(site->inserted, fitting)))
                usable = fitting;
    return usable;
}

static GArray *list_insertions(const Site *site, const GPtrArray *probes)
{
    GArray *insertions = g_array_new(FALSE, FALSE, sizeof(Insertion));
    EACH_POINTER (Probe, probe, probes) {
        if (!probe->is_wanted || g_hash_table_contains(site->refused, probe))
            continue;
        EACH_ITEM (Mapping, mapping, site->process->space->mappings)
            if (maps_function(mapping, probe->function) &&
                !g_hash_table_contains(site->inserted, find_fitting(site, probe, mapping->bias)))
                g_array_append_vals(insertions, &(Insertion){probe, *mapping}, 1);
    }
    return insertions;
}

static void refuse(const Site *site, Probe *probe, const char *reason)
{
    probe_refuse(probe, reason);
    g_hash_table_add(site->refused, probe);
}

bool site_needs_change(Site *site, const GPtrArray *probes)
{
    g_autoptr(GArray) insertions = list_insertions(site, probes);
    if (site->refusal)
        EACH_ITEM (Insertion, insertion, insertions)
            refuse(site, insertion->probe, site->refusal);
    else if (insertions->len > 0)
        return true;
    g_autoptr(GPtrArray) inserted = list_inserted(site);
    EACH_POINTER (Fitting, fitting, inserted)
        if (!fitting->probe->is_wanted)
            return true;
    return false;
}

static Range span_of_module(const Mapping *mapping)
{
    size_t count;
    const Segment *segments = module_segments(mapping->module, &count);
    return (Range){segments[0].addrs.start + mapping->bias, segments[count - 1].memory_end + mapping->bias};
}

static Fitting *make_fitting(const Site *site, Hold *hold, const Insertion *insertion, GError **error)
{
    Range span = span_of_module(&insertion->mapping);
    Fitting *fitting = NULL;
    for (guint i = site->arenas->len; i-- > 0 && !fitting;) {
        Arena *arena = g_ptr_array_index(site->arenas, i);
        if (arena_reaches(arena, span))
            fitting = family_add_fitting(site->family, arena, insertion->probe, insertion->mapping.bias);
    }
    Arena *arena = fitting ? NULL : family_add_arena(site->family, hold, span, error);
    if (!arena)
        return fitting;
    note_arena(site, arena);
    fitting = family_add_fitting(site->family, arena, insertion->probe, insertion->mapping.bias);
    if (!fitting)
        fail(error, SONDE_ERROR_DECLINED, "its instructions can't be moved to a trampoline");
    return fitting;
}

static bool insert(Site *site, Hold *hold, const Insertion *insertion, GError **error)
{
    if (!insertion->mapping.is_patchable)
        return fail(error, SONDE_ERROR_DECLINED, "its code is writable or shared, so others may change it too");
    Fitting *fitting =
        find_fitting(site, insertion->probe, insertion->mapping.bias) ?: make_fitting(site, hold, insertion, error);
    if (!fitting)
        return false;
    const Trampoline *trampoline = fitting->trampoline;
    if (!g_hash_table_contains(site->written, fitting)) {
        if (!fitting_write(fitting, site->process, error))
            return false;
        note_written(site, fitting);
    }
    if (!surgery_insert(hold, trampoline, error))
        return false;
    note_inserted(site, fitting);
    return true;
}

static bool is_passing(const GError *cause)
{
    return error_is(cause, SONDE_ERROR_BUSY) || error_is(cause, SONDE_ERROR_GONE);
}

static void keep_first(GError **first, GError **cause)
{
    if (!*first)
        *first = g_steal_pointer(cause);
}

static void insert_wanted(Site *site, Hold *hold, const GPtrArray *probes, bool is_late, GError **delay)
{
    g_autoptr(GArray) insertions = list_insertions(site, probes);
    if (insertions->len == 0 || site->refusal)
        return;
    /* Only now that nothing runs is the map sure to stay as it is read. */
    if (site_refresh_map(site)) {
        g_array_unref(insertions);
        insertions = list_insertions(site, probes);
    }

    g_autoptr(GError) no_family = NULL;
    Family *family = site->family ?: family_found(hold, &no_family);
    if (!family && is_passing(no_family))
        keep_first(delay, &no_family);
    else if (!family)
        site->refusal = g_strconcat("its process can't be probed: ", no_family->message, NULL);
    else if (!site->family)
        join(site, family);
    EACH_ITEM (Insertion, insertion, insertions) {
        g_autoptr(GError) cause = NULL;
        insertion->probe->has_missed |= is_late;
        if (site->refusal)
            refuse(site, insertion->probe, site->refusal);
        else if (!family || insert(site, hold, insertion, &cause))
            continue;
        else if (is_passing(cause))
            keep_first(delay, &cause);
        else
            refuse(site, insertion->probe, cause->message);
    }
}

static void remove_unwanted(Site *site, Hold *hold, GError **delay)
{
    g_autoptr(GPtrArray) inserted = list_inserted(site);
    EACH_POINTER (Fitting, fitting, inserted) {
        g_autoptr(GError) cause = NULL;
        if (fitting->probe->is_wanted)
            continue;
        if (surgery_remove(hold, fitting->trampoline, &cause)) {
            note_removed(site, fitting);
            fitting->probe->removed_ticks = probe_clock_ticks();
        } else {
            keep_first(delay, &cause);
        }
    }
}

bool site_change(Site *site, const GPtrArray *probes, Hold *hold, bool is_late, GError **error)
{
    GError *delay = NULL;
    remove_unwanted(site, hold, &delay);
    insert_wanted(site, hold, probes, is_late, &delay);
    if (delay)
        g_propagate_error(error, delay);
    return !delay;
}
