#include "report/call_tree.h"

#include "report/sections.h"

/* Following callers costs a step for each sampled context at each level, so it has to end somewhere. */
enum {
    DEEPEST_CALLER = 1000
};

/* Index 0 is the parent of every thread's root. */
typedef struct {
    uint32_t function;
    uint32_t parent;
    uint32_t caller; /* the nearest ancestor in another function */
    uint32_t first_child, next_sibling;
    double self_ns, total_ns;
} Context;

/* A context that belongs to a node, with the time that it brings. */
typedef struct {
    uint32_t context;
    double ns;
} Member;

typedef struct {
    uint32_t function;
    size_t depth;
    GArray *members;
    double total_ns, self_ns;
    bool recursive;
} Node;

typedef struct {
    TreeDirection direction;
    int limit;
    double sampled_ns;
    GArray *contexts;
    json_t *functions; /* by id, less one */
    GPtrArray *stack;  /* nodes that wait for their row */
} Builder;

static Context *context_at(const Builder *builder, uint32_t id)
{
    return &g_array_index(builder->contexts, Context, id);
}

static void contexts_read(Builder *builder, Profile *profile)
{
    g_autoptr(Query) query =
        profile_query(profile, "SELECT id, parent, function_id, self_ns FROM contexts ORDER BY id");
    g_array_set_size(builder->contexts, 1);
    while (profile_next_row(profile, query)) {
        int64_t id = sqlite3_column_int64(query, 0);
        int64_t parent = sqlite3_column_int64(query, 1);
        if (id != builder->contexts->len || parent < 0 || parent >= id) {
            profile_mark_damaged(profile, "its contexts are no tree");
            return;
        }
        Context context = {
            .function = (uint32_t)sqlite3_column_int64(query, 2),
            .parent = (uint32_t)parent,
            .self_ns = (double)sqlite3_column_int64(query, 3),
        };
        const Context *above = context_at(builder, context.parent);
        context.caller = above->function == context.function ? above->caller : context.parent;
        g_array_append_val(builder->contexts, context);
    }
}

