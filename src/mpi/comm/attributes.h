/* What the life of a communicator does to its attributes.
 *
 * These run the program's callbacks, without the lock, so the caller holds a reference to each
 * communicator. A callback's failure has been passed on when they return.
 */
#pragma once

#include "mpi/binding.h"

/* If it fails, it has deleted the copies that it made. */
RUCT_MUST_USE ruct_error ruct_copy_attributes(ruct_comm *from, ruct_comm *to);

/* The latest first. It stops at one whose callback fails, which stays. */
RUCT_MUST_USE ruct_error ruct_delete_attributes(ruct_comm *comm);

/* For MPI_Finalize: all those of MPI_COMM_SELF and then of MPI_COMM_WORLD, even if some fail. */
RUCT_MUST_USE ruct_error ruct_delete_last_attributes(void);
