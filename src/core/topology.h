/* A communicator's virtual topology: a Cartesian grid, a graph or a distributed graph.
 *
 * Whatever its kind, it lists this rank's neighbours in the order of a neighbourhood collective's
 * blocks. It never changes once it is made, so a communicator's duplicates share it.
 */
#pragma once

#include "coll/neighbor/neighbors.h"
#include "core/cart.h"

struct ruct_team;

typedef enum {
    RUCT_TOPOLOGY_CART,
    RUCT_TOPOLOGY_GRAPH,
    RUCT_TOPOLOGY_DIST_GRAPH,
} ruct_topology_kind;

/* A whole graph, as MPI_Graph_create takes it. */
typedef struct {
    int nodes;
    const int *index; /* For each node, where its neighbours end in `edges`. */
    const int *edges;
} ruct_graph;

typedef struct {
    int references;
    ruct_topology_kind kind;
    ruct_neighborhood neighbors;
    ruct_cart *cart;  /* Of a grid. */
    ruct_graph graph; /* Of a graph. */
    bool weighted;    /* Of a distributed graph. Then all neighbours have weights. */
    int storage[];
} ruct_topology;

/* These make the topology that `rank` sees, with one reference. The first takes over `cart`, even
 * if it fails. The others copy their arrays, and give a weight of 1 where there are no weights. */
RUCT_MUST_USE ruct_error ruct_topology_of_cart(ruct_cart *cart, int rank, ruct_topology **made);
RUCT_MUST_USE ruct_error ruct_topology_of_graph(ruct_graph graph, int rank, ruct_topology **made);
RUCT_MUST_USE ruct_error ruct_topology_of_neighbors(ruct_neighbors sources,
                                                    ruct_neighbors destinations, bool weighted,
                                                    ruct_topology **made);

/* Edges of a distributed graph, as MPI_Dist_graph_create takes them from any rank. */
typedef struct {
    int count;
    const int *sources;
    const int *degrees;
    const int *destinations;
    const int *weights; /* NULL if there are none. */
    bool weighted;
} ruct_edge_lists;

/* Collective over the team: tells the two ends of every edge of it. A rank's neighbours come in the
 * order of the ranks that named them, and then in the order in which each did. */
RUCT_MUST_USE ruct_error ruct_topology_of_edges(struct ruct_team *team, ruct_edge_lists edges,
                                                ruct_topology **made);

/* Both take NULL too. */
static inline ruct_topology *ruct_topology_retain(ruct_topology *topology)
{
    if (topology != NULL) {
        topology->references++;
    }
    return topology;
}

void ruct_topology_release(ruct_topology *topology);

static inline int ruct_graph_edge_count(ruct_graph graph)
{
    return graph.nodes > 0 ? graph.index[graph.nodes - 1] : 0;
}

ruct_neighbors ruct_graph_neighbors(ruct_graph graph, int node);
