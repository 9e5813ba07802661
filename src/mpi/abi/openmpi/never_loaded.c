/* Completes symbols.c for the library that only the linker reads; see ../libructmpi.ld. */
#include "mpi/api/unsupported.h"

int ruct_mpi_unsupported(const char *function, MPI_Comm comm)
{
    (void)function, (void)comm;
    __builtin_trap();
}
