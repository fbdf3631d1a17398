#include "profile/image.h"

#include "base/scoped.h"
#include "profile/count_image.h"
#include "profile/count_totals.h"
#include "profile/draft_rows.h"
#include "profile/flow_image.h"
#include "profile/inserter.h"
#include "profile/schema.h"
#include "profile/totals.h"

static Value function_name(const Draft *draft, FunctionId function)
{
    return value_text(function ? draft_function_row(draft, function)->name : NULL);
}

static Value module_name(const Draft *draft, ModuleId module)
{
    return value_text(module ? g_array_index(draft->modules, ModuleRow, module - 1).name : NULL);
}

static void insert_run(Inserter *inserter, const Draft *draft)
{
    EACH_ITEM (RunRow, row, draft->run)
        INSERT(inserter, "run", value_text(row->key), row->value);
    for (guint i = 0; i < draft->modules->len; i++) {
        const ModuleRow *row = &g_array_index(draft->modules, ModuleRow, i);
        INSERT(inserter, "modules", value_text(row->name), value_text(row->path), value_text(row->build_id),
               value_id(i + 1));
    }
    EACH_ITEM (SkippedRow, row, draft->skipped)
        INSERT(inserter, "skipped", value_text(row->what), value_text(row->reason));
    EACH_ITEM (CostRow, row, draft->costs)
        INSERT(inserter, "costs", value_integer(row->time_ns), value_real(row->cost));
}

