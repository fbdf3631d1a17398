#include "binary/loops.h"

#include "base/scoped.h"
#include "binary/flow_graph.h"

static const FlowLoop *loop_at(const FlowGraph *graph, int index)
{
    return &g_array_index(graph->loops, FlowLoop, index);
}

static int innermost_at(const FlowGraph *graph, uint64_t addr)
{
    const FlowBlock *block = flow_graph_block_at(graph, addr);
    return block ? block->loop : NO_LOOP;
}

static Loop describe(const FlowGraph *graph, int index, const GArray *addrs)
{
    Loop loop = {.closing_addr = loop_at(graph, index)->closing_addr};
    EACH_ITEM (WeightedAddr, weighted, addrs)
        for (int around = innermost_at(graph, weighted->addr); around >= index; around = loop_at(graph, around)->parent)
            loop.weight += around == index ? weighted->weight : 0;
    for (int around = index; around != NO_LOOP; around = loop_at(graph, around)->parent)
        loop.depth++;
    const FlowBlock *head = flow_graph_block_at(graph, loop_at(graph, index)->head_addr);
    loop.test_addr = head && head->is_test ? head->last_addr : loop.closing_addr;
    EACH_ITEM (FlowBlock, block, graph->blocks)
        if (block->loop == index && loop.end_count < MOST_LOOP_ENDS)
            loop.end_addrs[loop.end_count++] = block->last_addr;
    return loop;
}

bool loop_find_heavy(const Function *function, const GArray *addrs, double least_weight, Loop *loop)
{
    WeightedAddr heaviest = {0};
    EACH_ITEM (WeightedAddr, weighted, addrs)
        heaviest = weighted->weight > heaviest.weight ? *weighted : heaviest;
    g_autoptr(FlowReader) reader = flow_reader_new();
    g_auto(FlowGraph) graph = flow_graph_read(reader, function);
    for (int index = innermost_at(&graph, heaviest.addr); index != NO_LOOP; index = loop_at(&graph, index)->parent) {
        *loop = describe(&graph, index, addrs);
        if (loop->weight >= least_weight)
            return true;
    }
    return false;
}
