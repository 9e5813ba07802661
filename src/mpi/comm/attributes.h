/* The attribute callbacks that run when a communicator is duplicated or freed.
 *
 * They run without the lock, so the caller holds a reference to each communicator. If one fails,
 * the result is RUCT_ERR_DETAILED, and `failure` has the callback's own code.
 */
#pragma once

#include "mpi/common/binding.h"

/* If it fails, it has deleted the copies that it made. */
RUCT_MUST_USE ruct_error ruct_copy_attributes(ruct_comm *from, ruct_comm *to,
                                              ruct_mpi_failure *failure);

/* The newest first. It stops at one whose callback fails, which stays. */
RUCT_MUST_USE ruct_error ruct_delete_attributes(ruct_comm *comm, ruct_mpi_failure *failure);

/* For MPI_Finalize: all those of MPI_COMM_SELF, then of MPI_COMM_WORLD, and then of the predefined
 * datatypes, even if some fail. */
RUCT_MUST_USE ruct_error ruct_delete_last_attributes(ruct_mpi_failure *failure);
