/* Generalized requests: the program does the work, and says when it has ended.
 *
 * Each function below calls the program back without the lock, and gives RUCT_OK or, if a callback
 * fails, RUCT_ERR_DETAILED.
 */
#pragma once

#include "mpi/p2p/requests.h"

/* For one that has ended. The second also frees it, and whatever the result. */
RUCT_MUST_USE RUCT_NOINLINE ruct_error ruct_generalized_query(const ruct_request *request,
                                                              MPI_Status *status,
                                                              ruct_mpi_failure *failure);
RUCT_MUST_USE RUCT_NOINLINE ruct_error ruct_generalized_retire(ruct_request *request,
                                                               MPI_Status *status,
                                                               ruct_mpi_failure *failure);

RUCT_MUST_USE ruct_error ruct_generalized_cancel(const ruct_request *request,
                                                 ruct_mpi_failure *failure);

/* MPI_Request_free. An active one keeps its handle, which MPI_Grequest_complete still needs. */
RUCT_MUST_USE ruct_error ruct_generalized_free(ruct_request *request, ruct_mpi_failure *failure);
