/* Distributed graph topologies, of which each rank knows only its own edges. */
#include "mpi/info/info.h"
#include "mpi/topo/topo.h"

#include <limits.h>
#include <stdlib.h>

/* Replaces each of the standard's two stand-ins for an array with NULL. */
static ruct_error check_weights(const char *name, int count, const int **weights)
{
    if (count == 0 || *weights == MPI_UNWEIGHTED) {
        *weights = NULL;
        return RUCT_OK;
    }
    if (*weights == MPI_WEIGHTS_EMPTY) {
        return ruct_fail(RUCT_ERR_ARG, "%s is MPI_WEIGHTS_EMPTY, but there are %d edges", name,
                         count);
    }
    RUCT_TRY(ruct_check_pointer(name, *weights));
    for (int i = 0; i < count; i++) {
        if ((*weights)[i] < 0) {
            return ruct_fail(RUCT_ERR_ARG, "%s[%d] is %d, which is negative", name, i,
                             (*weights)[i]);
        }
    }
    return RUCT_OK;
}

static ruct_error check_call(MPI_Comm comm_old, MPI_Info info, MPI_Comm *comm_dist_graph,
                             ruct_comm **parent)
{
    const ruct_info *hints;
    RUCT_TRY(ruct_check_topology_parent(comm_old, parent));
    RUCT_REQUIRE_POINTER(comm_dist_graph);
    *comm_dist_graph = MPI_COMM_NULL;
    return ruct_check_hints(info, &hints);
}

static ruct_error check_edges(int size, ruct_edge_lists *edges)
{
    RUCT_TRY(ruct_check_array("n", edges->count, "sources", edges->sources));
    RUCT_TRY(ruct_check_array("n", edges->count, "degrees", edges->degrees));
    RUCT_TRY(ruct_check_ranks("sources", edges->sources, edges->count, size));
    int total = 0;
    for (int i = 0; i < edges->count; i++) {
        int degree = edges->degrees[i];
        if (degree < 0 || degree > INT_MAX - total) {
            return ruct_fail(RUCT_ERR_ARG, "degrees[%d] is %d, which %s", i, degree,
                             degree < 0 ? "is negative" : "makes more edges than an int holds");
        }
        total += degree;
    }
    RUCT_TRY(total > 0 ? ruct_check_pointer("destinations", edges->destinations) : RUCT_OK);
    RUCT_TRY(ruct_check_ranks("destinations", edges->destinations, total, size));
    return check_weights("weights", total, &edges->weights);
}

static ruct_error create(MPI_Comm comm_old, ruct_edge_lists edges, MPI_Info info, MPI_Comm *result)
{
    ruct_comm *parent, *made;
    RUCT_TRY(check_call(comm_old, info, result, &parent));
    RUCT_TRY(check_edges(parent->team.size, &edges));
    RUCT_TRY(ruct_comm_split(parent, 0, 0, &made));
    return ruct_output_topology_comm(ruct_topology_of_edges(&made->team, edges, &made->topology),
                                     made, result);
}

int PMPI_Dist_graph_create(MPI_Comm comm_old, int n, const int sources[], const int degrees[],
                           const int destinations[], const int weights[], MPI_Info info,
                           int reorder, MPI_Comm *comm_dist_graph)
{
    (void)reorder;
    ruct_edge_lists edges = {n, sources, degrees, destinations, weights, weights != MPI_UNWEIGHTED};
    return RUCT_CALL(comm_old, create(comm_old, edges, info, comm_dist_graph));
}

/* The names of the arguments for a rank's sources, or for its destinations. */
typedef struct {
    const char *degree;
    const char *capacity;
    const char *ranks;
    const char *weights;
} side_names;

static const side_names incoming = {"indegree", "maxindegree", "sources", "sourceweights"};
static const side_names outgoing = {"outdegree", "maxoutdegree", "destinations", "destweights"};

/* Puts the ranks in `room`, as the core spells them. The standard does not say whether a neighbour
 * may be MPI_PROC_NULL, but other MPIs take it, and programs pass what MPI_Cart_shift gave. */
static ruct_error check_neighbors(const side_names *names, int size, int *room,
                                  ruct_neighbors *list)
{
    for (int i = 0; i < list->count; i++) {
        room[i] = list->ranks[i] != MPI_PROC_NULL ? list->ranks[i] : 0;
    }
    RUCT_TRY(ruct_check_ranks(names->ranks, room, list->count, size));
    for (int i = 0; i < list->count; i++) {
        room[i] = list->ranks[i] != MPI_PROC_NULL ? room[i] : RUCT_NO_NEIGHBOR;
    }
    list->ranks = room;
    return check_weights(names->weights, list->count, &list->weights);
}

