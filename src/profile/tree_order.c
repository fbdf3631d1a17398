#include "profile/tree_order.h"

TreeOrder tree_order_make(uint32_t nodes, GroupKey *parent_of, const void *data)
{
    TreeOrder order = {g_new0(Span, nodes + 1), g_new0(uint32_t, nodes + 1)};
    for (uint32_t id = nodes; id > 0; id--)
        order.spans[parent_of(id, data)].size += ++order.spans[id].size;
    g_autofree uint32_t *last_taken = g_new0(uint32_t, nodes + 1);
    for (uint32_t id = 1; id <= nodes; id++) {
        uint32_t parent = parent_of(id, data);
        last_taken[id] = order.spans[id].start = last_taken[parent] + 1;
        last_taken[parent] += order.spans[id].size;
        order.in_order[order.spans[id].start] = id;
    }
    return order;
}

void tree_order_clear(TreeOrder *order)
{
    g_free(order->spans);
    g_free(order->in_order);
}
