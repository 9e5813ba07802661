/* Raising errors: the slow half of the frame in binding.h. */
#include "base/log.h"
#include "bootstrap/bootstrap.h"
#include "mpi/common/arguments.h"
#include "mpi/common/objects.h"
#include "mpi/env/error_codes.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

ruct_error ruct_mpi_check_callback(int code, const char *callback, ruct_mpi_failure *failure)
{
    if (code == MPI_SUCCESS) {
        return RUCT_OK;
    }
    int raised = ruct_mpi_error_text(code) != NULL ? code : MPI_ERR_OTHER;
    *failure = (ruct_mpi_failure){NULL, raised, raised};
    return ruct_fail(RUCT_ERR_DETAILED, "the program's %s returned %d", callback, code);
}

/* An error that has no communicator goes to MPI_COMM_SELF since MPI 4, and went to MPI_COMM_WORLD
 * before. A program shows which it expects by setting that one's handler. */
static ruct_object *object_to_raise_on(MPI_Comm handle)
{
    ruct_comm *comm = ruct_find_comm(handle);
    if (comm != NULL) {
        return &comm->object;
    }
    return ruct_comm_self.object.errhandler_was_set ? &ruct_comm_self.object
                                                    : &ruct_comm_world.object;
}

static _Noreturn void die(int code, const char *detail)
{
    char reason[2 * RUCT_ERROR_MESSAGE_MAX];
    const char *name = ruct_mpi_error_name(code);
    if (name != NULL) {
        snprintf(reason, sizeof reason, "%s (%s)", detail, name);
    } else {
        snprintf(reason, sizeof reason, "%s (error code %d)", detail, code);
    }
    if (ruct_mpi_current_state == RUCT_MPI_FORKED) {
        ruct_log_set_sink(NULL);
        ruct_log("a child forked by rank %d on %s: %s", ruct_job.rank, ruct_host_name(), reason);
        _exit(EXIT_FAILURE);
    }
    ruct_bootstrap_abort(code, reason);
}

int ruct_mpi_call_errhandler(ruct_object *object, int code, const char *detail)
{
    bool has_handler = !ruct_object_is_predefined(object) ||
                       ruct_mpi_current_state == RUCT_MPI_INITIALIZED ||
                       ruct_mpi_current_state == RUCT_MPI_FORKED;
    const ruct_errhandler *handler = has_handler ? object->errhandler : ruct_errhandler_initial();
    if (handler->callback.function != NULL) {
        bool may_change = handler->callback.kind == RUCT_KIND_FILE;
        int left = handler->callback.invoke(&handler->callback, object, code);
        return may_change ? left : code;
    }
    if (handler != &ruct_errors_return) {
        die(code, detail);
    }
    return code;
}

int ruct_mpi_raise_failure(const char *function, MPI_Comm comm, const ruct_mpi_failure *failure)
{
    char detail[RUCT_ERROR_MESSAGE_MAX + 64];
    char located[sizeof detail + 32];
    snprintf(detail, sizeof detail, "%s: %s", function + (function[0] == 'P'),
             ruct_error_message());
    snprintf(located, sizeof located, "rank %d, %s", ruct_bootstrap_rank(), detail);
    ruct_mpi_error_remember(failure->code, located);

    ruct_object *held = failure->object;
    int left = ruct_mpi_call_errhandler(held != NULL ? held : object_to_raise_on(comm),
                                        failure->handler_code, detail);
    if (held != NULL) {
        ruct_object_release(held);
    }
    ruct_unlock();
    return failure->code == failure->handler_code ? left : failure->code;
}

int ruct_mpi_raise(const char *function, MPI_Comm comm, ruct_error error)
{
    int code = ruct_mpi_code(error);
    return ruct_mpi_raise_failure(function, comm, &(ruct_mpi_failure){NULL, code, code});
}

int ruct_mpi_leave_with_handler(const char *function, ruct_kind kind, MPI_Errhandler errhandler,
                                ruct_error error)
{
    ruct_errhandler *handler = error != RUCT_OK ? ruct_find_errhandler(errhandler) : NULL;
    if (handler == NULL || (handler->callback.function != NULL && handler->callback.kind != kind)) {
        return ruct_mpi_leave(function, MPI_COMM_NULL, error);
    }
    ruct_object unmade; /* The handler sees the null handle. */
    ruct_object_init(&unmade, handler, ruct_object_cleanup);
    int code = ruct_mpi_code(error);
    return ruct_mpi_leave_detailed(function, MPI_COMM_NULL,
                                   &(ruct_mpi_failure){&unmade, code, code}, RUCT_ERR_DETAILED);
}

int ruct_mpi_raise_on(const char *function, ruct_kind kind, uintptr_t handle,
                      const ruct_mpi_failure *detailed, ruct_error error)
{
    int code = ruct_mpi_code(error);
    ruct_mpi_failure failure =
        error == RUCT_ERR_DETAILED ? *detailed : (ruct_mpi_failure){NULL, code, code};
    if (failure.object == NULL) {
        failure.object = ruct_handle_find(kind, RUCT_ABI_UNWRAP(handle));
        if (failure.object == NULL && kind == RUCT_KIND_FILE) {
            failure.object = &ruct_file_null;
        }
        if (failure.object != NULL) {
            ruct_object_retain(failure.object);
        }
    }
    return ruct_mpi_raise_failure(function, MPI_COMM_NULL, &failure);
}
