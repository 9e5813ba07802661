/* The request of MPI_Rput and its kin. It ends when each of its parts has: a send, a fetch, or the
 * call that issues them. */
#pragma once

#include "core/request.h"
#include "rma/win.h"

typedef struct {
    ruct_request request;
    ruct_win *win;
    int rank; /* The target's, or RUCT_PROC_NULL. */
    int parts;
    ruct_error error; /* Of the first part that has failed. */
    char *cause;
} ruct_rma_request;

/* It is active, and its one part is the caller's. */
RUCT_MUST_USE ruct_error ruct_rma_request_create(ruct_win *win, int rank, ruct_rma_request **made);

/* For these two, `request` may be NULL. The cause of a failure is this thread's latest. */
static inline ruct_rma_request *ruct_rma_request_add_part(ruct_rma_request *request)
{
    if (request != NULL) {
        request->parts++;
    }
    return request;
}

void ruct_rma_request_end_part(ruct_rma_request *request, ruct_error error);
