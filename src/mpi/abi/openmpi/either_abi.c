/* Open MPI's extensions that fail, for the archive that -lructmpi searches first; see
 * ../libructmpi.ld. This is linked into the program, so it has only the public functions, and
 * learns at run time which ABI they have. */
#include RUCT_ABI_HEADER

#include "mpi/abi/forwarding.h"
#include "mpi/abi/openmpi/extensions.h"
#include "mpi/api/unsupported.h"

#include <stdio.h>

#define OPENMPI_ERR_UNSUPPORTED_OPERATION 52

static int fail(const char *function, MPI_Comm comm, int *announced)
{
    int major, minor, rank = 0;
    PMPI_Abi_get_version(&major, &minor);
    PMPI_Comm_rank(comm, &rank);
    if (rank == 0 && !__atomic_exchange_n(announced, 1, __ATOMIC_RELAXED)) {
        fprintf(stderr, "ructmpi: the program calls %s, which ructmpi does not support\n",
                function);
    }
    int code = major > 0 ? MPI_ERR_UNSUPPORTED_OPERATION : OPENMPI_ERR_UNSUPPORTED_OPERATION;
    PMPI_Comm_call_errhandler(comm, code);
    return code;
}

/* Each takes a communicator first. */
#define FAILING(name)                         \
    RUCT_WARN_AT_LINK_TIME(name)              \
    RUCT_FORWARDER(name, (MPI_Comm comm))     \
    {                                         \
        static int announced;                 \
        return fail(#name, comm, &announced); \
    }
RUCT_OPENMPI_UNSUPPORTED_EXTENSIONS(FAILING)

#undef MPI_F_STATUS_IGNORE
#undef MPI_F_STATUSES_IGNORE
__attribute__((RUCT_FORWARDER_ATTRIBUTES)) void *MPI_F_STATUS_IGNORE, *MPI_F_STATUSES_IGNORE,
    *MPI_F08_STATUS_IGNORE, *MPI_F08_STATUSES_IGNORE;
