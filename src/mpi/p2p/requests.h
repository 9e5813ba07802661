/* Requests and statuses, as the bindings pass them to and from a program. */
#pragma once

#include "core/request.h"
#include "mpi/common/arguments.h"

static inline MPI_Request ruct_request_handle(const ruct_request *request)
{
    return RUCT_ABI_WRAP(MPI_Request, request->handle);
}

/* NULL for MPI_REQUEST_NULL too. */
static inline ruct_request *ruct_find_request(MPI_Request handle)
{
    return ruct_handle_find(RUCT_KIND_REQUEST, RUCT_ABI_UNWRAP(handle));
}

RUCT_MUST_USE static inline ruct_error ruct_check_request(MPI_Request handle,
                                                          ruct_request **request)
{
    *request = ruct_find_request(handle);
    return RUCT_CHECK_FOUND(*request, RUCT_ERR_REQUEST, "request", "request", handle,
                            MPI_REQUEST_NULL);
}

/* Checks an array and its length, but not the handles in it. */
RUCT_MUST_USE ruct_error ruct_check_request_array(int count, const MPI_Request *handles);

/* For an entry of such an array that is not a live request. */
RUCT_COLD void ruct_record_bad_request_at(const MPI_Request *handles, int index);

/* In some ABIs a null pointer is not MPI_STATUS_IGNORE; it is ignored all the same. */
static inline bool ruct_status_is_wanted(const MPI_Status *status)
{
    return status != NULL && status != MPI_STATUS_IGNORE;
}

/* Leaves MPI_ERROR alone, as the standard demands. */
static inline void ruct_give_status(MPI_Status *status, const ruct_status *outcome)
{
    if (ruct_status_is_wanted(status)) {
        status->MPI_SOURCE = outcome->source >= 0          ? outcome->source
                             : outcome->source == RUCT_ANY ? MPI_ANY_SOURCE
                                                           : MPI_PROC_NULL;
        status->MPI_TAG = outcome->tag >= 0 ? outcome->tag : MPI_ANY_TAG;
        ruct_abi_status_set_bytes(status, outcome->bytes);
        ruct_abi_status_set_cancelled(status, outcome->cancelled);
    }
}
