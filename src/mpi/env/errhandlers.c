/* The bindings of error handlers. */
#include "mpi/common/arguments.h"
#include "mpi/env/error_codes.h"

#include <stdio.h>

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

static void invoke_comm_errhandler(const ruct_error_callback *callback, ruct_object *object,
                                   int code)
{
    MPI_Comm_errhandler_function *function = (MPI_Comm_errhandler_function *)callback->function;
    MPI_Comm handle = ruct_comm_handle(ruct_comm_of(object));
    ruct_unlock();
    function(&handle, &code);
    ruct_lock();
}

static ruct_error create(MPI_Comm_errhandler_function *comm_errhandler_fn,
                         MPI_Errhandler *errhandler)
{
    if (comm_errhandler_fn == NULL) {
        return ruct_fail(RUCT_ERR_ARG, "comm_errhandler_fn is a null pointer");
    }
    RUCT_REQUIRE_POINTER(errhandler);
    ruct_errhandler *handler;
    ruct_error_callback callback = {(void (*)(void))comm_errhandler_fn, invoke_comm_errhandler};
    RUCT_TRY(ruct_errhandler_create(callback, &handler));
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
    ruct_object_set_errhandler(&comm->object, handler);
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
    ruct_errhandler_user_retain(comm->object.errhandler);
    *errhandler = handle_of(comm->object.errhandler);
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
    const char *text = ruct_mpi_error_text(code);
    char detail[RUCT_ERROR_MESSAGE_MAX];
    snprintf(detail, sizeof detail, "MPI_Comm_call_errhandler: %s",
             text != NULL && *text != '\0' ? text : "the program raised an error");
    ruct_mpi_call_errhandler(&comm->object, code, detail);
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
    RUCT_TRY(ruct_errhandler_user_release(handler));
    *errhandler = MPI_ERRHANDLER_NULL;
    return RUCT_OK;
}

int PMPI_Errhandler_free(MPI_Errhandler *errhandler)
{
    return RUCT_CALL_ANYTIME(release(errhandler));
}
