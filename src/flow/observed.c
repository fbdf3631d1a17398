#include "flow/observed.h"

#include "base/scoped.h"
#include "flow/graph.h"
#include "profile/draft_rows.h"
#include "translate/shared_store.h"

/* One process's records. */
typedef struct {
    Observed *observed;
    const ProcessRecord *process;
    GHashTable *loops;      /* each LoopRecord's MachineLoop */
    GHashTable *thread_ids; /* by number */
} Reading;

Routine *observed_routine_at(Observed *observed, CodeSpot spot)
{
    static const Plan no_plan = {.kind = CODE_SYSTEM};
    FunctionId id = atlas_function_id(observed->atlas, observed->catalog, spot.module, spot.function);
    if (observed_routine(observed, id))
        return observed_routine(observed, id);
    const Function *function = catalog_function(observed->catalog, id);
    const Plan *plan = planner_plan(observed->planner, function) ?: &no_plan;
    Routine *routine = g_new(Routine, 1);
    *routine = (Routine){id,
                         function,
                         plan,
                         g_ptr_array_new_with_free_func(graph_free_node),
                         g_new0(MachineLoop *, plan->loop_count),
                         ROWS_OF(Contact),
                         ROWS_OF(Contact),
                         .plain_flows = ROWS_OF(Contact)};
    g_ptr_array_set_size(observed->routines, (int)MAX(observed->routines->len, id + 1));
    return g_ptr_array_index(observed->routines, id) = routine;
}

static void routine_free(void *data)
{
    Routine *routine = data;
    if (!routine)
        return;
    g_ptr_array_unref(routine->nodes);
    g_array_unref(routine->reads);
    g_array_unref(routine->writes);
    g_array_unref(routine->plain_flows);
    g_free(routine->loops);
    g_free(routine);
}

static void loop_free(void *loop)
{
    g_array_unref(((MachineLoop *)loop)->links);
    g_free(loop);
}

static MachineLoop *loop_at(Observed *observed, CodeSpot head)
{
    Routine *routine = observed_routine_at(observed, head);
    const PlannedBlock *block = plan_block_at(routine->plan, head.offset);
    if (!block || block->loop < 0)
        return NULL;
    MachineLoop **loop = &routine->loops[block->loop];
    if (!*loop)
        g_ptr_array_add(observed->loops,
                        *loop = g_memdup2(&(MachineLoop){routine, block->loop, .links = ROWS_OF(Link)}, sizeof **loop));
    return *loop;
}

static MachineLoop *loop_of_record(const Reading *reading, StoreRef ref)
{
    return g_hash_table_lookup(reading->loops, GUINT_TO_POINTER(ref));
}

void loop_record_add(LoopRecord *totals, const LoopRecord *record)
{
    totals->doubts |= record->doubts;
    totals->entries += record->entries;
    totals->iterations += record->iterations;
    totals->most_iterations = MAX(totals->most_iterations, record->most_iterations);
    totals->most_tracked_iterations = MAX(totals->most_tracked_iterations, record->most_tracked_iterations);
    totals->outer_entries += record->outer_entries;
    totals->outer_iterations += record->outer_iterations;
    totals->work += record->work;
    totals->critical_work += record->critical_work;
    for (size_t i = 0; i < GRAIN_CORE_COUNTS; i++)
        totals->shared_work[i] += record->shared_work[i];
}

static void add_to_loop(const Reading *reading, MachineLoop *loop, const LoopRecord *record)
{
    loop_record_add(&loop->totals, record);
    if (record->work > loop->work_in_parent) {
        loop->parent = loop_of_record(reading, record->parent);
        loop->work_in_parent = record->work;
    }
}

static void read_loops(const Reading *reading)
{
    EACH_IN_STORE (LoopRecord, record, reading->process->loops)
        g_hash_table_insert(reading->loops, GUINT_TO_POINTER(store_ref(record)),
                            loop_at(reading->observed, record->spot));
    EACH_IN_STORE (LoopRecord, record, reading->process->loops)
        if (loop_of_record(reading, store_ref(record)))
            add_to_loop(reading, loop_of_record(reading, store_ref(record)), record);
    EACH_IN_STORE (FunctionRecord, record, reading->process->functions) {
        Routine *routine = observed_routine_at(reading->observed, record->spot);
        routine->work += record->work;
        routine->critical_work += record->critical_work;
    }
}

/* NULL past the end. */
static const void *open_item(const OpenStack *stack, uint32_t index, size_t bytes)
{
    uint64_t addr = (uintptr_t)store_pointer(stack->items) + (uint64_t)index * stack->item_bytes;
    return index < stack->count && stack->item_bytes >= bytes ? store_checked(addr, bytes) : NULL;
}

