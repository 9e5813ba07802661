#include "core/request.h"

#include "base/log.h"
#include "bootstrap/bootstrap.h"
#include "progress/progress.h"

#include <stdlib.h>
#include <string.h>

unsigned ruct_requests_ended;
unsigned ruct_requests_failed;

ruct_error ruct_request_create(const ruct_request_kind *kind, size_t size, ruct_comm *comm,
                               ruct_request **request)
{
    ruct_request *made = malloc(size);
    if (made == NULL) {
        return ruct_fail_no_memory("a request");
    }
    *made = (ruct_request){.kind = kind, .comm = comm};
    ruct_error error = ruct_handle_add(RUCT_KIND_REQUEST, made, &made->handle);
    if (error != RUCT_OK) {
        free(made);
        return error;
    }
    ruct_comm_retain(comm);
    *request = made;
    return RUCT_OK;
}

static void destroy(ruct_request *request)
{
    if (request->kind->destroy != NULL) {
        request->kind->destroy(request);
    }
    for (size_t i = 0; i < RUCT_LENGTH(request->types) && request->types[i] != NULL; i++) {
        ruct_type_release(request->types[i]);
    }
    ruct_comm_release(request->comm);
    if (RUCT_UNLIKELY(request->cause != NULL)) {
        free(request->cause);
    }
    free(request);
}

ruct_error ruct_request_start(ruct_request *request)
{
    request->state = RUCT_REQUEST_ACTIVE;
    request->status = RUCT_EMPTY_STATUS;
    ruct_progress_pending++;
    ruct_error error = request->kind->start(request);
    if (RUCT_UNLIKELY(error != RUCT_OK)) {
        ruct_progress_pending--;
        request->state = RUCT_REQUEST_INACTIVE;
    }
    return error;
}

ruct_error ruct_request_launch(ruct_request *request)
{
    ruct_error error = ruct_request_start(request);
    if (RUCT_UNLIKELY(error != RUCT_OK)) {
        ruct_request_free(request);
    }
    return error;
}

RUCT_COLD static void keep_cause(ruct_request *request)
{
    ruct_requests_failed++;
    free(request->cause);
    request->cause = strdup(ruct_error_message());
    if (request->handle == 0) {
        ruct_log("rank %d: an operation failed after MPI_Request_free: %s", ruct_job.rank,
                 ruct_error_message());
    }
}

void ruct_request_end(ruct_request *request, ruct_error error)
{
    request->state = RUCT_REQUEST_ENDED;
    request->error = error;
    ruct_progress_pending--;
    ruct_requests_ended++;
    if (RUCT_UNLIKELY(error != RUCT_OK)) {
        keep_cause(request);
    }
    if (request->handle == 0) {
        destroy(request);
    }
}

ruct_error ruct_request_result(const ruct_request *request)
{
    if (RUCT_LIKELY(request->error == RUCT_OK)) {
        return RUCT_OK;
    }
    return ruct_fail(request->error, "%s",
                     request->cause != NULL ? request->cause : ruct_error_name(request->error));
}

void ruct_request_retire(ruct_request *request)
{
    request->state = RUCT_REQUEST_INACTIVE;
    if (!request->persistent) {
        ruct_request_free(request);
    }
}

void ruct_request_free(ruct_request *request)
{
    ruct_handle_remove(request->handle);
    request->handle = 0;
    if (request->state != RUCT_REQUEST_ACTIVE) {
        destroy(request);
    }
}
