/* The frame of every binding.
 *
 *     static ruct_error comm_rank(MPI_Comm comm, int *rank) { ...check, then work... }
 *
 *     int PMPI_Comm_rank(MPI_Comm comm, int *rank)
 *     {
 *         return RUCT_CALL(comm, comm_rank(comm, rank));
 *     }
 *
 * The frame refuses a call before MPI_Init or after MPI_Finalize, holds the lock, and raises a
 * failure on the communicator's error handler. Bindings never call each other's PMPI_ names.
 */
#pragma once

#include RUCT_ABI_HEADER

#include "core/comm.h"
#include "mpi/env/forked.h"
#include "progress/lock.h"
#include "progress/stall.h"

#include <stdatomic.h>

typedef enum {
    RUCT_MPI_NOT_STARTED,
    RUCT_MPI_RUNNING,
    RUCT_MPI_FINISHED,
    RUCT_MPI_FORKED, /* In a rank's child, for good. */
} ruct_mpi_phase;

/* Atomic for MPI_Initialized and MPI_Finalized, which any thread may call at any time. */
extern _Atomic ruct_mpi_phase ruct_mpi_now;

/* `comm` is the call's communicator, or MPI_COMM_NULL if it has none. */
#define RUCT_CALL(comm, work) \
    ruct_mpi_leave(__func__, (comm), ruct_mpi_enter(__func__) ? (work) : ruct_mpi_refuse())

/* For the functions that the standard allows before MPI_Init and after MPI_Finalize. */
#define RUCT_CALL_ANYTIME(work) ruct_mpi_leave(__func__, MPI_COMM_NULL, (ruct_lock(), (work)))

RUCT_INLINE bool ruct_mpi_enter(const char *function)
{
    ruct_lock();
    ruct_stall_enter(function);
    return RUCT_LIKELY(atomic_load_explicit(&ruct_mpi_now, memory_order_relaxed) ==
                       RUCT_MPI_RUNNING) ||
           ruct_forked_may_call(function);
}

RUCT_COLD ruct_error ruct_mpi_refuse(void);

/* Calls the handler, releases the lock, and gives the error code. */
RUCT_COLD int ruct_mpi_raise(const char *function, MPI_Comm comm, ruct_error error);

RUCT_INLINE int ruct_mpi_leave(const char *function, MPI_Comm comm, ruct_error error)
{
    ruct_stall_leave();
    if (RUCT_UNLIKELY(error != RUCT_OK)) {
        return ruct_mpi_raise(function, comm, error);
    }
    ruct_unlock();
    return MPI_SUCCESS;
}

/* For a failure that the binding is about to return: raise it on this communicator, not on the
 * frame's. A call that completes a request blames the request's. */
RUCT_COLD void ruct_mpi_blame(ruct_comm *comm);

/* For a failure that a program's callback reported: raise the callback's own code. */
RUCT_COLD ruct_error ruct_mpi_pass_on(int code, const char *callback);

/* For a call that completes many requests: gives RUCT_ERR_IN_STATUS, and has the handler called
 * with the code of the request that failed. */
RUCT_COLD ruct_error ruct_mpi_fail_in_status(ruct_error of_request);

/* The error code for a status, such as goes into MPI_Status. */
int ruct_mpi_code(ruct_error error);
