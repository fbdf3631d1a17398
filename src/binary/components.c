/* Tarjan's algorithm, with the path of the search kept in the nodes. */
#include "binary/components.h"

#include <glib.h>

enum {
    NONE = -1
};

typedef struct {
    int order; /* of its first visit, from 1 */
    int lowest;
    int next_edge;
    int caller;
    int below; /* on the stack of nodes that have no component yet */
} Visit;

typedef struct {
    const Edge *edges;
    int edge_count;
    Visit *visits;
    int *components;
    int visit_count;
    int top;
} Search;

static int enter(Search *search, int node, int caller)
{
    Visit *visit = &search->visits[node];
    visit->order = visit->lowest = ++search->visit_count;
    visit->caller = caller;
    visit->below = search->top;
    return search->top = node;
}

static int leave(Search *search, int node)
{
    const Visit *visit = &search->visits[node];
    if (visit->lowest == visit->order)
        for (; search->top != visit->below; search->top = search->visits[search->top].below)
            search->components[search->top] = node;
    else
        search->visits[visit->caller].lowest = MIN(search->visits[visit->caller].lowest, visit->lowest);
    return visit->caller;
}

/* Returns the node that the search is at next. */
static int advance(Search *search, int node)
{
    Visit *visit = &search->visits[node];
    if (visit->next_edge == search->edge_count || search->edges[visit->next_edge].from != node)
        return leave(search, node);
    int to = search->edges[visit->next_edge++].to;
    if (!search->visits[to].order)
        return enter(search, to, node);
    if (search->components[to] == NONE)
        visit->lowest = MIN(visit->lowest, search->visits[to].order);
    return node;
}

int *components_find(int node_count, const Edge *edges, int edge_count)
{
    g_autofree Visit *visits = g_new0(Visit, node_count);
    Search search = {edges, edge_count, visits, g_new(int, node_count), .top = NONE};
    for (int node = 0; node < node_count; node++)
        search.components[node] = NONE;
    for (int i = edge_count; i-- > 0;)
        visits[edges[i].from].next_edge = i;
    for (int root = 0; root < node_count; root++)
        for (int node = visits[root].order ? NONE : enter(&search, root, NONE); node != NONE;)
            node = advance(&search, node);
    return search.components;
}