static void insert_count_keys(Inserter *inserter, const Draft *draft, const CountTotals *totals)
{
    const RunRow rows[] = {
        {"instructions", value_count(totals->instructions)},
        {"calls", value_count(totals->calls)},
        {"contexts", value_count(draft->counts->contexts->len)},
        {"folded_calls", value_count(totals->folded_calls)},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        INSERT(inserter, "run", value_text(rows[i].key), rows[i].value);
    if (draft_get(draft, "jvm").type == VALUE_NULL)
        return;
    uint64_t bytecodes = 0;
    uint64_t unseen_calls = 0;
    for (FunctionId id = 1; id <= draft->functions->len; id++) {
        const FunctionRow *row = draft_function_row(draft, id);
        bytecodes += row->is_bytecode ? totals->functions[id].self_instructions : 0;
        unseen_calls += row->unseen_calls;
    }
    INSERT(inserter, "run", value_text("bytecodes"), value_count(bytecodes));
    INSERT(inserter, "run", value_text("intrinsic_calls"), value_count(unseen_calls));
}

/* `counted` is NULL unless the draft is of `count` or `flow`. The latter leaves some totals at 0, for unknown. */
static void insert_function(Inserter *inserter, const Draft *draft, const Totals *totals, FunctionId id,
                            const FunctionCounts *counted)
{
    const CallFigures unprobed = call_figures_unmeasured();
    const FunctionRow *row = draft_function_row(draft, id);
    const CallFigures *probe = row->figures ? row->figures : &unprobed;
    const Tally *tally = &totals->functions[id];
    bool has_total = counted && (counted->total_instructions > 0 || counted->self_instructions == 0);
    INSERT(
        inserter, "functions", value_id(id), value_text(row->name), module_name(draft, row->module),
        value_text(row->file), value_id(row->line), counted ? value_count(counted->calls) : value_rounded(probe->calls),
        counted ? value_integer(true) : value_integer_if(!isnan(probe->calls), probe->exact),
        value_integer_if(totals->sampled, tally->self_ns),
        totals->sampled ? value_integer(tally->total_ns) : value_rounded(probe->total_ns),
        value_integer_if(totals->waits_sampled, tally->wait_ns), value_real(probe->p50_ns), value_real(probe->p99_ns),
        counted ? value_count(counted->self_instructions) : value_null(),
        has_total ? value_count(counted->total_instructions) : value_null(), value_id(id), value_id(row->module),
        value_integer_if(row->module != 0, (int64_t)row->entry_addr),
        value_integer_if(row->figures != NULL, probe->inlined_too),
        counted && row->is_bytecode ? value_count(counted->calls - MIN(counted->calls, row->unseen_calls))
                                    : value_rounded(probe->calls_seen),
        value_real(probe->coverage), value_rounded(probe->calls_timed), value_real(probe->mean_ns),
        value_real(probe->min_ns), value_real(probe->p90_ns), value_real(probe->max_ns), value_integer(row->is_system),
        has_total ? value_integer(!counted->is_estimate) : value_null(), value_integer(row->is_bytecode));
}

/* By id. */
static FunctionCounts *counts_of_flow(const Draft *draft)
{
    FunctionCounts *counts = g_new0(FunctionCounts, draft->functions->len + 1);
    for (FunctionId id = 1; id <= draft->functions->len; id++) {
        FunctionWork work = flow_rows_work(draft->flow, id);
        counts[id] = (FunctionCounts){.calls = work.calls,
                                      .self_instructions = work.self_instructions,
                                      .total_instructions = work.total_instructions};
    }
    return counts;
}

static void insert_functions(Inserter *inserter, const Draft *draft, const Totals *totals,
                             const FunctionCounts *counted)
{
    for (FunctionId id = 1; id <= draft->functions->len; id++)
        insert_function(inserter, draft, totals, id, counted ? &counted[id] : NULL);
    EACH_ITEM (LatencyRow, row, draft->latencies)
        INSERT(inserter, "latencies", function_name(draft, row->function), value_id(row->function),
               value_real(row->from_ns), value_real(row->to_ns), value_real(row->calls));
    EACH_ITEM (LocationRow, row, draft->locations)
        INSERT(inserter, "_locations", value_integer(row->function), value_integer(row->offset),
               value_integer(row->depth), value_text(row->inlined), value_text(row->file), value_id(row->line));
}

static void insert_samples(Inserter *inserter, const Draft *draft, const Totals *totals)
{
    for (ContextId id = 1; id <= draft->contexts->len; id++) {
        const ContextKey *key = draft_context_key(draft, id);
        const Tally *tally = &totals->contexts[id];
        INSERT(inserter, "_contexts", value_id(id), value_id(key->parent), value_integer(key->process),
               value_integer(key->thread), value_id(key->function), value_integer_if(key->parent != 0, key->site),
               value_integer_if(totals->sampled, tally->samples), value_integer_if(totals->sampled, tally->self_ns),
               value_integer_if(totals->waits_sampled, tally->wait_ns));
    }
    EACH_ITEM (SampleRow, row, draft->samples)
        INSERT(inserter, "_samples", value_integer(row->time_ns), value_id(row->context), value_integer(row->state),
               value_integer(row->weight_ns), value_integer(row->offset), value_integer(row->cause),
               value_id(row->owner), value_id(row->object), value_id(row->bytes), value_integer(row->scope),
               value_id(row->phase));
}

static void insert_thread(Inserter *inserter, const ThreadRow *row)
{
    const int64_t *ns = row->ns;
    INSERT(inserter, "threads", value_integer(row->process), value_integer(row->thread), value_text(row->name),
           value_text(row->program), value_integer_if(row->rank != NO_RANK, row->rank), value_integer(row->started_ns),
           value_integer(ns[THREAD_RUNNING] + ns[THREAD_RUNNABLE] + ns[THREAD_BLOCKED]),
           value_integer(ns[THREAD_RUNNING]), value_integer(ns[THREAD_RUNNABLE]), value_integer(ns[THREAD_BLOCKED]),
           value_integer(row->throttled_ns), value_integer_if(row->name, (int64_t)row->wakeups),
           value_real(row->faults_per_s), value_real(row->transfers_per_s), value_real(row->bytes_per_s),
           value_integer(row->is_idle));
}

static void insert_waiting(Inserter *inserter, const Draft *draft)
{
    /* Rebuilt samples belong to no thread. */
    if (!draft_mode_is(draft, "watch"))
        EACH_POINTER (ThreadRow, row, draft->threads)
            insert_thread(inserter, row);
    for (ObjectId id = 1; id <= draft->objects->len; id++)
        INSERT(inserter, "_objects", value_id(id), value_integer(draft_object_row(draft, id)->kind),
               value_text(draft_object_row(draft, id)->name));
    EACH_ITEM (HolderRow, row, draft->holders)
        INSERT(inserter, "_holders", value_id(row->lock), value_id(row->context), value_integer(row->offset),
               value_id(row->owner), value_integer(row->is_inferred));
}

static void insert_search(Inserter *inserter, const Draft *draft)
{
    for (guint i = 0; i < draft->findings->len; i++) {
        const FindingRow *row = &g_array_index(draft->findings, FindingRow, i);
        INSERT(inserter, "findings", value_id(i + 1), value_text(row->kind), function_name(draft, row->function),
               value_text(row->object), value_real(row->share), value_real(row->share_error),
               value_real(row->calls_per_s), value_integer(row->found_at_ns), value_text(row->explanation),
               value_id(row->function), value_real(row->ns_per_call), value_text(row->file), value_id(row->line),
               value_id(row->process), value_id(row->thread), value_text(row->loop), value_text(row->holder));
    }
    EACH_ITEM (ExperimentRow, row, draft->experiments)
        INSERT(inserter, "experiments", value_integer(row->id), value_id(row->parent), value_text(row->hypothesis),
               row->focus ? function_name(draft, row->focus) : value_text("program"), value_text(row->priority),
               value_text(row->verdict), value_rounded(row->started_ns), value_rounded(row->ended_ns),
               value_real(row->cost_predicted), value_real(row->cost_observed), value_id(row->focus),
               value_real(row->share), value_text(row->object), value_id(row->process), value_id(row->thread),
               value_text(row->loop));
    EACH_ITEM (RefinementRow, row, draft->refinements)
        INSERT(inserter, "refinements", value_integer(row->parent), value_integer(row->child));
}

static void insert_phases(Inserter *inserter, const Draft *draft)
{
    double cpu_ns = 0;
    EACH_ITEM (PhaseRow, row, draft->phases)
        cpu_ns += (double)row->cpu_ns;
    for (guint i = 0; i < draft->phases->len; i++) {
        const PhaseRow *row = &g_array_index(draft->phases, PhaseRow, i);
        INSERT(inserter, "phases", value_id(i + 1), value_real((double)row->cpu_ns / fmax(cpu_ns, 1)),
               value_count(row->intervals), value_text(row->label), value_integer(row->cpu_ns),
               value_count(row->intervals_profiled), value_count(row->samples), value_id(row->function));
    }
    for (guint i = 0; i < draft->intervals->len; i++) {
        const IntervalRow *row = &g_array_index(draft->intervals, IntervalRow, i);
        INSERT(inserter, "intervals", value_id(i + 1), value_integer(row->start_ns), value_integer(row->end_ns),
               value_id(row->phase), value_integer(row->cpu_ns), value_integer(row->profiled));
    }
    EACH_ITEM (HitsRow, row, draft->hits)
        INSERT(inserter, "_hits", value_id(row->interval), value_integer(row->bucket), value_count(row->hits));
}

static void create_schema(Inserter *inserter, Layout layout)
{
    g_autoptr(GString) sql = g_string_new("PRAGMA journal_mode = OFF; BEGIN;");
    g_string_append_printf(sql, "PRAGMA application_id = %d; PRAGMA user_version = %d; %s", PROFILE_APPLICATION_ID,
                           PROFILE_VERSION, schema_tables);
    if (layout != LAYOUT_PLAIN)
        g_string_append(sql, layout == LAYOUT_COUNTED ? schema_count_tables : schema_flow_tables);
    schema_append_stored_views(sql, schema_views, layout);
    schema_append_stored_views(sql, schema_flow_views, layout);
    inserter_run(inserter, sql->str);
}

static int fill_database(sqlite3 *db, const Draft *draft)
{
    g_auto(Totals) totals = totals_compute(draft);
    Layout layout = draft_mode_is(draft, "flow") ? LAYOUT_FLOW
                    : draft_is_counted(draft)    ? LAYOUT_COUNTED
                                                 : LAYOUT_PLAIN;
    bool is_counted = layout == LAYOUT_COUNTED;
    g_auto(CountTotals) counted = is_counted ? count_totals_compute(draft) : (CountTotals){0};
    Inserter inserter = inserter_start(db);
    create_schema(&inserter, layout);
    insert_run(&inserter, draft);
    if (is_counted) {
        insert_count_keys(&inserter, draft, &counted);
        counts_insert(&inserter, draft->counts);
    }
    g_autofree FunctionCounts *followed = layout == LAYOUT_FLOW ? counts_of_flow(draft) : NULL;
    if (followed)
        flow_rows_insert(&inserter, draft->flow);
    insert_functions(&inserter, draft, &totals, followed ?: counted.functions);
    insert_samples(&inserter, draft, &totals);
    insert_waiting(&inserter, draft);
    insert_search(&inserter, draft);
    insert_phases(&inserter, draft);
    inserter_finish(&inserter);
    inserter_run(&inserter, "COMMIT");
    return inserter.status;
}

GBytes *image_build(const Draft *draft, GError **error)
{
    sqlite3 *db = NULL;
    int status = sqlite3_open_v2(":memory:", &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    if (status == SQLITE_OK)
        status = fill_database(db, draft);
    sqlite3_int64 size = 0;
    void *bytes = status == SQLITE_OK ? sqlite3_serialize(db, "main", &size, 0) : NULL;
    sqlite3_close(db);
    if (!bytes) {
        fail(error, SONDE_ERROR_FAILED, "cannot build the profile: %s",
             sqlite3_errstr(status == SQLITE_OK ? SQLITE_NOMEM : status));
        return NULL;
    }
    return g_bytes_new_with_free_func(bytes, (gsize)size, sqlite3_free, bytes);
}
