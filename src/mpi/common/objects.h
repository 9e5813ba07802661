/* Windows, files and sessions as the bindings see them all alike: the frames that raise errors on
 * them, and the checks of their handles and error handlers.
 *
 * Each has its ruct_object as its first member, so a binding casts what a check gives. Its handle
 * is RUCT_ABI_WRAP of that in the header.
 */
#pragma once

#include "mpi/common/arguments.h"

/* What MPI_FILE_NULL stands for: it has the error handler that a new file starts with, and takes
 * the errors that have no valid file. */
extern ruct_object ruct_file_null;

/* RUCT_CALL for such an object. If the handle is not valid when the work ends, the error goes to
 * MPI_FILE_NULL for a file, and otherwise where those of no communicator go. */
#define RUCT_WIN_CALL(win, work) RUCT_CALL_ON(RUCT_KIND_WIN, win, NULL, work)
#define RUCT_FILE_CALL(file, work) RUCT_CALL_ON(RUCT_KIND_FILE, file, NULL, work)
#define RUCT_SESSION_CALL(session, work) RUCT_CALL_ON(RUCT_KIND_SESSION, session, NULL, work)

/* The same, for work that may fill in `failure` and return RUCT_ERR_DETAILED. */
#define RUCT_CALL_ON(kind, handle, failure, work)                       \
    ruct_mpi_leave_on(__func__, (kind), (uintptr_t)(handle), (failure), \
                      ruct_mpi_enter(__func__) ? (work) : ruct_mpi_fail_wrong_state())

RUCT_COLD int ruct_mpi_raise_on(const char *function, ruct_kind kind, uintptr_t handle,
                                const ruct_mpi_failure *detailed, ruct_error error);

RUCT_INLINE int ruct_mpi_leave_on(const char *function, ruct_kind kind, uintptr_t handle,
                                  const ruct_mpi_failure *failure, ruct_error error)
{
    ruct_mpi_end(function);
    if (RUCT_UNLIKELY(error != RUCT_OK)) {
        return ruct_mpi_raise_on(function, kind, handle, failure, error);
    }
    ruct_unlock();
    return MPI_SUCCESS;
}

/* For a call that makes an object of `kind` from nothing, and raises its errors on the handler
 * that it is given for it. */
#define RUCT_CALL_WITH_HANDLER(kind, errhandler, work)          \
    ruct_mpi_leave_with_handler(__func__, (kind), (errhandler), \
                                ruct_mpi_enter(__func__) ? (work) : ruct_mpi_fail_wrong_state())

int ruct_mpi_leave_with_handler(const char *function, ruct_kind kind, MPI_Errhandler errhandler,
                                ruct_error error);

RUCT_MUST_USE static inline ruct_error ruct_check_win_object(MPI_Win handle, ruct_object **object)
{
    *object = ruct_handle_find(RUCT_KIND_WIN, RUCT_ABI_UNWRAP(handle));
    return RUCT_CHECK_FOUND(*object, RUCT_ERR_WIN, "win", "window", handle, MPI_WIN_NULL);
}

RUCT_MUST_USE static inline ruct_error ruct_check_file_object(MPI_File handle, ruct_object **object)
{
    *object = ruct_handle_find(RUCT_KIND_FILE, RUCT_ABI_UNWRAP(handle));
    return RUCT_CHECK_FOUND(*object, RUCT_ERR_FILE, "fh", "file", handle, MPI_FILE_NULL);
}

RUCT_MUST_USE static inline ruct_error ruct_check_session_object(MPI_Session handle,
                                                                 ruct_object **object)
{
    *object = ruct_handle_find(RUCT_KIND_SESSION, RUCT_ABI_UNWRAP(handle));
    return RUCT_CHECK_FOUND(*object, RUCT_ERR_SESSION, "session", "session", handle,
                            MPI_SESSION_NULL);
}

/* NULL if the handle is not valid. */
ruct_errhandler *ruct_find_errhandler(MPI_Errhandler handle);

RUCT_MUST_USE ruct_error ruct_check_errhandler(MPI_Errhandler handle, ruct_errhandler **handler);

/* The same, but refuses a handler that was made for another kind of object. */
RUCT_MUST_USE ruct_error ruct_check_errhandler_for(ruct_kind kind, MPI_Errhandler handle,
                                                   ruct_errhandler **handler);

/* Such as "windows", for a kind that has error handlers or attributes. */
const char *ruct_kind_plural(ruct_kind kind);

/* MPI_Comm_set_name and its kin. */
RUCT_MUST_USE ruct_error ruct_name_object(ruct_object *object, const char *name);
