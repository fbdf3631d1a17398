#include "flow/flow_run.h"

#include "arch/x86_64/linking.h"
#include "base/embedded.h"
#include "base/text.h"
#include "flow/graph_rows.h"
#include "flow/liveness.h"
#include "flow/loop_rows.h"
#include "translate/shared_store.h"
#include "translate/translator.h"

/* The build puts the tool's shared object here, so that sonde stays one file. */
EMBED(flow_runtime, RUNTIME_PATH);

static char *describe_progress(void)
{
    uint64_t work = 0;
    uint64_t shadow_bytes = 0;
    EACH_IN_STORE (ProcessRecord, process, FLOW_HEADER->processes) {
        shadow_bytes = MAX(shadow_bytes, process->peak_shadow_bytes);
        EACH_IN_STORE (ThreadRecord, thread, process->threads)
            work += thread->work;
    }
    return g_strdup_printf("%s million instructions, %s of shadow memory", text_count(work / 1000000).text,
                           text_bytes(shadow_bytes).text);
}

static void note_thread(int32_t process, int32_t thread, void *target)
{
    target_note_thread(target, process, thread);
}

static void note_gaps(Draft *draft, const Observed *observed, const Names *names)
{
    draft_set_integer(draft, "instructions", (int64_t)observed->work);
    draft_set_integer(draft, "shadow_bytes", (int64_t)observed->peak_shadow_bytes);
    draft_set_integer(draft, "shadow_drops", (int64_t)observed->drops);
    if (observed->drops > 0)
        draft_add_skipped(draft, "some dependences, and all tasks",
                          names_format(names,
                                       "shadow memory reached --max-memory and was dropped %s time%s, so the loops "
                                       "then running are unknown at best; allow more, or use --within",
                                       text_count(observed->drops).text, observed->drops == 1 ? "" : "s"));
    if (observed->has_lost_flows)
        draft_add_skipped(draft, "some flows",
                          "there were too many pairs of instructions to keep; loops' dependences are not affected");
    EACH_ROUTINE (routine, observed)
        if (!routine->function && routine->work > 0)
            draft_add_skipped(draft, "loops in generated code", "it has no file in which to find them");
}

static void note_unmatched(const char *pattern, const char *reason, void *draft)
{
    draft_add_skipped(draft, pattern, reason);
}

static void note_choice(Draft *draft, const Atlas *atlas, Patterns *patterns, char **within)
{
    g_autofree char *text = g_strjoinv(" ", within);
    draft_set_text(draft, "within", text);
    g_autoptr(GPtrArray) modules = g_ptr_array_new();
    for (uint32_t number = 1; atlas_module(atlas, number); number++)
        g_ptr_array_add(modules, atlas_module(atlas, number));
    patterns_visit_unmatched(patterns, modules, note_unmatched, draft);
}

static void harvest(Session *session, const Atlas *atlas, const Planner *planner)
{
    g_auto(Observed) observed = observed_read(session->catalog, atlas, planner, note_thread, session->target);
    g_auto(Names) names = names_begin(&observed);
    liveness_compute(&observed);
    g_autoptr(GPtrArray) loops = loop_rows_add(&observed, &names);
    graph_rows_add(&observed, &names);
    note_gaps(session->draft, &observed, &names);
}

bool flow_run(Session *session, const FlowOptions *options, GError **error)
{
    if (tracing_lacks())
        return fail(error, SONDE_ERROR_DECLINED, "this machine lacks %s, so data can't be followed; try: sonde count",
                    tracing_lacks());
    g_autoptr(GBytes) runtime = g_bytes_new_static(flow_runtime, (size_t)(flow_runtime_end - flow_runtime));
    g_autoptr(Translator) translator = translator_new(session, runtime, error);
    if (!translator)
        return false;
    uint64_t half_of_memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * KERNEL_PAGE_BYTES / 2;
    FLOW_HEADER->max_shadow_bytes = options->max_shadow_bytes ?: MIN(half_of_memory, MOST_SHADOW_BYTES);
    FLOW_HEADER->has_choice = options->within;
    draft_set_integer(session->draft, "max_memory", (int64_t)FLOW_HEADER->max_shadow_bytes);
    g_autoptr(Patterns) chosen = options->within ? patterns_new(options->within) : NULL;
    g_autoptr(Planner) planner = planner_new(chosen);
    translator_consult(translator, (Adviser){planner_advise, planner});
    if (!translator_run(translator, describe_progress, error))
        return false;
    harvest(session, translator_atlas(translator), planner);
    if (chosen)
        note_choice(session->draft, translator_atlas(translator), chosen, options->within);
    return true;
}
