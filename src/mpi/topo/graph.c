/* Graph topologies, of which every rank knows the whole. */
#include "mpi/topo/topo.h"

static ruct_error check_graph(const ruct_comm *comm, ruct_graph graph)
{
    RUCT_TRY(ruct_check_array("nnodes", graph.nodes, "index", graph.index));
    if (graph.nodes > comm->team.size) {
        return ruct_fail(RUCT_ERR_ARG, "nnodes is %d, but the communicator has %d ranks",
                         graph.nodes, comm->team.size);
    }
    for (int i = 0, previous = 0; i < graph.nodes; previous = graph.index[i++]) {
        if (graph.index[i] < previous) {
            return ruct_fail(RUCT_ERR_ARG,
                             "index[%d] is %d, but it counts the edges so far, of which there "
                             "were already %d",
                             i, graph.index[i], previous);
        }
    }
    int edges = ruct_graph_edge_count(graph);
    RUCT_TRY(edges > 0 ? ruct_check_pointer("edges", graph.edges) : RUCT_OK);
    return ruct_check_ranks("edges", graph.edges, edges, graph.nodes);
}

static ruct_error map(MPI_Comm handle, ruct_graph graph, int *newrank)
{
    ruct_comm *comm;
    RUCT_TRY(ruct_check_topology_parent(handle, &comm));
    RUCT_TRY(check_graph(comm, graph));
    int rank = comm->team.rank;
    return ruct_output_int("newrank", newrank, rank < graph.nodes ? rank : MPI_UNDEFINED);
}

int PMPI_Graph_map(MPI_Comm comm, int nnodes, const int index[], const int edges[], int *newrank)
{
    return RUCT_CALL(comm, map(comm, (ruct_graph){nnodes, index, edges}, newrank));
}

static ruct_error create(MPI_Comm comm_old, ruct_graph graph, MPI_Comm *comm_graph)
{
    ruct_comm *parent, *made;
    RUCT_TRY(ruct_check_topology_parent(comm_old, &parent));
    RUCT_REQUIRE_POINTER(comm_graph);
    *comm_graph = MPI_COMM_NULL;
    RUCT_TRY(check_graph(parent, graph));
    int rank = parent->team.rank;
    RUCT_TRY(ruct_comm_split(parent, rank < graph.nodes ? 0 : RUCT_NO_COLOR, 0, &made));
    ruct_error error =
        made != NULL ? ruct_topology_of_graph(graph, rank, &made->topology) : RUCT_OK;
    return ruct_output_topology_comm(error, made, comm_graph);
}

int PMPI_Graph_create(MPI_Comm comm_old, int nnodes, const int index[], const int edges[],
                      int reorder, MPI_Comm *comm_graph)
{
    (void)reorder;
    return RUCT_CALL(comm_old, create(comm_old, (ruct_graph){nnodes, index, edges}, comm_graph));
}

static ruct_error find_graph(MPI_Comm handle, ruct_graph *graph)
{
    ruct_comm *comm;
    RUCT_TRY(ruct_check_topology(handle, RUCT_TOPOLOGY_GRAPH, &comm));
    *graph = comm->topology->graph;
    return RUCT_OK;
}

static ruct_error get_dims(MPI_Comm handle, int *nnodes, int *nedges)
{
    ruct_graph graph;
    RUCT_TRY(find_graph(handle, &graph));
    RUCT_TRY(ruct_output_int("nnodes", nnodes, graph.nodes));
    return ruct_output_int("nedges", nedges, ruct_graph_edge_count(graph));
}

int PMPI_Graphdims_get(MPI_Comm comm, int *nnodes, int *nedges)
{
    return RUCT_CALL(comm, get_dims(comm, nnodes, nedges));
}

static ruct_error get(MPI_Comm handle, int maxindex, int maxedges, int *index, int *edges)
{
    ruct_graph graph;
    RUCT_TRY(find_graph(handle, &graph));
    RUCT_TRY(ruct_output_array("maxindex", maxindex, "index", index, graph.index, graph.nodes));
    return ruct_output_array("maxedges", maxedges, "edges", edges, graph.edges,
                             ruct_graph_edge_count(graph));
}

int PMPI_Graph_get(MPI_Comm comm, int maxindex, int maxedges, int index[], int edges[])
{
    return RUCT_CALL(comm, get(comm, maxindex, maxedges, index, edges));
}

static ruct_error find_neighbors(MPI_Comm handle, int rank, ruct_neighbors *neighbors)
{
    ruct_graph graph;
    RUCT_TRY(find_graph(handle, &graph));
    if (rank < 0 || rank >= graph.nodes) {
        return ruct_fail(RUCT_ERR_RANK, "rank is %d, but the communicator's size is %d", rank,
                         graph.nodes);
    }
    *neighbors = ruct_graph_neighbors(graph, rank);
    return RUCT_OK;
}

static ruct_error count_neighbors(MPI_Comm handle, int rank, int *nneighbors)
{
    ruct_neighbors found;
    RUCT_TRY(find_neighbors(handle, rank, &found));
    return ruct_output_int("nneighbors", nneighbors, found.count);
}

int PMPI_Graph_neighbors_count(MPI_Comm comm, int rank, int *nneighbors)
{
    return RUCT_CALL(comm, count_neighbors(comm, rank, nneighbors));
}

static ruct_error get_neighbors(MPI_Comm handle, int rank, int maxneighbors, int *neighbors)
{
    ruct_neighbors found;
    RUCT_TRY(find_neighbors(handle, rank, &found));
    return ruct_output_array("maxneighbors", maxneighbors, "neighbors", neighbors, found.ranks,
                             found.count);
}

int PMPI_Graph_neighbors(MPI_Comm comm, int rank, int maxneighbors, int neighbors[])
{
    return RUCT_CALL(comm, get_neighbors(comm, rank, maxneighbors, neighbors));
}