static void contexts_link(const Builder *builder)
{
    for (uint32_t id = builder->contexts->len - 1; id > 0; id--) {
        Context *context = context_at(builder, id);
        Context *parent = context_at(builder, context->parent);
        context->total_ns += context->self_ns;
        parent->total_ns += context->total_ns;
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

/* `branches` maps a function to its node. */
static void branches_add(GHashTable *branches, const Builder *builder, uint32_t context, double ns)
{
    if (ns <= 0)
        return;
    uint32_t function = context_at(builder, context)->function;
    Node *node = g_hash_table_lookup(branches, GUINT_TO_POINTER(function));
    if (!node) {
        node = g_new(Node, 1);
        *node = (Node){.function = function, .members = g_array_new(FALSE, FALSE, sizeof(Member))};
        g_hash_table_insert(branches, GUINT_TO_POINTER(function), node);
    }
    Member member = {context, ns};
    g_array_append_val(node->members, member);
    node->total_ns += ns;
}

static void branches_add_roots(GHashTable *branches, const Builder *builder)
{
    for (uint32_t id = 1; id < builder->contexts->len; id++) {
        const Context *context = context_at(builder, id);
        if (builder->direction == TREE_BOTTOM_UP)
            branches_add(branches, builder, id, context->self_ns);
        else if (context->parent == 0)
            branches_add(branches, builder, id, context->total_ns);
    }
}

/* A callee in the node's own function joins the node, and is visited in its turn. */
static void branches_add_callees(GHashTable *branches, const Builder *builder, Node *node)
{
    for (guint i = 0; i < node->members->len; i++) {
        const Context *context = context_at(builder, g_array_index(node->members, Member, i).context);
        node->self_ns += context->self_ns;
        for (uint32_t id = context->first_child; id; id = context_at(builder, id)->next_sibling) {
            Member callee = {id, context_at(builder, id)->total_ns};
            if (context_at(builder, id)->function == node->function) {
                g_array_append_val(node->members, callee);
                node->recursive = true;
            } else {
                branches_add(branches, builder, id, callee.ns);
            }
        }
    }
}

static void branches_add_callers(GHashTable *branches, const Builder *builder, Node *node)
{
    for (guint i = 0; i < node->members->len; i++) {
        Member member = g_array_index(node->members, Member, i);
        const Context *context = context_at(builder, member.context);
        node->recursive |= context->caller != context->parent;
        if (context->caller)
            branches_add(branches, builder, context->caller, member.ns);
    }
    if (node->depth == 0)
        node->self_ns = node->total_ns;
}

static int node_compare_lightest_first(gconstpointer left, gconstpointer right)
{
    const Node *a = left;
    const Node *b = right;
    if (a->total_ns != b->total_ns)
        return a->total_ns < b->total_ns ? -1 : 1;
    return a->function > b->function ? -1 : 1;
}

static json_t *document_ns(double ns)
{
    return ns < 0x1p63 && ns >= 0 ? json_integer((json_int_t)ns) : json_null();
}

/* Stacks the branches that are shown, the heaviest on top, and counts the others in their parent's row. */
static void builder_take_branches(Builder *builder, GHashTable *branches, size_t depth, json_t *parent_row)
{
    g_autoptr(GList) nodes = g_list_sort(g_hash_table_get_values(branches), node_compare_lightest_first);
    size_t left = g_hash_table_size(branches);
    size_t room =
        builder->direction == TREE_BOTTOM_UP && depth > DEEPEST_CALLER ? 0 : limit_count(builder->limit, left);
    json_int_t folded = 0;
    double folded_ns = 0;
    for (const GList *item = nodes; item; item = item->next, left--) {
        Node *node = item->data;
        if (left <= room && node->total_ns >= SMALLEST_SHARE_SHOWN * builder->sampled_ns) {
            node->depth = depth;
            g_ptr_array_add(builder->stack, node);
        } else {
            folded++;
            folded_ns += node->total_ns;
            node_free(node);
        }
    }
    g_hash_table_remove_all(branches);
    json_object_set_new(parent_row, "folded", json_integer(folded));
    json_object_set_new(parent_row, "folded_share", document_real(folded_ns / builder->sampled_ns));
}

static json_t *node_row(const Builder *builder, const Node *node)
{
    json_t *row = json_object();
    json_object_set_new(row, "depth", json_integer((json_int_t)node->depth));
    json_object_update(row, json_array_get(builder->functions, (size_t)node->function - 1));
    json_object_set_new(row, "total_ns", document_ns(node->total_ns));
    json_object_set_new(row, "self_ns", document_ns(node->self_ns));
    json_object_set_new(row, "total_share", document_real(node->total_ns / builder->sampled_ns));
    json_object_set_new(row, "self_share", document_real(node->self_ns / builder->sampled_ns));
    json_object_set_new(row, "recursive", json_boolean(node->recursive));
    return row;
}

static void builder_walk(Builder *builder, json_t *document)
{
    g_autoptr(GHashTable) branches = g_hash_table_new(NULL, NULL);
    branches_add_roots(branches, builder);
    builder_take_branches(builder, branches, 0, document);
    json_t *rows = json_array();
    while (builder->stack->len > 0) {
        Node *node = g_ptr_array_steal_index(builder->stack, builder->stack->len - 1);
        if (builder->direction == TREE_TOP_DOWN)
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
    g_autoptr(GArray) contexts = g_array_new(FALSE, TRUE, sizeof(Context));
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    g_autoptr(json_t) functions =
        document_select(profile, "SELECT function_id, function, module FROM functions ORDER BY id");
    Builder builder = {direction, limit, document_sampled_ns(document), contexts, functions, stack};
    contexts_read(&builder, profile);
    contexts_link(&builder);
    builder_walk(&builder, document);
}
