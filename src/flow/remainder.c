#include "flow/remainder.h"

#include "base/scoped.h"

enum {
    MOST_NODES_BETWEEN = 12,
    SLACK = 2, /* for loads that the larger step shares */
};

static int parent_of(const MachineLoop *loop)
{
    return plan_loops(loop->routine->plan)[loop->index].parent;
}

static uint64_t bytes_moved(const Values *values, const MachineLoop *loop)
{
    uint64_t bytes = 0;
    EACH_ITEM (Step, step, values->steps)
        if (loop_holds(loop, step->node) && !step->slot)
            bytes += (uint64_t)step->operation.bytes * (step->operation.loads + step->operation.stores);
    return bytes;
}

static bool goes_on_to(const Node *node, const MachineLoop *loop, int nodes_left)
{
    for (const Arc *arc = node->out; arc && nodes_left > 0; arc = arc->next_out) {
        const PlannedBlock *block = plan_block_at(loop->routine->plan, arc->to->offset);
        bool is_between = arc->to->loop == parent_of(loop) && !arc->to->calls && !(block && block->is_head);
        if (loop_holds(loop, arc->to) || (is_between && goes_on_to(arc->to, loop, nodes_left - 1)))
            return true;
    }
    return false;
}

static bool is_followed_by(const MachineLoop *first, const MachineLoop *second)
{
    EACH_POINTER (Node, node, first->routine->nodes)
        if (loop_holds(first, node) && goes_on_to(node, second, MOST_NODES_BETWEEN))
            return true;
    return false;
}

static bool is_less_than_a_step(const MachineLoop *loop, uint64_t bytes, uint64_t step_bytes)
{
    return bytes > 0 && 2 * bytes <= step_bytes && loop->totals.most_iterations * bytes < SLACK * step_bytes;
}

bool remainder_joins(const Values *values, const MachineLoop *a, const MachineLoop *b)
{
    if (parent_of(a) != parent_of(b) || !(is_followed_by(a, b) || is_followed_by(b, a)))
        return false;
    uint64_t a_bytes = bytes_moved(values, a);
    uint64_t b_bytes = bytes_moved(values, b);
    return is_less_than_a_step(a, a_bytes, b_bytes) || is_less_than_a_step(b, b_bytes, a_bytes);
}
