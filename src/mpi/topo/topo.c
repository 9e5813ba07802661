#include "mpi/topo/topo.h"

ruct_error ruct_check_topology_parent(MPI_Comm handle, ruct_comm **parent)
{
    return ruct_check_intracomm(handle, parent);
}

ruct_error ruct_check_topology(MPI_Comm handle, ruct_topology_kind kind, ruct_comm **comm)
{
    static const char *const names[] = {[RUCT_TOPOLOGY_CART] = "Cartesian",
                                        [RUCT_TOPOLOGY_GRAPH] = "graph",
                                        [RUCT_TOPOLOGY_DIST_GRAPH] = "distributed graph"};
    RUCT_TRY(ruct_check_comm(handle, comm));
    const ruct_topology *topology = (*comm)->topology;
    return topology != NULL && topology->kind == kind
               ? RUCT_OK
               : ruct_fail(RUCT_ERR_TOPOLOGY, "comm has no %s topology", names[kind]);
}

ruct_error ruct_check_array(const char *length_name, int length, const char *name, const int *array)
{
    RUCT_TRY(ruct_check_not_negative(length_name, length));
    return length > 0 ? ruct_check_pointer(name, array) : RUCT_OK;
}

ruct_error ruct_check_ranks(const char *name, const int *ranks, int count, int size)
{
    for (int i = 0; i < count; i++) {
        if (ranks[i] < 0 || ranks[i] >= size) {
            return ruct_fail(RUCT_ERR_RANK, "%s[%d] is %d, but the graph has ranks 0 to %d", name,
                             i, ranks[i], size - 1);
        }
    }
    return RUCT_OK;
}

ruct_error ruct_output_topology_comm(ruct_error error, ruct_comm *made, MPI_Comm *result)
{
    if (error != RUCT_OK && made != NULL) {
        ruct_object_close(&made->object);
    }
    *result = error == RUCT_OK && made != NULL ? ruct_comm_handle(made) : MPI_COMM_NULL;
    return error;
}

ruct_error ruct_output_array(const char *capacity_name, int capacity, const char *name, int *array,
                             const int *values, int count)
{
    count = RUCT_MIN(count, capacity);
    RUCT_TRY(ruct_check_array(capacity_name, count, name, array));
    for (int i = 0; i < count; i++) {
        array[i] = values[i];
    }
    return RUCT_OK;
}

static ruct_error topo_test(MPI_Comm handle, int *status)
{
    static const int kinds[] = {[RUCT_TOPOLOGY_CART] = MPI_CART,
                                [RUCT_TOPOLOGY_GRAPH] = MPI_GRAPH,
                                [RUCT_TOPOLOGY_DIST_GRAPH] = MPI_DIST_GRAPH};
    ruct_comm *comm;
    RUCT_TRY(ruct_check_comm(handle, &comm));
    return ruct_output_int("status", status,
                           comm->topology != NULL ? kinds[comm->topology->kind] : MPI_UNDEFINED);
}

int PMPI_Topo_test(MPI_Comm comm, int *status)
{
    return RUCT_CALL(comm, topo_test(comm, status));
}
