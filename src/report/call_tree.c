#include "report/call_tree.h"

#include "base/scoped.h"
#include "profile/count_totals.h"
#include "report/code_map.h"
#include "report/sections.h"
#include "report/stacks.h"

/* Following callers costs a step for each context at each level, so it has to end somewhere. */
enum {
    DEEPEST_CALLER = 1000
};

/* Index 0 is the parent of every thread's root. */
typedef struct {
    uint32_t function;
    uint32_t parent;
    uint32_t caller; /* the nearest ancestor in another function */
    uint32_t first_child, next_sibling;
    bool recurs; /* a folded call comes back to it */
    double self, total;
} Context;

/* A context that belongs to a node, with the weight that it brings. */
typedef struct {
    uint32_t context;
    uint32_t function;
    double weight;
} Member;

typedef struct {
    uint32_t function;
    Place site; /* in a tree by site: the call, in its caller */
    size_t depth;
    GArray *members;
    double total, self;
    bool recursive;
} Node;

typedef struct {
    TreeDirection direction;
    int limit;
    double whole;
    GArray *contexts;
    const FunctionTable *functions;
    GPtrArray *stack;      /* nodes that wait for their row */
    const Counts *counts;  /* NULL for samples, as are the rest */
    const uint64_t *calls; /* by context */
    const CodeMap *code;
} Builder;

static Context *context_at(const Builder *builder, uint32_t id)
{
    return &g_array_index(builder->contexts, Context, id);
}

static void context_place(const Builder *builder, uint32_t id, uint32_t parent, uint32_t function, double self)
{
    const Context *above = context_at(builder, parent);
    uint32_t caller = above->function == function ? above->caller : parent;
    *context_at(builder, id) = (Context){function, parent, caller, .self = self};
}

static void contexts_read(const Builder *builder, Profile *profile)
{
    g_auto(Stacks) stacks = stacks_read(profile);
    g_array_set_size(builder->contexts, stacks.nodes->len);
    for (StackId id = 1; id <= stacks_last(&stacks); id++) {
        const PathNode *node = stacks_at(&stacks, id);
        context_place(builder, id, node->key.parent, node->key.function, (double)node->self.work);
    }
    if (stacks.counts)
        EACH_ITEM (FoldedCall, call, stacks.counts->folded_calls)
            context_at(builder, call->callee)->recurs |= stacks_call_recurs(&stacks, builder->functions, call);
}

static void contexts_link(const Builder *builder)
{
    for (uint32_t id = builder->contexts->len - 1; id > 0; id--) {
        Context *context = context_at(builder, id);
        Context *parent = context_at(builder, context->parent);
        context->total += context->self;
        parent->total += context->total;
        context->next_sibling = parent->first_child;
        parent->first_child = id;
    }
}

static void node_free(gpointer data)
{
    Node *node = data;
    g_array_unref(node->members);
    g_free(node);
}

static Place site_of(const Builder *builder, uint32_t id)
{
    uint32_t parent = context_at(builder, id)->parent;
    if (builder->direction != TREE_BY_SITE || !parent)
        return (Place){0};
    return (Place){context_at(builder, parent)->function, counts_context(builder->counts, id)->key.site};
}

/* `branches` maps a function and a site's offset to their node. */
static void branches_add(GHashTable *branches, const Builder *builder, Member member)
{
    if (member.weight <= 0)
        return;
    Place site = site_of(builder, member.context);
    void *key = place_to_key((Place){member.function, site.offset});
    Node *node = g_hash_table_lookup(branches, key);
    if (!node) {
        node = g_new(Node, 1);
        *node = (Node){member.function, site, .members = g_array_new(FALSE, FALSE, sizeof(Member))};
        g_hash_table_insert(branches, key, node);
    }
    /* Neighbours often have one caller, so going up there are ever fewer members. */
    Member *last = node->members->len ? &g_array_index(node->members, Member, node->members->len - 1) : NULL;
    if (last && last->context == member.context)
        last->weight += member.weight;
    else
        g_array_append_val(node->members, member);
    node->total += member.weight;
}

static void branches_add_roots(GHashTable *branches, const Builder *builder)
{
    for (uint32_t id = 1; id < builder->contexts->len; id++) {
        const Context *context = context_at(builder, id);
        if (builder->direction == TREE_BOTTOM_UP)
            branches_add(branches, builder, (Member){id, context->function, context->self});
        else if (context->parent == 0)
            branches_add(branches, builder, (Member){id, context->function, context->total});
    }
}

/* A callee in the node's own function joins the node, and is visited in its turn. */
static void branches_add_callees(GHashTable *branches, const Builder *builder, Node *node)
{
    for (guint i = 0; i < node->members->len; i++) {
        const Context *context = context_at(builder, g_array_index(node->members, Member, i).context);
        node->self += context->self;
        node->recursive |= context->recurs;
        for (uint32_t id = context->first_child; id; id = context_at(builder, id)->next_sibling) {
            Member callee = {id, context_at(builder, id)->function, context_at(builder, id)->total};
            if (callee.function == node->function && builder->direction != TREE_BY_SITE) {
                g_array_append_val(node->members, callee);
                node->recursive = true;
            } else {
                branches_add(branches, builder, callee);
            }
        }
    }
}

