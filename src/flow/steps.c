#include "flow/steps.h"

#include "base/scoped.h"
#include "flow/graph.h"
#include "flow/liveness.h"

enum {
    MOST_SLOTS = 400
};

typedef struct {
    const Node *node;
    const Arc *next;
} Pending;

static void add_in_postorder(const Node *root, bool *is_seen, GPtrArray *nodes)
{
    g_autoptr(GArray) pending =
        g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(Pending)), &(Pending){root, root->out}, 1);
    is_seen[root->index] = true;
    while (pending->len > 0) {
        Pending *top = &g_array_index(pending, Pending, pending->len - 1);
        const Node *to = top->next ? top->next->to : NULL;
        if (!to) {
            g_ptr_array_add(nodes, (void *)top->node);
            g_array_set_size(pending, pending->len - 1);
            continue;
        }
        top->next = top->next->next_out;
        if (!is_seen[to->index])
            g_array_append_vals(pending, &(Pending){to, to->out}, 1);
        is_seen[to->index] = true;
    }
}

/* A forked child, or a coroutine, starts in the middle. */
static void put_in_order(const Values *values)
{
    const Routine *routine = values->routine;
    g_autofree bool *is_seen = g_new0(bool, routine->nodes->len);
    g_autoptr(GPtrArray) backwards = g_ptr_array_new();
    if (graph_node_at(routine, 0))
        add_in_postorder(graph_node_at(routine, 0), is_seen, backwards);
    EACH_POINTER (Node, node, routine->nodes)
        if (!is_seen[node->index])
            add_in_postorder(node, is_seen, backwards);
    for (guint i = backwards->len; i-- > 0;)
        g_ptr_array_add(values->order, g_ptr_array_index(backwards, i));
}

static uint16_t variable_of_slot(const Values *values, Slot slot)
{
    guint index = 0;
    for (; index < values->slots->len; index++) {
        const Slot *known = &g_array_index(values->slots, Slot, index);
        if (known->base == slot.base && known->offset == slot.offset)
            break;
    }
    if (index == values->slots->len && index < MOST_SLOTS)
        g_array_append_val(values->slots, slot);
    return index < MOST_SLOTS ? (uint16_t)(LOCATION_COUNT + index) : 0;
}

static void find_slot(const Values *values, Step *step, int64_t stack_offset, bool has_frame)
{
    const Operation *operation = &step->operation;
    Address address = operation->address;
    bool is_fixed = address.base == LOCATION_NONE || address.base == LOCATION_STACK_POINTER ||
                    (address.base == LOCATION_FRAME_POINTER && has_frame);
    if ((operation->loads || operation->stores) && is_fixed && address.index == LOCATION_NONE &&
        !operation->stack_change)
        step->slot = variable_of_slot(
            values, (Slot){address.base, address.offset + (address.base == LOCATION_STACK_POINTER ? stack_offset : 0)});
}

/* rbp is a frame pointer only if it is set right after being saved. Later it may just point to a local. */
static bool has_frame_pointer(const Values *values)
{
    const Node *entry = graph_node_at(values->routine, 0);
    int32_t pushed_bytes = 0;
    for (const Step *step = entry ? values_first_step(values, entry) : NULL;
         step && step <= values_last_step(values, entry); step++) {
        pushed_bytes = step->operation.stack_change ?: pushed_bytes;
        if (step->operation.makes_frame)
            return pushed_bytes == -(int32_t)sizeof(uint64_t);
    }
    return false;
}

static void find_slots(const Values *values)
{
    g_autofree int64_t *stack_offsets = g_new0(int64_t, values->routine->nodes->len);
    bool has_frame = has_frame_pointer(values);
    EACH_POINTER (Node, node, values->order) {
        int64_t stack_offset = stack_offsets[node->index];
        EACH_STEP (step, values, node) {
            find_slot(values, step, stack_offset, has_frame);
            stack_offset += step->operation.stack_change;
        }
        for (const Arc *arc = node->out; arc; arc = arc->next_out)
            stack_offsets[arc->to->index] = stack_offset;
    }
}

bool values_read_steps(Values *values)
{
    g_autoptr(GArray) operations = g_array_new(FALSE, FALSE, sizeof(Operation));
    EACH_POINTER (Node, node, values->routine->nodes) {
        if (!node_decode(node, g_array_set_size(operations, 0)))
            return false;
        EACH_ITEM (Operation, operation, operations)
            g_array_append_vals(values->steps, &(Step){*operation, .node = node}, 1);
        values->first_steps[node->index + 1] = values->steps->len;
    }
    put_in_order(values);
    find_slots(values);
    return true;
}
