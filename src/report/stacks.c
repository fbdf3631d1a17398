#include "report/stacks.h"

#include "base/keys.h"
#include "base/scoped.h"
#include "base/text.h"
#include "profile/count_reader.h"
#include "report/document.h"

Stacks stacks_new(void)
{
    return (Stacks){.nodes = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(PathNode)), 1)};
}

void stacks_clear(Stacks *stacks)
{
    g_clear_pointer(&stacks->nodes, g_array_unref);
}

static void read_counted(Stacks *stacks, Profile *profile)
{
    stacks->counts = count_reader_tree(profile_counts(profile));
    g_array_set_size(stacks->nodes, stacks->counts->contexts->len + 1);
    for (StackId id = 1; id <= stacks_last(stacks); id++) {
        const ContextRow *row = counts_context(stacks->counts, id);
        *stacks_at(stacks, id) = (PathNode){row->key, row->entries, {.work = row->self_instructions}};
    }
}

static void read_sampled(const Stacks *stacks, Profile *profile)
{
    g_autoptr(Query) query =
        profile_query(profile, "SELECT id, parent, function_id, site, process, thread, samples, self_ns, wait_ns,"
                               " function_id BETWEEN 1 AND (SELECT count(*) FROM functions) FROM contexts ORDER BY id");
    while (profile_next_row(profile, query)) {
        int64_t parent = sqlite3_column_int64(query, 1);
        if (column_count(query, 0) != stacks->nodes->len || parent < 0 || parent >= stacks->nodes->len ||
            !column_count(query, 9)) {
            profile_mark_damaged(profile, "its contexts are no tree");
            return;
        }
        PathNode node = {{(StackId)parent, (FunctionId)column_count(query, 2), sqlite3_column_int(query, 3),
                          sqlite3_column_int(query, 4), sqlite3_column_int(query, 5)},
                         column_count(query, 6),
                         {column_count(query, 7), column_count(query, 8)}};
        g_array_append_val(stacks->nodes, node);
    }
}

Stacks stacks_read(Profile *profile)
{
    Stacks stacks = stacks_new();
    if (profile_is_counted(profile))
        read_counted(&stacks, profile);
    else
        read_sampled(&stacks, profile);
    return stacks;
}

void stacks_weigh_by(const Stacks *stacks, TimeKind kind)
{
    EACH_ITEM (PathNode, node, stacks->nodes)
        node->self = (Weight){.work = (kind == TIME_WAITING ? 0 : node->self.work) +
                                      (kind == TIME_RUNNING ? 0 : node->self.wait_ns)};
}

Weight *stacks_totals(const Stacks *stacks)
{
    Weight *totals = g_new0(Weight, stacks->nodes->len);
    for (StackId id = stacks_last(stacks); id > 0; id--) {
        weight_add(&totals[id], stacks_at(stacks, id)->self);
        weight_add(&totals[stacks_at(stacks, id)->key.parent], totals[id]);
    }
    return totals;
}

uint64_t *stacks_depths(const Stacks *stacks, const uint32_t *costs)
{
    uint64_t *depths = g_new0(uint64_t, stacks->nodes->len);
    for (StackId id = 1; id <= stacks_last(stacks); id++) {
        const ContextKey *key = &stacks_at(stacks, id)->key;
        depths[id] = depths[key->parent] + (costs ? costs[key->function] : 1);
    }
    return depths;
}

static uint32_t parent_of(uint32_t id, const void *stacks)
{
    return stacks_at(stacks, id)->key.parent;
}

TreeOrder stacks_order(const Stacks *stacks)
{
    return tree_order_make(stacks_last(stacks), parent_of, stacks);
}

FunctionWeights *stacks_by_function(const Stacks *stacks, guint count)
{
    FunctionWeights *weights = g_new0(FunctionWeights, count);
    g_autofree Weight *totals = stacks_totals(stacks);
    g_autofree StackId *outermost = g_new0(StackId, count);
    g_auto(TreeOrder) order = stacks_order(stacks);
    for (uint32_t place = 1; place <= stacks_last(stacks); place++) {
        StackId id = order.in_order[place];
        FunctionId function = stacks_at(stacks, id)->key.function;
        weights[function].self += stacks_at(stacks, id)->self.work;
        if (!outermost[function] || !tree_order_holds(&order, outermost[function], id)) {
            weights[function].total += totals[id].work;
            outermost[function] = id;
        }
    }
    return weights;
}

bool stacks_is_past_limit(const Stacks *stacks, const FunctionTable *functions, StackId id)
{
    const ContextKey *above = &stacks_at(stacks, stacks_at(stacks, id)->key.parent)->key;
    return !above->parent && g_str_equal(function_table_at(functions, above->function)->name, FOLDED_ROOT_NAME);
}

bool stacks_call_recurs(const Stacks *stacks, const FunctionTable *functions, const FoldedCall *call)
{
    return call->callee == call->context || !stacks_is_past_limit(stacks, functions, call->callee);
}

double stacks_past_limit_share(const Stacks *stacks, const FunctionTable *functions)
{
    uint64_t whole = 0;
    uint64_t past = 0;
    for (StackId id = 1; id <= stacks_last(stacks); id++) {
        whole += stacks_at(stacks, id)->self.work;
        past += stacks_is_past_limit(stacks, functions, id) ? stacks_at(stacks, id)->self.work : 0;
    }
    return (double)past / (double)MAX(whole, 1);
}

