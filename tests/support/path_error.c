#include "path_error.h"

#include "base/keys.h"
#include "base/scoped.h"
#include "digest/weighing.h"
#include "profile/draft_rows.h"

#define LEAST_SHARE 0.005

static Key add_function(Digest *digest, const Draft *draft, FunctionId id)
{
    const FunctionRow *row = draft_function_row(draft, id);
    const ModuleRow *module = draft_module_of(draft, id);
    bool is_nameless = module && g_str_has_prefix(row->name, module->name) && strstr(row->name, "+0x");
    Key module_key = module ? digest_add_module(digest, (DigestModule){0, module->path, module->build_id}) : 0;
    return digest_add_function(
        digest, (DigestFunction){0, module_key, row->entry_addr, is_nameless ? NULL : row->name, row->is_system});
}

Digest *paths_of_draft(const Draft *draft, Key **stacks)
{
    Digest *digest = digest_new();
    g_autofree Key *functions = g_new0(Key, draft->functions->len + 1);
    g_autofree Key *keys = g_new0(Key, draft->contexts->len + 1);
    for (ContextId id = 1; id <= draft->contexts->len; id++) {
        const ContextKey *context = draft_context_key(draft, id);
        Key *function = &functions[context->function];
        *function = *function ?: add_function(digest, draft, context->function);
        keys[id] = digest_add_frame(digest, (DigestFrame){.caller = keys[context->parent], .function = *function});
    }
    EACH_ITEM (SampleRow, sample, draft->samples) {
        if (sample->state != THREAD_RUNNING)
            continue;
        digest_add_detail(digest, &(DigestDetail){.stack = keys[sample->context], .samples = 1, sample->weight_ns});
        digest_add_usage(digest, &(DigestUsage){.cpu_ns = sample->weight_ns});
    }
    if (stacks)
        *stacks = g_steal_pointer(&keys);
    return digest;
}

static size_t number_of(const Digest *digest, Key stack)
{
    const DigestFrame *frame = digest_frame(digest, stack);
    return frame ? (size_t)(frame - (const DigestFrame *)(void *)digest->frames->data) + 1 : 0;
}

/* By the number of each frame, from 1. 0 stands for the root. */
static double *list_shares(const Digest *digest)
{
    double *shares = g_new0(double, digest->frames->len + 1);
    g_autoptr(GArray) portions = digest_weigh(digest);
    double cpu_ns = 0;
    EACH_ITEM (Portion, portion, portions)
        cpu_ns += portion->cpu_ns;
    EACH_ITEM (Portion, portion, portions)
        shares[number_of(digest, portion->stack)] += portion->cpu_ns / cpu_ns;
    return shares;
}

/* Callers come first, so one pass backwards carries each share up as far as it goes. `kept` may be NULL, for none. */
static void fold(const Digest *digest, double *shares, GHashTable *kept)
{
    for (size_t number = digest->frames->len; number > 0; number--) {
        const DigestFrame *frame = &g_array_index(digest->frames, DigestFrame, number - 1);
        if (shares[number] > 0 && !(kept && g_hash_table_contains(kept, (void *)frame->key)))
            shares[number_of(digest, frame->caller)] += shares[number];
    }
}

double path_error(const Digest *truth, const Digest *estimate)
{
    g_autofree double *true_shares = list_shares(truth);
    g_autofree double *shares = list_shares(estimate);
    g_autofree double *totals = g_memdup2(true_shares, (truth->frames->len + 1) * sizeof *totals);
    fold(truth, totals, NULL);
    g_autoptr(GHashTable) kept = g_hash_table_new(pair_hash, NULL);
    for (size_t number = 1; number <= truth->frames->len; number++)
        if (totals[number] >= LEAST_SHARE)
            g_hash_table_add(kept, (void *)g_array_index(truth->frames, DigestFrame, number - 1).key);
    fold(truth, true_shares, kept);
    fold(estimate, shares, kept);
    double sum = fabs(true_shares[0] - shares[0]);
    GHashTableIter paths;
    g_hash_table_iter_init(&paths, kept);
    for (void *key; g_hash_table_iter_next(&paths, &key, NULL);) {
        size_t number = number_of(estimate, (Key)key);
        sum += fabs(true_shares[number_of(truth, (Key)key)] - (number ? shares[number] : 0));
    }
    return sum / 2;
}
