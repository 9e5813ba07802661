/* Raising errors, and the bindings of error handlers. */
#include "base/log.h"
#include "bootstrap/bootstrap.h"
#include "mpi/arguments.h"
#include "mpi/env/error_codes.h"
#include "mpi/unsupported.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* These are set under the lock, and cleared before it is released. */
static ruct_comm *blamed;
static int passed_on;
static ruct_error in_status;

void ruct_mpi_blame(ruct_comm *comm)
{
    ruct_comm_retain(comm);
    if (blamed != NULL) {
        ruct_comm_release(blamed);
    }
    blamed = comm;
}

ruct_error ruct_mpi_pass_on(int code, const char *callback)
{
    passed_on = ruct_error_words(code) != NULL ? code : MPI_ERR_OTHER;
    return ruct_fail(RUCT_ERR_OTHER, "the program's %s returned %d", callback, code);
}

ruct_error ruct_mpi_fail_in_status(ruct_error of_request)
{
    in_status = of_request;
    return RUCT_ERR_IN_STATUS;
}

ruct_error ruct_mpi_refuse(void)
{
    if (ruct_mpi_now == RUCT_MPI_FORKED) {
        return ruct_fail(RUCT_ERR_OTHER, "only the rank itself may call this, not its child");
    }
    return ruct_fail(RUCT_ERR_OTHER, "called %s",
                     ruct_mpi_now == RUCT_MPI_NOT_STARTED ? "before MPI_Init"
                                                          : "after MPI_Finalize");
}

/* An error that has no communicator goes to MPI_COMM_SELF since MPI 4, and went to MPI_COMM_WORLD
 * before. A program shows which it expects by setting that one's handler. */
static ruct_comm *comm_to_raise_on(MPI_Comm handle)
{
    ruct_comm *comm = ruct_find_comm(handle);
    if (comm != NULL) {
        return comm;
    }
    return ruct_comm_self.errhandler_was_set ? &ruct_comm_self : &ruct_comm_world;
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
    if (ruct_mpi_now == RUCT_MPI_FORKED) {
        ruct_log_set_sink(NULL);
        ruct_log("a child forked by rank %d on %s: %s", ruct_job.rank, ruct_host_name(), reason);
        _exit(EXIT_FAILURE);
    }
    ruct_bootstrap_abort(code, reason);
}

/* Called with the lock, which a program's handler runs without. */
static void invoke_handler(ruct_comm *comm, int code, const char *detail)
{
    bool has_handler = ruct_mpi_now == RUCT_MPI_RUNNING || ruct_mpi_now == RUCT_MPI_FORKED;
    const ruct_errhandler *handler = has_handler ? comm->errhandler : ruct_errhandler_initial();
    if (handler->function != NULL) {
        MPI_Comm_errhandler_function *function = (MPI_Comm_errhandler_function *)handler->function;
        MPI_Comm handle = ruct_comm_handle(comm);
        ruct_unlock();
        function(&handle, &code);
        ruct_lock();
    } else if (handler != &ruct_errors_return) {
        die(code, detail);
    }
}

int ruct_mpi_raise(const char *function, MPI_Comm comm, ruct_error error)
{
    int code = passed_on != MPI_SUCCESS ? passed_on : ruct_mpi_code(error);
    int for_handler = error == RUCT_ERR_IN_STATUS ? ruct_mpi_code(in_status) : code;
    ruct_comm *held = blamed;
    passed_on = MPI_SUCCESS;
    blamed = NULL;

    char detail[RUCT_ERROR_MESSAGE_MAX + 64];
    char located[sizeof detail + 32];
    snprintf(detail, sizeof detail, "%s: %s", function + (function[0] == 'P'),
             ruct_error_message());
    snprintf(located, sizeof located, "rank %d, %s", ruct_bootstrap_rank(), detail);
    ruct_error_remember(code, located);

    invoke_handler(held != NULL ? held : comm_to_raise_on(comm), for_handler, detail);
    if (held != NULL) {
        ruct_comm_release(held);
    }
    ruct_unlock();
    return code;
}

int ruct_mpi_unsupported(const char *function, MPI_Comm comm)
{
    ruct_lock();
    return ruct_mpi_raise(
        function, comm == MPI_COMM_SELF ? MPI_COMM_NULL : comm,
        ruct_fail(RUCT_ERR_UNSUPPORTED,
                  "ructmpi does not support this function; ructinfo lists those that it does"));
}

