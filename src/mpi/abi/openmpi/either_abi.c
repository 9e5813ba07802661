/* Open MPI's extensions that the standard's functions cannot stand for, in the archive that
 * -lructmpi searches first; see ../libructmpi.ld. This is linked into the program. It passes a call
 * on to the library for Open MPI, and in a program of the standard ABI it fails. */
#include RUCT_ABI_HEADER

#include "mpi/abi/forwarding.h"
#include "mpi/abi/openmpi/extensions.h"

#include <dlfcn.h>
#include <stdio.h>

/* Before glibc 2.34 it is in libdl, which our libraries load but the program may not name. */
#pragma weak dlsym

static int fail(const char *function, MPI_Comm comm, int *announced)
{
    int rank = 0;
    PMPI_Comm_rank(comm, &rank);
    if (rank == 0 && !__atomic_exchange_n(announced, 1, __ATOMIC_RELAXED)) {
        fprintf(
            stderr,
            "ructmpi: the program calls %s, which ructmpi does not support in the standard ABI\n",
            function);
    }
    PMPI_Comm_call_errhandler(comm, MPI_ERR_UNSUPPORTED_OPERATION);
    return MPI_ERR_UNSUPPORTED_OPERATION;
}

#define PASS_ON(name, parameters, arguments)                                  \
    RUCT_FORWARDER(name, parameters)                                          \
    {                                                                         \
        static int announced;                                                 \
        __typeof__(name) *next;                                               \
        *(void **)&next = dlsym(RTLD_NEXT, "P" #name);                        \
        return next != NULL ? next arguments : fail(#name, comm, &announced); \
    }
RUCT_OPENMPI_FAILURE_FUNCTIONS(PASS_ON)

#undef MPI_F_STATUS_IGNORE
#undef MPI_F_STATUSES_IGNORE
__attribute__((RUCT_FORWARDER_ATTRIBUTES)) void *MPI_F_STATUS_IGNORE, *MPI_F_STATUSES_IGNORE,
    *MPI_F08_STATUS_IGNORE, *MPI_F08_STATUSES_IGNORE;
