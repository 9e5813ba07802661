/* Open MPI's extensions that the standard's functions cannot stand for, in the archive that
 * -lructmpi searches first; see ../libructmpi.ld. This is linked into the program. It passes a call
 * on to the library for Open MPI, and in a program of the standard ABI it fails. */
#include RUCT_ABI_HEADER

#include "mpi/abi/forwarding.h"
#include "mpi/abi/openmpi/extensions.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

/* Before glibc 2.34 these are in libdl, which our libraries load but the program may not name. */
#pragma weak dlsym
#pragma weak dladdr

/* The launcher is out of this file's reach, and cannot drop the repeats. So rank 0 speaks for a
 * collective; any other call may be one rank's alone. */
static bool speaks(const char *function, MPI_Comm comm)
{
    int rank = 0;
    if (strstr(function, "agree") != NULL || strstr(function, "shrink") != NULL) {
        PMPI_Comm_rank(comm, &rank);
    }
    return rank == 0;
}

static int fail(const char *function, MPI_Comm comm, int *announced, const void *caller)
{
    if (speaks(function, comm) && !__atomic_exchange_n(announced, 1, __ATOMIC_RELAXED)) {
        Dl_info found;
        bool named =
            dladdr(caller, &found) != 0 && found.dli_fname != NULL && found.dli_fname[0] != '\0';
        fprintf(stderr,
                "ructmpi: %s calls %s, which ructmpi does not support in the standard ABI\n",
                named ? basename(found.dli_fname) : "the program", function);
    }
    PMPI_Comm_call_errhandler(comm, MPI_ERR_UNSUPPORTED_OPERATION);
    return MPI_ERR_UNSUPPORTED_OPERATION;
}

#define PASS_ON(name, parameters, arguments)                                              \
    RUCT_FORWARDER(name, parameters)                                                      \
    {                                                                                     \
        static int announced;                                                             \
        __typeof__(name) *next;                                                           \
        *(void **)&next = dlsym(RTLD_NEXT, "P" #name);                                    \
        return next != NULL ? next arguments                                              \
                            : fail(#name, comm, &announced, __builtin_return_address(0)); \
    }
RUCT_OPENMPI_FAILURE_FUNCTIONS(PASS_ON)

#undef MPI_F_STATUS_IGNORE
#undef MPI_F_STATUSES_IGNORE
__attribute__((RUCT_FORWARDER_ATTRIBUTES)) void *MPI_F_STATUS_IGNORE, *MPI_F_STATUSES_IGNORE,
    *MPI_F08_STATUS_IGNORE, *MPI_F08_STATUSES_IGNORE;
