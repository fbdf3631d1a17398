#include "count/count_run.h"

#include "base/embedded.h"
#include "count/harvest.h"
#include "count/tree.h"

/* The build puts the tool's shared object here, so that sonde stays one file. */
EMBED(count_runtime, RUNTIME_PATH);

Translator *count_prepare(Session *session, uint64_t max_contexts, GError **error)
{
    g_autoptr(GBytes) runtime = g_bytes_new_static(count_runtime, (size_t)(count_runtime_end - count_runtime));
    Translator *translator = translator_new(session, runtime, error);
    if (translator)
        TREE_HEADER->max_contexts = max_contexts;
    draft_set_integer(session->draft, "max_contexts", (int64_t)max_contexts);
    return translator;
}

uint64_t count_context_count(void)
{
    return MIN(TREE_HEADER->context_count, TREE_HEADER->max_contexts);
}

void count_harvest(Session *session, const Translator *translator)
{
    harvest_trees(session, translator_atlas(translator));
    catalog_add_block_lines(session->catalog);
    if (TREE_HEADER->has_reached_limit)
        draft_set_integer(session->draft, "contexts_limited", true);
}
