#include "core/topology.h"

#include <stdlib.h>

static ruct_error allocate(ruct_topology_kind kind, size_t entries, ruct_topology **made)
{
    *made = calloc(1, sizeof **made + entries * sizeof(int));
    if (*made == NULL) {
        return ruct_fail_no_memory("a topology");
    }
    (*made)->references = 1;
    (*made)->kind = kind;
    return RUCT_OK;
}

/* Copies an array to `*end`, or ones if it is NULL, and moves `*end` past the copy. */
static const int *append(int **end, const int *array, int count)
{
    int *copy = *end;
    for (int i = 0; i < count; i++) {
        copy[i] = array != NULL ? array[i] : 1;
    }
    *end += count;
    return copy;
}

ruct_error ruct_topology_of_cart(ruct_cart *cart, int rank, ruct_topology **made)
{
    int count = 2 * cart->ndims;
    ruct_error error = allocate(RUCT_TOPOLOGY_CART, (size_t)count, made);
    if (error != RUCT_OK) {
        free(cart);
        return error;
    }
    int *ranks = (*made)->storage;
    for (int i = 0; i < count; i++) {
        int neighbor = ruct_cart_shift(cart, rank, i / 2, i % 2 == 0 ? -1 : 1);
        ranks[i] = neighbor != RUCT_CART_OUTSIDE ? neighbor : RUCT_NO_NEIGHBOR;
    }
    ruct_neighbors both = {.count = count, .ranks = ranks};
    (*made)->neighbors = (ruct_neighborhood){both, both, .paired = true};
    (*made)->cart = cart;
    return RUCT_OK;
}

ruct_neighbors ruct_graph_neighbors(ruct_graph graph, int node)
{
    int first = node > 0 ? graph.index[node - 1] : 0;
    return (ruct_neighbors){.count = graph.index[node] - first, .ranks = graph.edges + first};
}

ruct_error ruct_topology_of_graph(ruct_graph graph, int rank, ruct_topology **made)
{
    int edges = ruct_graph_edge_count(graph);
    RUCT_TRY(allocate(RUCT_TOPOLOGY_GRAPH, (size_t)graph.nodes + (size_t)edges, made));
    int *end = (*made)->storage;
    graph.index = append(&end, graph.index, graph.nodes);
    graph.edges = append(&end, graph.edges, edges);
    ruct_neighbors both = ruct_graph_neighbors(graph, rank);
    (*made)->neighbors = (ruct_neighborhood){.sources = both, .destinations = both};
    (*made)->graph = graph;
    return RUCT_OK;
}

static ruct_neighbors append_neighbors(int **end, ruct_neighbors list, bool weighted)
{
    list.ranks = append(end, list.ranks, list.count);
    list.weights = weighted ? append(end, list.weights, list.count) : NULL;
    return list;
}

ruct_error ruct_topology_of_neighbors(ruct_neighbors sources, ruct_neighbors destinations,
                                      bool weighted, ruct_topology **made)
{
    size_t count = (size_t)sources.count + (size_t)destinations.count;
    RUCT_TRY(allocate(RUCT_TOPOLOGY_DIST_GRAPH, weighted ? 2 * count : count, made));
    int *end = (*made)->storage;
    (*made)->neighbors.sources = append_neighbors(&end, sources, weighted);
    (*made)->neighbors.destinations = append_neighbors(&end, destinations, weighted);
    (*made)->weighted = weighted;
    return RUCT_OK;
}

void ruct_topology_release(ruct_topology *topology)
{
    if (topology != NULL && --topology->references == 0) {
        free(topology->cart);
        free(topology);
    }
}