static ruct_error check_errhandler(MPI_Errhandler handle, ruct_errhandler **handler)
{
    *handler = handle == MPI_ERRORS_ARE_FATAL ? &ruct_errors_are_fatal
               : handle == MPI_ERRORS_ABORT   ? &ruct_errors_abort
               : handle == MPI_ERRORS_RETURN
                   ? &ruct_errors_return
                   : ruct_handle_find(RUCT_KIND_ERRHANDLER, RUCT_ABI_UNWRAP(handle));
    return RUCT_CHECK_FOUND(*handler, RUCT_ERR_ERRHANDLER, "errhandler", "error handler", handle,
                            MPI_ERRHANDLER_NULL);
}

static MPI_Errhandler handle_of(const ruct_errhandler *handler)
{
    return handler == &ruct_errors_are_fatal ? MPI_ERRORS_ARE_FATAL
           : handler == &ruct_errors_abort   ? MPI_ERRORS_ABORT
           : handler == &ruct_errors_return  ? MPI_ERRORS_RETURN
                                             : RUCT_ABI_WRAP(MPI_Errhandler, handler->handle);
}

static ruct_error create(MPI_Comm_errhandler_function *comm_errhandler_fn,
                         MPI_Errhandler *errhandler)
{
    if (comm_errhandler_fn == NULL) {
        return ruct_fail(RUCT_ERR_ARG, "comm_errhandler_fn is a null pointer");
    }
    RUCT_REQUIRE_POINTER(errhandler);
    ruct_errhandler *handler;
    RUCT_TRY(ruct_errhandler_create((void (*)(void))comm_errhandler_fn, &handler));
    *errhandler = handle_of(handler);
    return RUCT_OK;
}

int PMPI_Comm_create_errhandler(MPI_Comm_errhandler_function *comm_errhandler_fn,
                                MPI_Errhandler *errhandler)
{
    return RUCT_CALL(MPI_COMM_NULL, create(comm_errhandler_fn, errhandler));
}

static ruct_error set(MPI_Comm handle, MPI_Errhandler errhandler)
{
    ruct_comm *comm;
    ruct_errhandler *handler;
    RUCT_TRY(ruct_check_comm(handle, &comm));
    RUCT_TRY(check_errhandler(errhandler, &handler));
    ruct_errhandler *replaced = comm->errhandler;
    comm->errhandler = ruct_errhandler_retain(handler);
    comm->errhandler_was_set = true;
    ruct_errhandler_release(replaced);
    return RUCT_OK;
}

int PMPI_Comm_set_errhandler(MPI_Comm comm, MPI_Errhandler errhandler)
{
    return RUCT_CALL(comm, set(comm, errhandler));
}

static ruct_error get(MPI_Comm handle, MPI_Errhandler *errhandler)
{
    ruct_comm *comm;
    RUCT_TRY(ruct_check_comm(handle, &comm));
    RUCT_REQUIRE_POINTER(errhandler);
    ruct_errhandler_hand_out(comm->errhandler);
    *errhandler = handle_of(comm->errhandler);
    return RUCT_OK;
}

int PMPI_Comm_get_errhandler(MPI_Comm comm, MPI_Errhandler *errhandler)
{
    return RUCT_CALL(comm, get(comm, errhandler));
}

static ruct_error call(MPI_Comm handle, int code)
{
    ruct_comm *comm;
    RUCT_TRY(ruct_check_comm(handle, &comm));
    const char *words = ruct_error_words(code);
    char detail[RUCT_ERROR_MESSAGE_MAX];
    snprintf(detail, sizeof detail, "MPI_Comm_call_errhandler: %s",
             words != NULL && *words != '\0' ? words : "the program raised an error");
    invoke_handler(comm, code, detail);
    return RUCT_OK;
}

int PMPI_Comm_call_errhandler(MPI_Comm comm, int errorcode)
{
    return RUCT_CALL(comm, call(comm, errorcode));
}

static ruct_error release(MPI_Errhandler *errhandler)
{
    RUCT_REQUIRE_POINTER(errhandler);
    ruct_errhandler *handler;
    RUCT_TRY(check_errhandler(*errhandler, &handler));
    RUCT_TRY(ruct_errhandler_take_back(handler));
    *errhandler = MPI_ERRHANDLER_NULL;
    return RUCT_OK;
}

int PMPI_Errhandler_free(MPI_Errhandler *errhandler)
{
    return RUCT_CALL_ANYTIME(release(errhandler));
}