static void close_open_scopes(const Reading *reading, const ThreadRecord *thread)
{
    const OpenLoop *entry;
    for (uint32_t i = 0; (entry = open_item(&thread->loops, i, sizeof *entry)); i++) {
        MachineLoop *loop = loop_of_record(reading, entry->open.record);
        if (!loop)
            continue;
        LoopRecord record = {0};
        loop_record_close(&record, entry, MAX(thread->work, entry->open.started_work), reading->process->drops);
        add_to_loop(reading, loop, &record);
    }
    const OpenScope *call;
    for (uint32_t i = 0; (call = open_item(&thread->calls, i, sizeof *call)); i++) {
        const FunctionRecord *record = store_checked_ref(call->record, sizeof *record);
        if (!record || !call->is_outermost || call->started_work > thread->work)
            continue;
        Routine *routine = observed_routine_at(reading->observed, record->spot);
        routine->work += thread->work - call->started_work;
        routine->critical_work += thread->work - call->started_work;
    }
}

static Place place_of_site(Observed *observed, StoreRef ref)
{
    const SiteRecord *site = store_checked_ref(ref, sizeof *site);
    return site ? (Place){observed_routine_at(observed, site->spot)->id, site->spot.offset} : (Place){0};
}

static int32_t thread_id(const Reading *reading, uint32_t number)
{
    return GPOINTER_TO_INT(
        g_hash_table_lookup(reading->thread_ids, GUINT_TO_POINTER(number % (1 << THREAD_NUMBER_BITS))));
}

static void add_contacts(const Observed *observed, const Link *link)
{
    if (link->to.function)
        g_array_append_vals(observed_routine(observed, link->to.function)->reads,
                            &(Contact){link->to.offset, link->from}, 1);
    if (link->from.function)
        g_array_append_vals(observed_routine(observed, link->from.function)->writes,
                            &(Contact){link->from.offset, link->to}, 1);
    if (link->kind == LINK_FLOW && link->to.function && link->to.function == link->from.function)
        g_array_append_vals(observed_routine(observed, link->to.function)->plain_flows,
                            &(Contact){link->to.offset, link->from}, 1);
}

static void read_link(const Reading *reading, const LinkRecord *record)
{
    Observed *observed = reading->observed;
    LinkKind kind = link_kind(record);
    const SiteRecord *writer = store_checked_ref(kind == LINK_WAR ? record->to : record->from, sizeof *writer);
    Link link = {kind,
                 record->traits,
                 record->distance,
                 place_of_site(observed, record->from),
                 place_of_site(observed, record->to),
                 place_of_site(observed, writer ? writer->partner : 0),
                 record->count,
                 {record->homes[0], record->homes[1]}};
    MachineLoop *loop = kind <= LINK_USE ? loop_of_record(reading, record->key.scope) : NULL;
    if (kind == LINK_RAW || kind == LINK_FLOW)
        add_contacts(observed, &link);
    if (kind == LINK_THREADS) {
        ThreadFlowRow row = {reading->process->id,
                             thread_id(reading, record->key.scope >> THREAD_NUMBER_BITS),
                             thread_id(reading, record->key.scope),
                             link.from.function,
                             link.to.function,
                             link.count};
        g_array_append_val(observed->thread_flows, row);
    } else if (loop || kind > LINK_USE) {
        g_array_append_val(loop ? loop->links : kind == LINK_FLOW ? observed->flows : observed->call_links, link);
    }
}

static void read_process(Observed *observed, const ProcessRecord *process, ThreadVisitor *visit, void *data)
{
    g_autoptr(GHashTable) loops = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) thread_ids = g_hash_table_new(NULL, NULL);
    Reading reading = {observed, process, loops, thread_ids};
    read_loops(&reading);
    EACH_IN_STORE (ThreadRecord, thread, process->threads) {
        g_hash_table_insert(thread_ids, GUINT_TO_POINTER(thread->number), GINT_TO_POINTER(thread->id));
        visit(thread->process, thread->id, data);
        close_open_scopes(&reading, thread);
        observed->work += thread->work;
    }
    EACH_IN_STORE (LinkRecord, link, process->links)
        read_link(&reading, link);
    observed->peak_shadow_bytes = MAX(observed->peak_shadow_bytes, process->peak_shadow_bytes);
    observed->drops += process->drops;
    observed->has_lost_flows |= process->has_lost_flows;
}

Observed observed_read(Catalog *catalog, const Atlas *atlas, const Planner *planner, ThreadVisitor *visit, void *data)
{
    Observed observed = {catalog,
                         atlas,
                         planner,
                         g_ptr_array_new_with_free_func(routine_free),
                         g_ptr_array_new_with_free_func(loop_free),
                         ROWS_OF(Link),
                         ROWS_OF(Link),
                         .thread_flows = ROWS_OF(ThreadFlowRow)};
    g_autoptr(GArray) edges = ROWS_OF(EdgeRecord);
    EACH_IN_STORE (ProcessRecord, process, FLOW_HEADER->processes) {
        read_process(&observed, process, visit, data);
        EACH_IN_STORE (EdgeRecord, edge, process->edges)
            g_array_append_vals(edges, edge, 1);
    }
    graph_build(&observed, edges);
    return observed;
}

void observed_clear(Observed *observed)
{
    g_ptr_array_unref(observed->routines);
    g_ptr_array_unref(observed->loops);
    g_array_unref(observed->flows);
    g_array_unref(observed->call_links);
    g_array_unref(observed->thread_flows);
}
