/* The frame of every binding: the entry and exit code around its work.
 *
 *     static ruct_error comm_rank(MPI_Comm comm, int *rank) { ...check, then work... }
 *
 *     int PMPI_Comm_rank(MPI_Comm comm, int *rank)
 *     {
 *         return RUCT_CALL(comm, comm_rank(comm, rank));
 *     }
 *
 * The frame refuses a call unless MPI_Init or a session is in force, holds the lock, and raises a
 * failure on the communicator's error handler. Bindings never call each other's PMPI_ names,
 * except those of the removed functions, which only forward.
 *
 * A binding that learns only from its work which object or code to raise, as MPI_Wait does, keeps
 * a ruct_mpi_failure on its stack and uses RUCT_CALL_DETAILED.
 */
#pragma once

#include RUCT_ABI_HEADER

#include "core/comm.h"
#include "mpi/env/forked.h"
#include "mpi/env/runtime.h"
#include "progress/lock.h"
#include "progress/stall.h"

#include <stdatomic.h>

typedef enum {
    RUCT_MPI_UNINITIALIZED,
    RUCT_MPI_INITIALIZED, /* By MPI_Init, or by a session. */
    RUCT_MPI_FINALIZED,   /* All of those have ended. */
    RUCT_MPI_FORKED,      /* In a child that a rank has forked. It never leaves this state. */
} ruct_mpi_state;

/* Atomic, since one thread may open a session while another is in a call. The frame's load is
 * relaxed, since the program must order its calls after its own MPI_Init or session itself. */
extern _Atomic ruct_mpi_state ruct_mpi_current_state;
void ruct_mpi_set_state(ruct_mpi_state state);

/* The frame makes one test on entry and one on exit. RUCT_STATS and RUCT_TRACE add none: they clear
 * this flag, which otherwise says that MPI is initialised, and count as one of ruct_stall_waiters.
 */
extern atomic_bool ruct_mpi_frame_is_plain;
RUCT_COLD bool ruct_mpi_enter_slowly(const char *function);
RUCT_COLD void ruct_mpi_end_slowly(const char *function);

/* What to raise. It is valid only if the work returns RUCT_ERR_DETAILED, so it needs no initial
 * value, and a call that succeeds never touches it. */
typedef struct {
    ruct_object *object; /* Holds a reference. NULL stands for the frame's communicator. */
    int code;            /* The binding returns this. */
    int handler_code;    /* The same, but under MPI_ERR_IN_STATUS that of the failed request. */
} ruct_mpi_failure;

/* `comm` is the call's communicator, or MPI_COMM_NULL if it has none. */
#define RUCT_CALL(comm, work)        \
    ruct_mpi_leave(__func__, (comm), \
                   ruct_mpi_enter(__func__) ? (work) : ruct_mpi_fail_wrong_state())

/* The same, for work that may fill in `failure` and return RUCT_ERR_DETAILED. */
#define RUCT_CALL_DETAILED(comm, failure, work)          \
    ruct_mpi_leave_detailed(__func__, (comm), (failure), \
                            ruct_mpi_enter(__func__) ? (work) : ruct_mpi_fail_wrong_state())

/* For the functions that the standard allows before MPI_Init and after MPI_Finalize. */
#define RUCT_CALL_ANYTIME(work) \
    ruct_runtime_unguard(       \
        ruct_mpi_leave(__func__, MPI_COMM_NULL, (ruct_runtime_guard(), ruct_lock(), (work))))

RUCT_INLINE bool ruct_mpi_enter(const char *function)
{
    ruct_lock();
    ruct_stall_enter(function);
    return RUCT_LIKELY(atomic_load_explicit(&ruct_mpi_frame_is_plain, memory_order_relaxed)) ||
           ruct_mpi_enter_slowly(function);
}

/* The first step of leaving, before any error handler runs. */
RUCT_INLINE void ruct_mpi_end(const char *function)
{
    if (RUCT_UNLIKELY(ruct_stall_waiters != 0)) {
        ruct_mpi_end_slowly(function);
    }
}

/* The error for a call that the current state does not allow. */
RUCT_COLD ruct_error ruct_mpi_fail_wrong_state(void);

/* Both call the error handler, release the lock, and return the error code. */
RUCT_COLD int ruct_mpi_raise(const char *function, MPI_Comm comm, ruct_error error);
RUCT_COLD int ruct_mpi_raise_failure(const char *function, MPI_Comm comm,
                                     const ruct_mpi_failure *failure);

RUCT_INLINE int ruct_mpi_leave(const char *function, MPI_Comm comm, ruct_error error)
{
    ruct_mpi_end(function);
    if (RUCT_UNLIKELY(error != RUCT_OK)) {
        return ruct_mpi_raise(function, comm, error);
    }
    ruct_unlock();
    return MPI_SUCCESS;
}

RUCT_INLINE int ruct_mpi_leave_detailed(const char *function, MPI_Comm comm,
                                        const ruct_mpi_failure *failure, ruct_error error)
{
    ruct_mpi_end(function);
    if (RUCT_UNLIKELY(error != RUCT_OK)) {
        return error == RUCT_ERR_DETAILED ? ruct_mpi_raise_failure(function, comm, failure)
                                          : ruct_mpi_raise(function, comm, error);
    }
    ruct_unlock();
    return MPI_SUCCESS;
}

/* The MPI error code for `error`, such as goes into an MPI_Status. */
RUCT_NOINLINE int ruct_mpi_code(ruct_error error);

/* Fills in `failure`, so that the frame raises `error` on `object`, such as the communicator of a
 * request. Returns RUCT_ERR_DETAILED. */
RUCT_MUST_USE static inline ruct_error ruct_mpi_fail_on(ruct_object *object, ruct_error error,
                                                        ruct_mpi_failure *failure)
{
    int code = ruct_mpi_code(error);
    ruct_object_retain(object);
    *failure = (ruct_mpi_failure){object, code, code};
    return RUCT_ERR_DETAILED;
}

/* Checks the `code` that the program's `callback` returned. The frame will raise it as it is, or as
 * MPI_ERR_OTHER if it is no known error code. Returns RUCT_ERR_DETAILED, or RUCT_OK for
 * MPI_SUCCESS. */
RUCT_MUST_USE ruct_error ruct_mpi_check_callback(int code, const char *callback,
                                                 ruct_mpi_failure *failure);

/* Calls the object's error handler, or ends the job with `detail` if that is a fatal one. The
 * caller holds the lock, which a program's handler runs without. Gives `code`, unless a
 * file's handler has changed it: as in ROMIO, that decides what the call returns. */
int ruct_mpi_call_errhandler(ruct_object *object, int code, const char *detail);