/* Moves the members up to their callers first, in a loop plain enough for its cache misses to overlap. */
static void branches_add_callers(GHashTable *branches, const Builder *builder, Node *node)
{
    EACH_ITEM (Member, member, node->members) {
        const Context *context = context_at(builder, member->context);
        node->recursive |= context->recurs | (context->caller != context->parent);
        member->context = context->caller;
        member->function = context_at(builder, context->caller)->function;
    }
    EACH_ITEM (Member, member, node->members)
        if (member->context)
            branches_add(branches, builder, *member);
    if (node->depth == 0)
        node->self = node->total;
}

static int node_compare_lightest_first(gconstpointer left, gconstpointer right)
{
    const Node *a = left;
    const Node *b = right;
    if (a->total != b->total)
        return a->total < b->total ? -1 : 1;
    return COMPARE(b->function, a->function) ?: COMPARE(b->site.offset, a->site.offset);
}

static json_t *document_weight(double weight)
{
    return weight < 0x1p63 && weight >= 0 ? json_integer((json_int_t)weight) : json_null();
}

/* Stacks the branches that are shown, the heaviest on top, and counts the others in their parent's row. */
static void builder_take_branches(Builder *builder, GHashTable *branches, size_t depth, json_t *parent_row)
{
    g_autoptr(GList) nodes = g_list_sort(g_hash_table_get_values(branches), node_compare_lightest_first);
    size_t left = g_hash_table_size(branches);
    size_t room =
        builder->direction == TREE_BOTTOM_UP && depth > DEEPEST_CALLER ? 0 : limit_count(builder->limit, left);
    json_int_t folded = 0;
    double folded_weight = 0;
    for (const GList *item = nodes; item; item = item->next, left--) {
        Node *node = item->data;
        if (left <= room && node->total >= SMALLEST_SHARE_SHOWN * builder->whole) {
            node->depth = depth;
            g_ptr_array_add(builder->stack, node);
        } else {
            folded++;
            folded_weight += node->total;
            node_free(node);
        }
    }
    g_hash_table_remove_all(branches);
    json_object_set_new(parent_row, "folded", json_integer(folded));
    json_object_set_new(parent_row, "folded_share", document_real(folded_weight / builder->whole));
}

static json_t *node_calls(const Builder *builder, const Node *node)
{
    uint64_t calls = 0;
    EACH_ITEM (Member, member, node->members)
        calls += builder->calls[member->context];
    return json_integer((json_int_t)calls);
}

static void row_set_site(json_t *row, const CodeMap *code, Place site)
{
    json_object_set_new(row, "site", site.function ? json_integer(site.offset) : json_null());
    code_map_describe_line(code, code_map_line_at(code, site), row, "site_file", "site_line");
}

static json_t *node_row(const Builder *builder, const Node *node)
{
    const FunctionFacts *function = function_table_at(builder->functions, node->function);
    json_t *row = json_pack("{sosososo}", "depth", document_count(node->depth), "function_id",
                            document_count(node->function), "function", document_string(function->name), "module",
                            document_string(function->module_id ? function->module : NULL));
    json_object_set_new(row, builder->counts ? "total_instructions" : "total_ns", document_weight(node->total));
    json_object_set_new(row, builder->counts ? "self_instructions" : "self_ns", document_weight(node->self));
    json_object_set_new(row, "total_share", document_real(node->total / builder->whole));
    json_object_set_new(row, "self_share", document_real(node->self / builder->whole));
    json_object_set_new(row, "recursive", json_boolean(node->recursive));
    if (builder->calls)
        json_object_set_new(row, "calls", node_calls(builder, node));
    if (builder->direction == TREE_BY_SITE)
        row_set_site(row, builder->code, node->site);
    return row;
}

static void builder_walk(Builder *builder, json_t *document)
{
    g_autoptr(GHashTable) branches = g_hash_table_new(pair_hash, NULL);
    branches_add_roots(branches, builder);
    builder_take_branches(builder, branches, 0, document);
    json_t *rows = json_array();
    while (builder->stack->len > 0) {
        Node *node = g_ptr_array_steal_index(builder->stack, builder->stack->len - 1);
        if (builder->direction != TREE_BOTTOM_UP)
            branches_add_callees(branches, builder, node);
        else
            branches_add_callers(branches, builder, node);
        json_t *row = node_row(builder, node);
        builder_take_branches(builder, branches, node->depth + 1, row);
        json_array_append_new(rows, row);
        node_free(node);
    }
    json_object_set_new(document, "nodes", rows);
}

void call_tree_build(Profile *profile, TreeDirection direction, int limit, json_t *document)
{
    const Counts *counts = document_mode_is(document, "count") ? count_reader_tree(profile_counts(profile)) : NULL;
    g_autofree uint64_t *calls = counts && direction != TREE_BOTTOM_UP ? counts_calls_by_context(counts) : NULL;
    g_auto(CodeMap) code = direction == TREE_BY_SITE ? code_map_read(profile) : (CodeMap){0};
    g_autoptr(GArray) contexts = g_array_new(FALSE, TRUE, sizeof(Context));
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    g_auto(FunctionTable) functions = function_table_read(profile);
    Builder builder = {direction, limit, document_whole(document), contexts, &functions, stack, counts, calls, &code};
    contexts_read(&builder, profile);
    contexts_link(&builder);
    builder_walk(&builder, document);
}