static ruct_error make_topology(int size, ruct_neighbors in, ruct_neighbors out,
                                ruct_topology **topology)
{
    RUCT_TRY(ruct_check_array(incoming.degree, in.count, incoming.ranks, in.ranks));
    RUCT_TRY(ruct_check_array(outgoing.degree, out.count, outgoing.ranks, out.ranks));
    bool weighted = in.weights != MPI_UNWEIGHTED || out.weights != MPI_UNWEIGHTED;
    int *room = malloc(((size_t)in.count + (size_t)out.count + 1) * sizeof *room);
    if (room == NULL) {
        return ruct_fail_no_memory("a topology");
    }
    ruct_error error = check_neighbors(&incoming, size, room, &in);
    error = error == RUCT_OK ? check_neighbors(&outgoing, size, room + in.count, &out) : error;
    error = error == RUCT_OK ? ruct_topology_of_neighbors(in, out, weighted, topology) : error;
    free(room);
    return error;
}

static ruct_error create_adjacent(MPI_Comm comm_old, ruct_neighbors in, ruct_neighbors out,
                                  MPI_Info info, MPI_Comm *result)
{
    ruct_comm *parent, *made;
    ruct_topology *topology;
    RUCT_TRY(check_call(comm_old, info, result, &parent));
    RUCT_TRY(make_topology(parent->team.size, in, out, &topology));
    ruct_error error = ruct_comm_split(parent, 0, 0, &made);
    if (error == RUCT_OK) {
        made->topology = ruct_topology_retain(topology);
        *result = ruct_comm_handle(made);
    }
    ruct_topology_release(topology);
    return error;
}

int PMPI_Dist_graph_create_adjacent(MPI_Comm comm_old, int indegree, const int sources[],
                                    const int sourceweights[], int outdegree,
                                    const int destinations[], const int destweights[],
                                    MPI_Info info, int reorder, MPI_Comm *comm_dist_graph)
{
    (void)reorder;
    ruct_neighbors in = {indegree, sources, sourceweights};
    ruct_neighbors out = {outdegree, destinations, destweights};
    return RUCT_CALL(comm_old, create_adjacent(comm_old, in, out, info, comm_dist_graph));
}

static ruct_error count_neighbors(MPI_Comm handle, int *indegree, int *outdegree, int *weighted)
{
    ruct_comm *comm;
    RUCT_TRY(ruct_check_topology(handle, RUCT_TOPOLOGY_DIST_GRAPH, &comm));
    const ruct_neighborhood *neighbors = &comm->topology->neighbors;
    RUCT_TRY(ruct_output_int("indegree", indegree, neighbors->sources.count));
    RUCT_TRY(ruct_output_int("outdegree", outdegree, neighbors->destinations.count));
    return ruct_output_int("weighted", weighted, comm->topology->weighted);
}

int PMPI_Dist_graph_neighbors_count(MPI_Comm comm, int *indegree, int *outdegree, int *weighted)
{
    return RUCT_CALL(comm, count_neighbors(comm, indegree, outdegree, weighted));
}

static ruct_error output_neighbors(const side_names *names, ruct_neighbors list, int capacity,
                                   int *ranks, int *weights)
{
    RUCT_TRY(
        ruct_output_array(names->capacity, capacity, names->ranks, ranks, list.ranks, list.count));
    for (int i = 0; i < RUCT_MIN(capacity, list.count); i++) {
        ranks[i] = ranks[i] != RUCT_NO_NEIGHBOR ? ranks[i] : MPI_PROC_NULL;
    }
    if (list.weights == NULL || weights == MPI_UNWEIGHTED || weights == MPI_WEIGHTS_EMPTY) {
        return RUCT_OK;
    }
    return ruct_output_array(names->capacity, capacity, names->weights, weights, list.weights,
                             list.count);
}

static ruct_error get_neighbors(MPI_Comm handle, int maxindegree, int *sources, int *sourceweights,
                                int maxoutdegree, int *destinations, int *destweights)
{
    ruct_comm *comm;
    RUCT_TRY(ruct_check_topology(handle, RUCT_TOPOLOGY_DIST_GRAPH, &comm));
    const ruct_neighborhood *neighbors = &comm->topology->neighbors;
    RUCT_TRY(output_neighbors(&incoming, neighbors->sources, maxindegree, sources, sourceweights));
    return output_neighbors(&outgoing, neighbors->destinations, maxoutdegree, destinations,
                            destweights);
}

int PMPI_Dist_graph_neighbors(MPI_Comm comm, int maxindegree, int sources[], int sourceweights[],
                              int maxoutdegree, int destinations[], int destweights[])
{
    return RUCT_CALL(comm, get_neighbors(comm, maxindegree, sources, sourceweights, maxoutdegree,
                                         destinations, destweights));
}
