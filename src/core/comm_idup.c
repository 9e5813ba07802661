#include "core/comm_idup.h"

#include "coll/engine/task.h"
#include "coll/engine/team_ops.h"
#include "progress/stall.h"

#include <stdlib.h>

typedef struct {
    ruct_request request;
    ruct_comm *made;      /* NULL until the request holds it. */
    const char *function; /* The exchange ends in another MPI call, but reports name this one. */
    bool closed;          /* The new communicator has lost its handle. */
    ruct_member own;
    ruct_member *members; /* Until the new team takes them over. */
    ruct_task task;
} duplication;

static void close_handle(duplication *d)
{
    if (!d->closed) {
        d->closed = true;
        ruct_object_close(&d->made->object);
    }
}

static ruct_error form_team(duplication *d, ruct_error error)
{
    const ruct_team *parent = &d->request.comm->team;
    RUCT_TRY(ruct_team_settle_contexts(error, &d->own, d->members, sizeof d->own, parent->size));
    ruct_member *members = d->members;
    d->members = NULL;
    RUCT_TRY(
        ruct_team_init_divided(&d->made->team, parent->rank, parent->size, parent->split, members));
    ruct_team_name_after(&d->made->team, d->function);
    ruct_comm_find_peers(d->made);
    return RUCT_OK;
}

static void on_end(ruct_task *task)
{
    duplication *d = RUCT_CONTAINER(task, duplication, task);
    ruct_error error = form_team(d, task->error);
    if (error != RUCT_OK) {
        close_handle(d);
    } else if (!d->closed) {
        ruct_handle_set_kind(d->made->object.handle, RUCT_KIND_COMM);
    }
    ruct_request_end(&d->request, error);
}

static ruct_error start(ruct_request *request)
{
    duplication *d = (duplication *)request;
    ruct_team *team = &request->comm->team;
    ruct_team_offer_context(team, ruct_team_failure(team) == RUCT_NONE_DEAD, &d->own);
    d->task.call = ruct_team_allgather_call(team, &d->own, sizeof d->own, d->members);
    ruct_coll_start(&d->task);
    if (d->task.error == RUCT_PENDING) {
        d->task.on_end = on_end;
    } else {
        on_end(&d->task);
    }
    return RUCT_OK;
}

static void destroy(ruct_request *request)
{
    duplication *d = (duplication *)request;
    free(d->members);
    if (d->made != NULL) {
        ruct_comm_release(d->made);
    }
}

static void describe(const ruct_request *request, ruct_wait_reason *wait_reason)
{
    ruct_wait_reason_add(wait_reason, " on ");
    ruct_task_describe(&((const duplication *)request)->task, wait_reason);
}

static const ruct_request_kind kind = {.start = start, .destroy = destroy, .describe = describe};

static ruct_error prepare(duplication *d, const ruct_comm *parent)
{
    d->made = NULL;
    d->closed = false;
    d->function = ruct_stall_call();
    d->members = malloc((size_t)parent->team.size * sizeof *d->members);
    if (d->members == NULL) {
        return ruct_fail_no_memory("a communicator");
    }
    RUCT_TRY(ruct_comm_allocate(parent, &d->made));
    d->made->topology = ruct_topology_retain(parent->topology);
    RUCT_TRY(ruct_handle_add(RUCT_KIND_PENDING_COMM, d->made, &d->made->object.handle));
    ruct_comm_retain(d->made);
    return RUCT_OK;
}

ruct_error ruct_comm_start_duplicate(ruct_comm *parent, ruct_comm **made, ruct_request **request)
{
    RUCT_TRY(ruct_request_create(&kind, sizeof(duplication), parent, request));
    duplication *d = (duplication *)*request;
    ruct_error error = prepare(d, parent);
    if (error != RUCT_OK) {
        ruct_request_free(*request);
        return error;
    }
    *made = d->made;
    return ruct_request_launch(*request);
}

void ruct_comm_abandon_duplicate(ruct_request *request)
{
    close_handle((duplication *)request);
    ruct_request_free(request);
}
