/* Completes the library that only the linker reads; see ../libructmpi.ld. */
#include "mpi/abi/forwarding.h"
#include "mpi/abi/openmpi/extensions.h"
#include "mpi/api/unsupported.h"

int ruct_mpi_unsupported(const char *function, MPI_Comm comm, const void *caller)
{
    (void)function, (void)comm, (void)caller;
    __builtin_trap();
}

#pragma GCC diagnostic ignored "-Wunused-parameter"
#define STUB(name, parameters, arguments) \
    RUCT_FORWARDER(name, parameters)      \
    {                                     \
        __builtin_trap();                 \
    }
RUCT_OPENMPI_FAILURE_FUNCTIONS(STUB)
