/* Starting, cancelling and freeing requests. */
#include "mpi/p2p/requests.h"

#include "mpi/p2p/generalized.h"

#include <stdio.h>

ruct_error ruct_check_request_array(int count, const MPI_Request *handles)
{
    if (count < 0) {
        return ruct_fail(RUCT_ERR_COUNT, "the number of requests is %d, which is negative", count);
    }
    return count > 0 ? ruct_check_pointer("array_of_requests", handles) : RUCT_OK;
}

void ruct_record_bad_request_at(const MPI_Request *handles, int index)
{
    char name[48];
    snprintf(name, sizeof name, "array_of_requests[%d]", index);
    ruct_record_bad_handle(name, "request",
                           handles[index] == MPI_REQUEST_NULL ? "MPI_REQUEST_NULL" : NULL);
    ruct_abi_diagnose_handle(RUCT_ERR_REQUEST, (uintptr_t)handles[index]);
}

RUCT_INLINE ruct_error start(ruct_request *request, ruct_mpi_failure *failure)
{
    ruct_error error;
    if (!request->persistent) {
        error = ruct_fail(RUCT_ERR_REQUEST, "the request is not persistent");
    } else if (request->state != RUCT_REQUEST_INACTIVE) {
        error = ruct_fail(RUCT_ERR_REQUEST, "the request is still active; complete it first");
    } else {
        error = ruct_request_start(request);
    }
    return error == RUCT_OK ? RUCT_OK
                            : ruct_mpi_fail_on(ruct_request_owner(request), error, failure);
}

static ruct_error start_one(MPI_Request *request, ruct_mpi_failure *failure)
{
    ruct_request *found;
    RUCT_REQUIRE_POINTER(request);
    RUCT_TRY(ruct_check_request(*request, &found));
    RUCT_TRY(start(found, failure));
    ruct_request_poll_after_start();
    return RUCT_OK;
}

int PMPI_Start(MPI_Request *request)
{
    ruct_mpi_failure failure;
    return RUCT_CALL_DETAILED(MPI_COMM_NULL, &failure, start_one(request, &failure));
}

static ruct_error start_all(int count, MPI_Request *handles, ruct_mpi_failure *failure)
{
    RUCT_TRY(ruct_check_request_array(count, handles));
    for (int i = 0; i < count; i++) {
        ruct_request *request = ruct_find_request(handles[i]);
        if (request == NULL) {
            ruct_record_bad_request_at(handles, i);
            return RUCT_ERR_REQUEST;
        }
        RUCT_TRY(start(request, failure));
    }
    ruct_request_poll_after_start();
    return RUCT_OK;
}

int PMPI_Startall(int count, MPI_Request requests[])
{
    ruct_mpi_failure failure;
    return RUCT_CALL_DETAILED(MPI_COMM_NULL, &failure, start_all(count, requests, &failure));
}

static ruct_error cancel(MPI_Request *request, ruct_mpi_failure *failure)
{
    ruct_request *found;
    RUCT_REQUIRE_POINTER(request);
    RUCT_TRY(ruct_check_request(*request, &found));
    if (found->generalized) {
        return ruct_generalized_cancel(found, failure);
    }
    if (found->kind->cancel == NULL) {
        return ruct_mpi_fail_on(
            ruct_request_owner(found),
            ruct_fail(
                RUCT_ERR_REQUEST,
                "a collective cannot be cancelled, nor can anything but a plain send or receive"),
            failure);
    }
    if (found->state != RUCT_REQUEST_INACTIVE) {
        found->kind->cancel(found);
    }
    return RUCT_OK;
}

int PMPI_Cancel(MPI_Request *request)
{
    ruct_mpi_failure failure;
    return RUCT_CALL_DETAILED(MPI_COMM_NULL, &failure, cancel(request, &failure));
}

static ruct_error release(MPI_Request *request, ruct_mpi_failure *failure)
{
    ruct_request *found;
    RUCT_REQUIRE_POINTER(request);
    RUCT_TRY(ruct_check_request(*request, &found));
    *request = MPI_REQUEST_NULL;
    if (RUCT_UNLIKELY(found->generalized)) {
        return ruct_generalized_free(found, failure);
    }
    ruct_request_discard(found);
    return RUCT_OK;
}

int PMPI_Request_free(MPI_Request *request)
{
    ruct_mpi_failure failure;
    return RUCT_CALL_DETAILED(MPI_COMM_NULL, &failure, release(request, &failure));
}

int PMPI_Request_toint(MPI_Request request)
{
    return RUCT_ABI_TO_INT(MPI_Request, request);
}

MPI_Request PMPI_Request_fromint(int request)
{
    return RUCT_ABI_FROM_INT(MPI_Request, request);
}

MPI_Fint PMPI_Request_c2f(MPI_Request request)
{
    return RUCT_ABI_TO_INT(MPI_Request, request);
}

MPI_Request PMPI_Request_f2c(MPI_Fint request)
{
    return RUCT_ABI_FROM_INT(MPI_Request, request);
}
