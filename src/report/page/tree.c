#include "base/keys.h"
#include "report/needs.h"
#include "report/page/parts.h"
#include "report/timeline.h"

enum {
    MOST_STRETCHES = 100 * 1000
};

static json_t *thread_row(const ContextKey *key, const json_t *labels)
{
    g_autofree char *label = thread_label(labels, key->thread);
    return json_pack("{sssis[]}", "label", label, "process", key->process, "roots");
}

/* A parent is given as a distance back, which is mostly 1 and so compresses well. */
void page_add_tree(const PageData *page, const Stacks *tree, const json_t *thread_labels, Folding folding)
{
    Columns columns = {.names = {"back", "function", "work", "wait"}};
    json_t *threads = json_array();
    g_autoptr(GHashTable) numbers = g_hash_table_new(pair_hash, NULL);
    for (StackId id = 0; id <= stacks_last(tree); id++) {
        const PathNode *node = stacks_at(tree, id);
        columns_add_row(&columns,
                        (uint64_t[]){id - node->key.parent, node->key.function, node->self.work, node->self.wait_ns});
        if (id == 0 || node->key.parent)
            continue;
        uint32_t number = key_number(numbers, pair_key((uint32_t)node->key.process, (uint32_t)node->key.thread));
        if (number > json_array_size(threads))
            json_array_append_new(threads, thread_row(&node->key, thread_labels));
        json_array_append_new(json_object_get(json_array_get(threads, number - 1), "roots"), json_integer(id));
    }
    g_autofree char *note = folding_describe(folding);
    page_data_take_columns(page, "tree", &columns);
    json_object_set_new(page->document, "threads", threads);
    json_object_set_new(page->document, "folding", document_string(note));
}

/* Joins each so many stretches of a thread into one. That takes the stack of any of them, by the chance of its weight,
 * so the shares of a range stay unbiased. */
typedef struct {
    Columns columns;
    const StackId *nodes;
    uint64_t stride;
    GRand *random;
    Stretch joined;
    uint64_t count;
} Thinner;

static void thinner_flush(Thinner *thinner)
{
    const Stretch *joined = &thinner->joined;
    if (thinner->count > 0)
        columns_add_row(&thinner->columns,
                        (uint64_t[]){joined->from_ns, joined->to_ns - joined->from_ns, joined->weight_ns,
                                     thinner->nodes[joined->stack], joined->state});
    thinner->count = 0;
}

static void thinner_add(const Stretch *stretch, void *data)
{
    Thinner *thinner = data;
    Stretch *joined = &thinner->joined;
    if (thinner->count == thinner->stride || stretch->thread != joined->thread)
        thinner_flush(thinner);
    if (thinner->count++ == 0) {
        *joined = *stretch;
        return;
    }
    joined->from_ns = MIN(joined->from_ns, stretch->from_ns);
    joined->to_ns = MAX(joined->to_ns, stretch->to_ns);
    joined->weight_ns += stretch->weight_ns;
    if (g_rand_double(thinner->random) * (double)joined->weight_ns < (double)stretch->weight_ns) {
        joined->stack = stretch->stack;
        joined->state = stretch->state;
    }
}

void page_add_timeline(const PageData *page, Profile *profile, const StackId *nodes, StackId last_context)
{
    uint64_t samples = (uint64_t)profile_number(profile, "SELECT count(*) FROM samples");
    g_autoptr(GRand) random = g_rand_new_with_seed(0);
    Thinner thinner = {
        {.names = {"start", "ns", "weight", "node", "state"}}, nodes, samples / MOST_STRETCHES + 1, .random = random};
    if (need_is_met(NEEDS_THREADS, page->document))
        timeline_visit(profile, last_context, thinner_add, &thinner);
    thinner_flush(&thinner);
    json_object_set_new(page_data_take_columns(page, "timeline", &thinner.columns), "stride",
                        document_count(thinner.stride));
}
