/* The strongly connected components of a directed graph, in linear time and without recursion. Private to this folder.
 */
#pragma once

typedef struct {
    int from, to;
} Edge;

/* For each node, one that stands for its component. The edges are in the order of their sources. The caller frees it.
 */
int *components_find(int node_count, const Edge *edges, int edge_count);
