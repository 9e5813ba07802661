/* What the stub of an unsupported function calls. */
#pragma once

#include RUCT_ABI_HEADER

/* Raises MPI_ERR_UNSUPPORTED_OPERATION on `comm`, naming `function`, such as "MPI_Put".
 * MPI_COMM_SELF stands for a call that has no communicator. Gives the error code if the handler
 * returns. */
int ruct_mpi_unsupported(const char *function, MPI_Comm comm);
