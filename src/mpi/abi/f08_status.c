/* The conversions of mpi_f08's status, which Open MPI and MPICH have but the standard ABI lacks.
 * In each ABI that status is laid out as the array of integers is. */
#include RUCT_ABI_HEADER

#include "mpi/abi/forwarding.h"

RUCT_FORWARDER(MPI_Status_c2f08, (const MPI_Status *c_status, MPI_Fint *f08_status))
{
    return PMPI_Status_c2f(c_status, f08_status);
}

RUCT_FORWARDER(MPI_Status_f082c, (const MPI_Fint *f08_status, MPI_Status *c_status))
{
    return PMPI_Status_f2c(f08_status, c_status);
}

static int copy(const MPI_Fint *from, MPI_Fint *to)
{
    MPI_Status status;
    int code = PMPI_Status_f2c(from, &status);
    return code != MPI_SUCCESS ? code : PMPI_Status_c2f(&status, to);
}

RUCT_FORWARDER(MPI_Status_f082f, (const MPI_Fint *f08_status, MPI_Fint *f_status))
{
    return copy(f08_status, f_status);
}

RUCT_FORWARDER(MPI_Status_f2f08, (const MPI_Fint *f_status, MPI_Fint *f08_status))
{
    return copy(f_status, f08_status);
}
