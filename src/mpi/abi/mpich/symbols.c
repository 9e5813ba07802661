/* What a binary for MPICH, Intel MPI or MVAPICH imports, beyond MPI's functions. */
#include "mpi/abi/mpich/extensions.h"
#include "mpi/api/unsupported.h"

static int unweighted, weights_empty, all_handles;
int *const MPI_UNWEIGHTED = &unweighted;
int *const MPI_WEIGHTS_EMPTY = &weights_empty;
RUCT_ABI_EXPORT void *const MPI_T_PVAR_ALL_HANDLES = &all_handles;
RUCT_ABI_EXPORT MPI_Fint *MPI_F_STATUS_IGNORE, *MPI_F_STATUSES_IGNORE;
RUCT_ABI_EXPORT void *MPI_F08_STATUS_IGNORE, *MPI_F08_STATUSES_IGNORE;

int MPIR_Dup_fn(MPI_Comm comm, int key, void *state, void *value, void *copy, int *keep)
{
    *(void **)copy = value;
    *keep = 1;
    return MPI_SUCCESS;
}

RUCT_MPICH_EXTENSIONS(RUCT_ABI_UNSUPPORTED)
