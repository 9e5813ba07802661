/* Completes the library that only the linker reads; see ../libructmpi.ld. */
#include "mpi/api/unsupported.h"

int ruct_mpi_unsupported(const char *function, MPI_Comm comm, const void *caller)
{
    (void)function, (void)comm, (void)caller;
    __builtin_trap();
}
