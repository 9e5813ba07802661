#include "rma/request.h"

#include "progress/stall.h"

#include <stdlib.h>

static void destroy(ruct_request *request)
{
    ruct_object_release(&((ruct_rma_request *)request)->win->object);
}

static void describe(const ruct_request *request, ruct_wait_reason *wait_reason)
{
    const ruct_rma_request *own = (const ruct_rma_request *)request;
    wait_reason->peer = ruct_win_member(own->win, own->rank)->job_rank;
    ruct_wait_reason_add(wait_reason, " for rank %d to serve an access to %s", wait_reason->peer,
                         ruct_win_name(own->win));
}

static ruct_object *owner(const ruct_request *request)
{
    return &((const ruct_rma_request *)request)->win->object;
}

static const ruct_request_kind kind = {.destroy = destroy, .describe = describe, .owner = owner};

ruct_error ruct_rma_request_create(ruct_win *win, int rank, ruct_rma_request **made)
{
    ruct_request *request;
    RUCT_TRY(ruct_request_create(&kind, sizeof **made, win->comm, &request));
    ruct_object_retain(&win->object);
    *made = (ruct_rma_request *)request;
    (*made)->win = win;
    (*made)->rank = rank;
    (*made)->parts = 1;
    (*made)->error = RUCT_OK;
    (*made)->cause = NULL;
    ruct_request_activate(request);
    return RUCT_OK;
}

void ruct_rma_request_end_part(ruct_rma_request *request, ruct_error error)
{
    if (request == NULL) {
        return;
    }
    if (error != RUCT_OK && request->error == RUCT_OK) {
        request->error = error;
        request->cause = strdup(ruct_error_message());
    }
    if (--request->parts > 0) {
        return;
    }
    if (request->cause != NULL) {
        ruct_error_record(0, "%s", request->cause);
        free(request->cause);
    }
    ruct_request_end(&request->request, request->error);
}
