/* A forest in depth-first order, in linear time. Its nodes count from 1, and a parent's number is below its children's.
 */
#pragma once

#include "profile/grouping.h"

#include <stdbool.h>

/* A subtree's stretch of the order, which counts from 1. */
typedef struct {
    uint32_t start, size;
} Span;

typedef struct {
    Span *spans;        /* by node */
    uint32_t *in_order; /* the nodes, by their places */
} TreeOrder;

/* A root's parent is 0. */
TreeOrder tree_order_make(uint32_t nodes, GroupKey *parent_of, const void *data);
void tree_order_clear(TreeOrder *order);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TreeOrder, tree_order_clear)

/* Whether a node is `top`, or lies under it. */
static inline bool tree_order_holds(const TreeOrder *order, uint32_t top, uint32_t node)
{
    return order->spans[node].start - order->spans[top].start < order->spans[top].size;
}
