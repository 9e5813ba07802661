/* What the stub of an unsupported function calls. These are macros so that they see its caller. */
#pragma once

#include RUCT_ABI_HEADER

/* Tells the user, once for the job, that `function`, such as "MPI_Comm_spawn", has been called.
 * MPI_COMM_SELF stands for a call that has no communicator. */
#define RUCT_ANNOUNCE_UNSUPPORTED(function, comm) \
    ruct_mpi_announce_unsupported((function), (comm), __builtin_return_address(0))

/* The same, and then raises MPI_ERR_UNSUPPORTED_OPERATION on `comm`. Gives the error code if the
 * handler returns. */
#define RUCT_RAISE_UNSUPPORTED(function, comm) \
    ruct_mpi_unsupported((function), (comm), __builtin_return_address(0))

void ruct_mpi_announce_unsupported(const char *function, MPI_Comm comm, const void *caller);
int ruct_mpi_unsupported(const char *function, MPI_Comm comm, const void *caller);
