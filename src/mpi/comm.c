/* Questions about a communicator. */
#include "mpi/arguments.h"

static ruct_status comm_rank(MPI_Comm handle, int *rank)
{
    ruct_comm *comm;
    RUCT_TRY(ruct_check_comm(handle, &comm));
    return ruct_give_int("rank", rank, comm->team.rank);
}

int PMPI_Comm_rank(MPI_Comm comm, int *rank)
{
    return RUCT_CALL(comm, comm_rank(comm, rank));
}

static ruct_status comm_size(MPI_Comm handle, int *size)
{
    ruct_comm *comm;
    RUCT_TRY(ruct_check_comm(handle, &comm));
    return ruct_give_int("size", size, comm->team.size);
}

int PMPI_Comm_size(MPI_Comm comm, int *size)
{
    return RUCT_CALL(comm, comm_size(comm, size));
}
