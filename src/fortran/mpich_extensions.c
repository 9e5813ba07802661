/* What MPICH's Fortran library has beyond the table of functions. */
#include "fortran/entry.h"
#include "mpi/abi/mpich/extensions.h"

/* The answer goes where other procedures have ierror. */
#define QUERY(name)                         \
    RUCT_F_ENTRY(name, (MPI_Fint * answer)) \
    {                                       \
        ruct_f_return(answer, name());      \
    }

QUERY(MPIX_Query_cuda_support)
QUERY(MPIX_Query_hip_support)
QUERY(MPIX_Query_ze_support)

RUCT_F_ENTRY(MPIX_GPU_query_support,
             (const MPI_Fint *gpu_type, MPI_Fint *is_supported, MPI_Fint *ierror))
{
    ruct_f_return(ierror, MPIX_GPU_query_support(*gpu_type, is_supported));
}

/* These stubs let a binary that imports one load. They do not know where ierror is, so they end the
 * job even if the error handler returns. */
#define UNSUPPORTED(name)                                                            \
    RUCT_F_ENTRY(name, (void))                                                       \
    {                                                                                \
        ruct_fortran_unsupported(#name, MPI_COMM_SELF, __builtin_return_address(0)); \
        ruct_fortran_abort(#name ": ructmpi does not support this function");        \
    }

RUCT_MPICH_EXTENSIONS(UNSUPPORTED)