StackMerger stack_merger_new(bool keeps_threads)
{
    return (StackMerger){stacks_new(), g_hash_table_new(pair_hash, NULL),
                         keeps_threads ? g_hash_table_new(pair_hash, NULL) : NULL};
}

void stack_merger_clear(StackMerger *merger)
{
    stacks_clear(&merger->stacks);
    g_clear_pointer(&merger->children, g_hash_table_unref);
    g_clear_pointer(&merger->threads, g_hash_table_unref);
}

/* The roots of each thread get a made-up parent, from the far end of the ids. */
static StackId merger_parent(const StackMerger *merger, const ContextKey *key)
{
    if (key->parent || !merger->threads)
        return key->parent;
    return UINT32_MAX - key_number(merger->threads, pair_key((uint32_t)key->process, (uint32_t)key->thread));
}

static StackId merger_find(const StackMerger *merger, ContextKey key)
{
    StackId id = key_number(merger->children, pair_key(merger_parent(merger, &key), key.function));
    if (id > stacks_last(&merger->stacks)) {
        PathNode node = {.key = merger->threads ? key : (ContextKey){key.parent, .function = key.function}};
        g_array_append_val(merger->stacks.nodes, node);
    }
    return id;
}

StackId *stack_merger_add(StackMerger *merger, const Stacks *part, const FunctionId *renamed)
{
    StackId *went = g_new0(StackId, part->nodes->len);
    for (StackId id = 1; id <= stacks_last(part); id++) {
        const PathNode *node = stacks_at(part, id);
        FunctionId function = renamed ? renamed[node->key.function] : node->key.function;
        went[id] =
            merger_find(merger, (ContextKey){went[node->key.parent], function, 0, node->key.process, node->key.thread});
        PathNode *merged = stacks_at(&merger->stacks, went[id]);
        merged->hits += node->hits;
        weight_add(&merged->self, node->self);
    }
    return went;
}

StackId *stacks_merge(Stacks *stacks, bool keeps_threads)
{
    g_auto(StackMerger) merger = stack_merger_new(keeps_threads);
    StackId *went = stack_merger_add(&merger, stacks, NULL);
    stacks_clear(stacks);
    *stacks = (Stacks){.nodes = g_steal_pointer(&merger.stacks.nodes)};
    return went;
}

static bool costs_fit(const Stacks *stacks, const Weight *totals, uint64_t least, const uint64_t *costs, uint64_t room)
{
    uint64_t sum = 0;
    for (StackId id = 1; id <= stacks_last(stacks); id++)
        sum += weight_sum(totals[id]) < least ? 0 : costs ? costs[id] : 1;
    return sum <= room;
}

/* A child never outweighs its parent, so the nodes that reach a weight make a tree. */
static uint64_t least_weight_kept(const Stacks *stacks, const Weight *totals, const uint64_t *costs, uint64_t room)
{
    if (costs_fit(stacks, totals, 0, costs, room))
        return 0;
    uint64_t too_low = 0;
    uint64_t enough = weight_sum(totals[0]) + 1;
    while (enough > too_low + 1) {
        uint64_t middle = too_low + (enough - too_low) / 2;
        *(costs_fit(stacks, totals, middle, costs, room) ? &enough : &too_low) = middle;
    }
    return enough;
}

Folding stacks_fold(Stacks *stacks, const uint64_t *costs, uint64_t room, StackId *references, size_t count)
{
    g_autofree Weight *totals = stacks_totals(stacks);
    uint64_t least = least_weight_kept(stacks, totals, costs, room);
    g_autofree StackId *went = g_new0(StackId, stacks->nodes->len);
    StackId kept = 0;
    Weight folded = {0};
    for (StackId id = 1; id <= stacks_last(stacks); id++) {
        PathNode node = *stacks_at(stacks, id);
        node.key.parent = went[node.key.parent];
        bool stays = !node.key.parent || weight_sum(totals[id]) >= least;
        went[id] = stays ? ++kept : node.key.parent;
        if (stays) {
            *stacks_at(stacks, kept) = node;
        } else {
            weight_add(&stacks_at(stacks, went[id])->self, node.self);
            weight_add(&folded, node.self);
        }
    }
    for (size_t i = 0; i < count; i++)
        references[i] = went[references[i]];
    Folding folding = {stacks_last(stacks) - kept,
                       .share = (double)weight_sum(folded) / (double)MAX(weight_sum(totals[0]), 1)};
    *stacks = (Stacks){.nodes = g_array_set_size(stacks->nodes, kept + 1)};
    return folding;
}

char *folding_describe(Folding folding)
{
    GString *text = g_string_new(NULL);
    if (folding.paths > 0)
        g_string_printf(
            text, "To bound the size, the %s coldest call paths are folded into their callers: %s%s of the whole. ",
            text_count(folding.paths).text, folding.share < 0.0001 ? "under " : "",
            text_percent(MAX(folding.share, 0.0001)).text);
    if (folding.past_limit_share > 0)
        g_string_append_printf(
            text,
            "%s of the work came past the limit on contexts, and lies under [folded] rather than under its callers.",
            text_percent(folding.past_limit_share).text);
    g_strchomp(text->str);
    return g_string_free(text, text->len == 0);
}
