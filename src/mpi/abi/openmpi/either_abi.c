/* The archive that -lructmpi searches first, so that a name which every ABI has does not mark a
 * program as Open MPI's; see ../libructmpi.ld. This is linked into the program, and passes a call
 * on to whichever of our libraries comes first. */
#include RUCT_ABI_HEADER

#include "mpi/abi/forwarding.h"
#include "mpi/abi/openmpi/extensions.h"

#include <dlfcn.h>

/* Before glibc 2.34 this is in libdl, which our libraries load but the program may not name. */
#pragma weak dlsym

/* Naming a function of the library also keeps --as-needed from leaving it out. */
static int fail(MPI_Comm comm)
{
    PMPI_Comm_call_errhandler(comm, MPI_ERR_UNSUPPORTED_OPERATION);
    return MPI_ERR_UNSUPPORTED_OPERATION;
}

#define PASS_ON(name, parameters, arguments)               \
    RUCT_FORWARDER(name, parameters)                       \
    {                                                      \
        __typeof__(name) *next;                            \
        *(void **)&next = dlsym(RTLD_NEXT, "P" #name);     \
        return next != NULL ? next arguments : fail(comm); \
    }
RUCT_OPENMPI_FAILURE_FUNCTIONS(PASS_ON)

#undef MPI_F_STATUS_IGNORE
#undef MPI_F_STATUSES_IGNORE
__attribute__((RUCT_FORWARDER_ATTRIBUTES)) void *MPI_F_STATUS_IGNORE, *MPI_F_STATUSES_IGNORE,
    *MPI_F08_STATUS_IGNORE, *MPI_F08_STATUSES_IGNORE;
