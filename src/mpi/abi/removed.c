/* The functions that MPI 3 removed, and that Open MPI's and MPICH's libraries still export. */
#include RUCT_ABI_HEADER

#include "mpi/abi/forwarding.h"

RUCT_FORWARDER(MPI_Address, (const void *location, MPI_Aint *address))
{
    return PMPI_Get_address(location, address);
}

RUCT_FORWARDER(MPI_Errhandler_create,
               (MPI_Comm_errhandler_function * function, MPI_Errhandler *handler))
{
    return PMPI_Comm_create_errhandler(function, handler);
}

RUCT_FORWARDER(MPI_Errhandler_get, (MPI_Comm comm, MPI_Errhandler *handler))
{
    return PMPI_Comm_get_errhandler(comm, handler);
}

RUCT_FORWARDER(MPI_Errhandler_set, (MPI_Comm comm, MPI_Errhandler handler))
{
    return PMPI_Comm_set_errhandler(comm, handler);
}

RUCT_FORWARDER(MPI_Type_hvector,
               (int count, int length, MPI_Aint stride, MPI_Datatype old, MPI_Datatype *made))
{
    return PMPI_Type_create_hvector(count, length, stride, old, made);
}

RUCT_FORWARDER(MPI_Type_hindexed, (int count, const int lengths[], const MPI_Aint displacements[],
                                   MPI_Datatype old, MPI_Datatype *made))
{
    return PMPI_Type_create_hindexed(count, lengths, displacements, old, made);
}

RUCT_FORWARDER(MPI_Type_struct, (int count, const int lengths[], const MPI_Aint displacements[],
                                 const MPI_Datatype types[], MPI_Datatype *made))
{
    return PMPI_Type_create_struct(count, lengths, displacements, types, made);
}

RUCT_FORWARDER(MPI_Type_extent, (MPI_Datatype type, MPI_Aint *extent))
{
    MPI_Aint lb;
    return PMPI_Type_get_extent(type, &lb, extent);
}

RUCT_FORWARDER(MPI_Type_lb, (MPI_Datatype type, MPI_Aint *lb))
{
    MPI_Aint extent;
    return PMPI_Type_get_extent(type, lb, &extent);
}

RUCT_FORWARDER(MPI_Type_ub, (MPI_Datatype type, MPI_Aint *ub))
{
    MPI_Aint lb;
    int code = PMPI_Type_get_extent(type, &lb, ub);
    if (code == MPI_SUCCESS) {
        *ub += lb;
    }
    return code;
}
