#include "digest/blending.h"

#include "base/keys.h"
#include "base/scoped.h"

#include <math.h>

/* In sparse samples, at any one fork. A disagreement that is too small to be seen there may still be real. */
#define MOST_DENSE_WORTH 50.0

typedef struct {
    guint parent;
    double sparse, dense; /* samples, with those below */
    double disagreement;  /* between the two kinds over its branches: chi-squared, for one sample */
    unsigned branches;
    double share;
} Node;

typedef struct {
    const Digest *digest;
    GArray *nodes;       /* the root first, and a parent before its children */
    GHashTable *numbers; /* by key */
} Tree;

static Node *node_at(const Tree *tree, guint number)
{
    return &g_array_index(tree->nodes, Node, number);
}

static guint number_of(const Tree *tree, Key key)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(tree->numbers, (void *)key));
}

static guint add_node(const Tree *tree, Key key, guint parent)
{
    g_hash_table_insert(tree->numbers, (void *)key, GUINT_TO_POINTER(tree->nodes->len));
    return g_array_append_vals(tree->nodes, &(Node){.parent = parent}, 1)->len - 1;
}

/* A frame's own time is one more branch of it. */
static guint find_or_add_leaf(const Tree *tree, Key stack, GArray *missing)
{
    Key key = key_with_number(stack, 0);
    g_array_set_size(missing, 0);
    while (key && !number_of(tree, key) && missing->len <= tree->digest->frames->len) {
        g_array_append_val(missing, key);
        const DigestFrame *frame = digest_frame(tree->digest, stack);
        key = frame ? stack : 0;
        stack = frame ? frame->caller : 0;
    }
    guint number = key ? number_of(tree, key) : 0;
    for (guint i = missing->len; i-- > 0;)
        number = add_node(tree, g_array_index(missing, Key, i), number);
    return number;
}

static void compare_kinds(const Tree *tree)
{
    for (guint number = tree->nodes->len - 1; number > 0; number--) {
        const Node *node = node_at(tree, number);
        node_at(tree, node->parent)->sparse += node->sparse;
        node_at(tree, node->parent)->dense += node->dense;
    }
    for (guint number = 1; number < tree->nodes->len; number++) {
        const Node *node = node_at(tree, number);
        Node *fork = node_at(tree, node->parent);
        if (fork->sparse == 0 || fork->dense == 0 || node->sparse + node->dense == 0)
            continue;
        double difference = node->sparse / fork->sparse - node->dense / fork->dense;
        fork->disagreement += difference * difference * (fork->sparse + fork->dense) / (node->sparse + node->dense);
        fork->branches++;
    }
}

/* What the disagreement has beyond chance is taken as the dense samples' own error. */
static double worth_of_dense(const Node *fork)
{
    if (fork->branches < 2)
        return fork->dense;
    double excess = fork->disagreement / (fork->branches - 1) - 1 / fork->sparse - 1 / fork->dense;
    return 1 / (1 / fork->dense + fmax(excess, 0) + 1 / MOST_DENSE_WORTH);
}

static void share_out(const Tree *tree)
{
    node_at(tree, 0)->share = 1;
    for (guint number = 1; number < tree->nodes->len; number++) {
        Node *node = node_at(tree, number);
        const Node *fork = node_at(tree, node->parent);
        double worth = worth_of_dense(fork);
        if (node->sparse + node->dense > 0)
            node->share =
                fork->share * (node->sparse + worth * node->dense / fmax(fork->dense, 1)) / (fork->sparse + worth);
    }
}

double *details_blend(const Digest *digest, const GPtrArray *details)
{
    g_autoptr(GArray) nodes = g_array_new(FALSE, TRUE, sizeof(Node));
    g_autoptr(GArray) missing = g_array_new(FALSE, FALSE, sizeof(Key));
    g_autoptr(GHashTable) numbers = g_hash_table_new(pair_hash, NULL);
    Tree tree = {digest, g_array_set_size(nodes, 1), numbers};
    g_autofree guint *leaves = g_new(guint, details->len);
    for (guint i = 0; i < details->len; i++) {
        const DigestDetail *detail = details->pdata[i];
        leaves[i] = find_or_add_leaf(&tree, detail->stack, missing);
        Node *leaf = node_at(&tree, leaves[i]);
        *(detail->bucket >= DENSE_BUCKETS ? &leaf->dense : &leaf->sparse) += (double)detail->samples;
    }
    compare_kinds(&tree);
    share_out(&tree);
    double *shares = g_new(double, details->len);
    for (guint i = 0; i < details->len; i++) {
        const Node *leaf = node_at(&tree, leaves[i]);
        shares[i] = leaf->share * (double)((const DigestDetail *)details->pdata[i])->samples /
                    fmax(leaf->sparse + leaf->dense, 1);
    }
    return shares;
}
