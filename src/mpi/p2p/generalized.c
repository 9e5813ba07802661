#include "mpi/p2p/generalized.h"

#include "progress/progress.h"

/* Any of the three may be NULL. They are called from a copy, as the request may be gone by then. */
typedef struct {
    MPI_Grequest_query_function *query;
    MPI_Grequest_free_function *free;
    MPI_Grequest_cancel_function *cancel;
    void *state;
} callbacks;

typedef struct {
    ruct_request request;
    callbacks program;
    bool freed;
} generalized;

static callbacks callbacks_of(const ruct_request *request)
{
    return ((const generalized *)request)->program;
}

static int call_query(callbacks program, MPI_Status *status)
{
    MPI_Status ignored = {0};
    status = ruct_status_is_wanted(status) ? status : &ignored;
    ruct_give_status(status, &RUCT_EMPTY_STATUS);
    ruct_unlock();
    int code = program.query != NULL ? program.query(program.state, status) : MPI_SUCCESS;
    ruct_lock();
    return code;
}

static int call_free(callbacks program)
{
    ruct_unlock();
    int code = program.free != NULL ? program.free(program.state) : MPI_SUCCESS;
    ruct_lock();
    return code;
}

ruct_error ruct_generalized_query(const ruct_request *request, MPI_Status *status,
                                  ruct_mpi_failure *failure)
{
    return ruct_mpi_check_callback(call_query(callbacks_of(request), status), "query_fn", failure);
}

ruct_error ruct_generalized_retire(ruct_request *request, MPI_Status *status,
                                   ruct_mpi_failure *failure)
{
    callbacks program = callbacks_of(request);
    ruct_request_free(request);
    int queried = call_query(program, status);
    RUCT_TRY(ruct_mpi_check_callback(call_free(program), "free_fn", failure));
    return ruct_mpi_check_callback(queried, "query_fn", failure);
}

ruct_error ruct_generalized_cancel(const ruct_request *request, ruct_mpi_failure *failure)
{
    callbacks program = callbacks_of(request);
    int complete = request->state == RUCT_REQUEST_ENDED;
    ruct_unlock();
    int code = program.cancel != NULL ? program.cancel(program.state, complete) : MPI_SUCCESS;
    ruct_lock();
    return ruct_mpi_check_callback(code, "cancel_fn", failure);
}

ruct_error ruct_generalized_free(ruct_request *request, ruct_mpi_failure *failure)
{
    if (request->state == RUCT_REQUEST_ACTIVE) {
        ((generalized *)request)->freed = true;
        return RUCT_OK;
    }
    callbacks program = callbacks_of(request);
    ruct_request_free(request);
    return ruct_mpi_check_callback(call_free(program), "free_fn", failure);
}

static void describe(const ruct_request *request, ruct_wait_reason *wait_reason)
{
    (void)request;
    ruct_stall_prospect.is_local = true;
    ruct_wait_reason_add(wait_reason, " for MPI_Grequest_complete");
}

static ruct_error start(callbacks program, MPI_Request *request)
{
    static const ruct_request_kind kind = {.describe = describe};
    ruct_request *made;
    RUCT_REQUIRE_POINTER(request);
    RUCT_TRY(ruct_request_create(&kind, sizeof(generalized), &ruct_comm_self, &made));
    made->generalized = true;
    ((generalized *)made)->program = program;
    ((generalized *)made)->freed = false;
    ruct_request_activate(made);
    *request = ruct_request_handle(made);
    return RUCT_OK;
}

int PMPI_Grequest_start(MPI_Grequest_query_function *query_fn, MPI_Grequest_free_function *free_fn,
                        MPI_Grequest_cancel_function *cancel_fn, void *extra_state,
                        MPI_Request *request)
{
    return RUCT_CALL(MPI_COMM_NULL,
                     start((callbacks){query_fn, free_fn, cancel_fn, extra_state}, request));
}

static ruct_error complete(MPI_Request handle, ruct_mpi_failure *failure)
{
    ruct_request *request;
    RUCT_TRY(ruct_check_request(handle, &request));
    if (!request->generalized) {
        return ruct_fail(RUCT_ERR_REQUEST, "the request is not from MPI_Grequest_start");
    }
    if (request->state != RUCT_REQUEST_ACTIVE) {
        return ruct_fail(RUCT_ERR_REQUEST, "the request is complete already");
    }
    ruct_request_end(request, RUCT_OK);
    ruct_progress_made();
    return ((generalized *)request)->freed ? ruct_generalized_free(request, failure) : RUCT_OK;
}

int PMPI_Grequest_complete(MPI_Request request)
{
    ruct_mpi_failure failure;
    return RUCT_CALL_DETAILED(MPI_COMM_NULL, &failure, complete(request, &failure));
}
