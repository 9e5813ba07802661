#include "core/request.h"

#include "base/log.h"
#include "bootstrap/bootstrap.h"
#include "bootstrap/deaths.h"
#include "core/session.h"
#include "msg/msg.h"
#include "progress/helper.h"
#include "progress/progress.h"

#include <stdlib.h>
#include <string.h>

#define POOLED_MAX 1024

/* With nothing urgent, one start in so many polls. */
#define STARTS_PER_POLL 8
/* A poll steps every pending collective. So that starting many stays linear, one more start is
 * skipped for each so many operations that are pending. */
#define PENDING_PER_START 64

static struct {
    size_t count;
    ruct_request *free[POOLED_MAX];
} pool;

static void give_back(ruct_request *request)
{
    if (RUCT_LIKELY(request->pooled && pool.count < POOLED_MAX)) {
        pool.free[pool.count++] = request;
    } else {
        free(request);
    }
}

unsigned ruct_requests_ended;
unsigned ruct_requests_failed;

ruct_error ruct_request_create(const ruct_request_kind *kind, size_t size, ruct_comm *comm,
                               ruct_request **request)
{
    bool pooled = size <= RUCT_REQUEST_POOLED_SIZE;
    ruct_request *made = pooled && pool.count > 0
                             ? pool.free[--pool.count]
                             : malloc(RUCT_MAX(size, RUCT_REQUEST_POOLED_SIZE));
    if (made == NULL) {
        return ruct_fail_no_memory("a request");
    }
    *made = (ruct_request){.kind = kind, .comm = comm, .pooled = pooled};
    ruct_error error = ruct_handle_add(RUCT_KIND_REQUEST, made, &made->handle);
    if (error != RUCT_OK) {
        give_back(made);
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
    if (RUCT_UNLIKELY(request->staging != NULL)) {
        request->staging->destroy(request->staging);
    }
    give_back(request);
}

void ruct_request_stage(ruct_request *request, ruct_request_staging *staging)
{
    request->staging = staging;
    if (request->state == RUCT_REQUEST_ENDED) {
        staging->copy_out(staging);
    }
}

void ruct_request_resume(ruct_request *request)
{
    request->state = RUCT_REQUEST_ACTIVE;
    ruct_progress_pending++;
}

void ruct_request_activate(ruct_request *request)
{
    ruct_request_resume(request);
    request->status = RUCT_EMPTY_STATUS;
}

ruct_error ruct_request_start(ruct_request *request)
{
    if (RUCT_UNLIKELY(request->staging != NULL)) {
        request->staging->copy_in(request->staging);
    }
    ruct_request_activate(request);
    ruct_error error = request->kind->start(request);
    if (RUCT_UNLIKELY(error != RUCT_OK)) {
        ruct_progress_pending--;
        request->state = RUCT_REQUEST_INACTIVE;
    }
    return error;
}

static bool work_needs_polling(void)
{
    return ruct_msg_needs_polling() ||
           atomic_load_explicit(&ruct_own_page->has_pending_collectives, memory_order_relaxed);
}

void ruct_request_poll_after_start(void)
{
    static unsigned skipped;
    bool urgent = work_needs_polling();
    if (++skipped >= (urgent ? 1 : STARTS_PER_POLL) + ruct_progress_pending / PENDING_PER_START) {
        skipped = 0;
        ruct_progress_poll();
        urgent = work_needs_polling();
    }
    if (urgent) {
        ruct_helper_engage();
    }
}

RUCT_NOINLINE ruct_error ruct_request_launch(ruct_request *request)
{
    ruct_error error = ruct_request_start(request);
    if (RUCT_UNLIKELY(error != RUCT_OK)) {
        ruct_request_free(request);
        return error;
    }
    ruct_request_poll_after_start();
    return RUCT_OK;
}

RUCT_COLD static void log_failure(void)
{
    ruct_log("rank %d: an operation failed after MPI_Request_free: %s", ruct_job.rank,
             ruct_error_message());
}

RUCT_COLD static void keep_cause(ruct_request *request)
{
    ruct_requests_failed++;
    free(request->cause);
    request->cause = strdup(ruct_error_message());
    if (request->handle == 0) {
        log_failure();
    }
}

size_t ruct_world_freed_requests;
static LIST_HEAD(, ruct_request) freed;

/* NULL if its session has ended. */
static size_t *wider_count(const ruct_comm *comm)
{
    ruct_session *session = ruct_handle_find(RUCT_KIND_SESSION, comm->session);
    return session != NULL      ? &session->freed_requests
           : comm->session == 0 ? &ruct_world_freed_requests
                                : NULL;
}

static void count_freed(ruct_comm *comm, int change)
{
    size_t *wider = wider_count(comm);
    comm->freed_requests += (size_t)change;
    if (wider != NULL) {
        *wider += (size_t)change;
    }
}

/* The first from `request` on that is in `count` and can say what it waits for, or NULL. */
static ruct_request *find_freed(ruct_request *request, const size_t *count)
{
    while (request != NULL &&
           (request->kind->describe == NULL ||
            (count != &request->comm->freed_requests && count != wider_count(request->comm)))) {
        request = LIST_NEXT(request, among_freed);
    }
    return request;
}

/* All at once, since each would otherwise take a deadlock of its own. */
static void give_up_freed(void *count, int cause)
{
    for (ruct_request *request = find_freed(LIST_FIRST(&freed), count), *next; request != NULL;
         request = next) {
        next = find_freed(LIST_NEXT(request, among_freed), count);
        ruct_stall_prospect = (ruct_wait_prospect){0};
        request->kind->describe(request, &(ruct_wait_reason){0});
        if (ruct_stall_prospect.give_up != NULL &&
            (cause != RUCT_CAUSE_FINALIZED || ruct_stall_prospect.is_futile)) {
            ruct_stall_prospect.give_up(ruct_stall_prospect.subject, cause);
        }
    }
}

static void describe_freed(const void *count, ruct_wait_reason *wait_reason)
{
    const ruct_request *request = find_freed(LIST_FIRST(&freed), count);
    if (request != NULL) {
        request->kind->describe(request, wait_reason);
        ruct_wait_reason_add(wait_reason, ", for a request that was freed");
        ruct_stall_prospect.give_up = give_up_freed;
        ruct_stall_prospect.subject = (size_t *)count;
    }
}

void ruct_await_freed_requests(const size_t *count)
{
    for (ruct_wait wait = ruct_wait_begin_for(RUCT_WAIT_FOR_MESSAGE, describe_freed, count);
         *count > 0;) {
        ruct_wait_turn(&wait);
    }
}

RUCT_NOINLINE static void destroy_freed(ruct_request *request)
{
    LIST_REMOVE(request, among_freed);
    count_freed(request->comm, -1);
    destroy(request);
}

void ruct_request_end(ruct_request *request, ruct_error error)
{
    request->state = RUCT_REQUEST_ENDED;
    request->error = error;
    ruct_progress_pending--;
    ruct_requests_ended++;
    if (RUCT_UNLIKELY(request->staging != NULL)) {
        request->staging->copy_out(request->staging);
    }
    if (RUCT_UNLIKELY(error != RUCT_OK)) {
        keep_cause(request);
    }
    if (RUCT_UNLIKELY(request->handle == 0)) {
        destroy_freed(request);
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
    if (RUCT_LIKELY(request->state != RUCT_REQUEST_ACTIVE)) {
        destroy(request);
    } else {
        LIST_INSERT_HEAD(&freed, request, among_freed);
        count_freed(request->comm, 1);
    }
}

void ruct_request_discard(ruct_request *request)
{
    /* A program that outlives a death is told of that by the calls that it does wait for. */
    if (request->state == RUCT_REQUEST_ENDED &&
        RUCT_UNLIKELY(ruct_request_result(request) != RUCT_OK) &&
        !ruct_deaths_explain(request->error)) {
        log_failure();
    }
    ruct_request_free(request);
}
