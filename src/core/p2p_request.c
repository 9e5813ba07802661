#include "core/p2p_request.h"

#include "bootstrap/deaths.h"
#include "core/bsend.h"
#include "core/matched_message.h"
#include "core/partitioned.h"
#include "gpu/memory.h"
#include "gpu/snapshot.h"
#include "progress/progress.h"

#include <stdlib.h>
#include <sys/queue.h>

typedef struct operation {
    ruct_request request;
    ruct_p2p_args message; /* Only its route is set, unless it goes through `start`. */
    ruct_send_mode mode;
    ruct_transfer transfer;
    TAILQ_ENTRY(operation) link;
} operation;

_Static_assert(sizeof(operation) <= RUCT_REQUEST_POOLED_SIZE, "each MPI_Isend would call malloc");

/* Under way, whether or not the program still has their handles. */
static size_t pending_sends;
static TAILQ_HEAD(, operation) pending_receives = TAILQ_HEAD_INITIALIZER(pending_receives);

static operation *operation_of(ruct_request *request)
{
    return RUCT_CONTAINER(request, operation, request);
}

/* Since the last start, the address may have passed to another kind of memory. */
static ruct_error classify_again(operation *op)
{
    if (!op->request.persistent || op->message.data.bytes == 0) {
        return RUCT_OK;
    }
    op->message.data.memory = NULL;
    return ruct_gpu_locate(&op->message.data);
}

static void on_sent(ruct_transfer *transfer)
{
    ruct_request *request = &RUCT_CONTAINER(transfer, operation, transfer)->request;
    pending_sends--;
    request->status.cancelled = transfer->cancelled;
    ruct_request_end(request, ruct_msg_result(transfer));
}

RUCT_INLINE void follow_send(operation *op)
{
    pending_sends++;
    op->transfer.on_end = on_sent;
    if (op->transfer.error != RUCT_PENDING) {
        on_sent(&op->transfer);
    }
}

static ruct_error start_send(ruct_request *request)
{
    operation *op = operation_of(request);
    RUCT_TRY(classify_again(op));
    if (op->message.route.rank == RUCT_PROC_NULL) {
        ruct_request_end(request, ruct_p2p_end_without_peer(request->comm));
        return RUCT_OK;
    }
    ruct_p2p_profile_send(&op->message.route, op->message.data.bytes);
    if (op->mode == RUCT_SEND_BUFFERED) {
        RUCT_TRY(ruct_bsend(&op->message, &op->transfer));
    } else {
        ruct_p2p_start_send(&op->message.route, &op->message.data,
                            op->mode == RUCT_SEND_SYNCHRONOUS, &op->transfer);
    }
    follow_send(op);
    return RUCT_OK;
}

/* A message that has left may still be unmatched, so even a send that has ended can be cancelled.
 */
static void cancel_send(ruct_request *request)
{
    operation *op = operation_of(request);
    if (request->state == RUCT_REQUEST_ACTIVE) {
        ruct_msg_cancel_send(&op->transfer);
    } else if (op->message.route.rank != RUCT_PROC_NULL && request->error == RUCT_OK) {
        ruct_request_resume(request);
        ruct_msg_cancel_send(&op->transfer);
        follow_send(op);
    }
}

RUCT_NOINLINE RUCT_FLATTEN static void on_received(ruct_transfer *transfer)
{
    operation *op = RUCT_CONTAINER(transfer, operation, transfer);
    TAILQ_REMOVE(&pending_receives, op, link);
    ruct_request_end(&op->request, ruct_p2p_end_receive(transfer, &op->request.status));
}

RUCT_INLINE void post_receive(operation *op, const ruct_p2p_args *message)
{
    if (message->route.rank == RUCT_PROC_NULL) {
        op->request.status = RUCT_PROC_NULL_STATUS;
        ruct_request_end(&op->request, ruct_p2p_end_without_peer(op->request.comm));
        return;
    }
    ruct_p2p_profile_receive(&message->route, message->data.bytes);
    ruct_p2p_start_receive(message, true, &op->transfer);
    TAILQ_INSERT_TAIL(&pending_receives, op, link);
    op->transfer.on_end = on_received;
    if (op->transfer.error != RUCT_PENDING) {
        on_received(&op->transfer);
    }
}

static ruct_error start_receive(ruct_request *request)
{
    operation *op = operation_of(request);
    RUCT_TRY(classify_again(op));
    post_receive(op, &op->message);
    return RUCT_OK;
}

static void cancel_receive(ruct_request *request)
{
    ruct_transfer *transfer = &operation_of(request)->transfer;
    if (request->state == RUCT_REQUEST_ACTIVE) {
        ruct_msg_cancel_receive(transfer);
    } else if (request->error == RUCT_ERR_PEER_LOST &&
               transfer->abandoned_for == RUCT_CAUSE_FINALIZED) {
        /* Nothing has matched it, and the program no longer wants anything to. */
        request->error = RUCT_OK;
        request->status.cancelled = true;
    }
}

static void describe_send(const ruct_request *request, ruct_wait_reason *wait_reason)
{
    const operation *op = (const operation *)request;
    ruct_p2p_describe_send(&op->message.route, &op->transfer, wait_reason);
}

static void describe_receive(const ruct_request *request, ruct_wait_reason *wait_reason)
{
    const operation *op = (const operation *)request;
    ruct_p2p_describe_receive(&op->message.route, &op->transfer, wait_reason);
    ruct_stall_prospect.threads_may_end |= request->kind->cancel != NULL;
}

static const ruct_request_kind sending = {
    .start = start_send, .cancel = cancel_send, .describe = describe_send};
static const ruct_request_kind receiving = {
    .start = start_receive, .cancel = cancel_receive, .describe = describe_receive};

static ruct_error make(const ruct_request_kind *kind, const ruct_p2p_args *message, bool persistent,
                       ruct_request **request)
{
    RUCT_TRY(ruct_request_create(kind, sizeof(operation), message->route.comm, request));
    ruct_request_hold(*request, message->type);
    (*request)->persistent = persistent;
    ruct_route_assign(&operation_of(*request)->message.route, &message->route);
    return RUCT_OK;
}

ruct_error ruct_p2p_request_send(const ruct_p2p_args *message, ruct_send_mode mode, bool persistent,
                                 ruct_request **request)
{
    RUCT_TRY(make(&sending, message, persistent, request));
    operation *op = operation_of(*request);
    if (ruct_deaths.survivable) {
        ruct_deaths_listen(); /* The send may end before any poll. */
    }
    if (!persistent && mode == RUCT_SEND_STANDARD &&
        RUCT_LIKELY(ruct_p2p_send_at_once(message, &op->transfer))) {
        ruct_p2p_profile_send(&message->route, message->data.bytes);
        ruct_request_activate(*request);
        ruct_request_end(*request, RUCT_OK);
        ruct_request_poll_after_start();
        return RUCT_OK;
    }
    ruct_p2p_args_assign(&op->message, message);
    op->mode = mode;
    return persistent ? RUCT_OK : ruct_request_launch(*request);
}

ruct_error ruct_p2p_request_receive(const ruct_p2p_args *message, bool persistent,
                                    ruct_request **request)
{
    RUCT_TRY(make(&receiving, message, persistent, request));
    operation *op = operation_of(*request);
    if (persistent) {
        ruct_p2p_args_assign(&op->message, message);
    } else {
        ruct_request_activate(*request);
        post_receive(op, message);
        ruct_request_poll_after_start();
    }
    return RUCT_OK;
}

/* A send and a receive in one request. */
typedef struct {
    operation in;
    ruct_route out;
    ruct_transfer send;
    char *copy;                 /* Of what is sent, if the receive overwrites that. */
    ruct_gpu_snapshot snapshot; /* In place of that, for device data. */
    int open;                   /* The halves that have not ended. */
} exchange;

static void close_half(exchange *both)
{
    if (--both->open > 0) {
        return;
    }
    ruct_request *request = &both->in.request;
    ruct_gpu_snapshot_free(&both->snapshot);
    ruct_error error = ruct_msg_result(&both->send);
    if (error == RUCT_OK && both->in.message.route.rank != RUCT_PROC_NULL) {
        error = ruct_p2p_end_receive(&both->in.transfer, &request->status);
    }
    ruct_request_end(request, error);
}

static void on_half_received(ruct_transfer *transfer)
{
    exchange *both = RUCT_CONTAINER(transfer, exchange, in.transfer);
    TAILQ_REMOVE(&pending_receives, &both->in, link);
    close_half(both);
}

static void on_half_sent(ruct_transfer *transfer)
{
    exchange *both = RUCT_CONTAINER(transfer, exchange, send);
    pending_sends--;
    if (transfer->error != RUCT_OK) {
        ruct_msg_cancel_receive(&both->in.transfer);
    }
    close_half(both);
}

static void destroy_exchange(ruct_request *request)
{
    free(((exchange *)request)->copy);
}

static void describe_exchange(const ruct_request *request, ruct_wait_reason *wait_reason)
{
    const exchange *both = (const exchange *)request;
    if (both->in.transfer.error == RUCT_PENDING) {
        describe_receive(request, wait_reason);
    } else {
        ruct_p2p_describe_send(&both->out, &both->send, wait_reason);
    }
}

static const ruct_request_kind exchanging = {.destroy = destroy_exchange,
                                             .describe = describe_exchange};

static ruct_error copy_payload(exchange *both, ruct_data *data)
{
    if (ruct_gpu_snapshot_take(data, &both->snapshot)) {
        *data = both->snapshot.data;
        return RUCT_OK;
    }
    both->copy = malloc(data->bytes);
    if (both->copy == NULL) {
        return ruct_fail(RUCT_ERR_NO_MEM, "out of memory for a copy of %zu bytes", data->bytes);
    }
    RUCT_TRY(ruct_data_read(data, 0, data->bytes, both->copy));
    *data = ruct_data_of_bytes(both->copy, data->bytes);
    return RUCT_OK;
}

ruct_error ruct_p2p_request_exchange(const ruct_p2p_args *out, const ruct_p2p_args *in,
                                     bool replace, ruct_request **request)
{
    if (out->route.rank == RUCT_PROC_NULL) {
        return ruct_p2p_request_receive(in, false, request);
    }
    RUCT_TRY(ruct_request_create(&exchanging, sizeof(exchange), in->route.comm, request));
    ruct_request_hold(*request, in->type);
    ruct_request_hold(*request, out->type);
    exchange *both = (exchange *)*request;
    both->in.message.route = in->route;
    both->out = out->route;
    both->copy = NULL;
    both->snapshot.buffer = 0;
    ruct_data data = out->data;
    ruct_error error =
        replace && in->data.bytes > 0 && data.bytes > 0 ? copy_payload(both, &data) : RUCT_OK;
    if (error != RUCT_OK) {
        ruct_request_free(*request);
        return error;
    }
    ruct_request_activate(*request);
    both->open = 1;
    if (in->route.rank == RUCT_PROC_NULL) {
        both->in.transfer.error = RUCT_OK;
        (*request)->status = RUCT_PROC_NULL_STATUS;
    } else {
        both->open++;
        ruct_p2p_start_receive(in, false, &both->in.transfer);
        TAILQ_INSERT_TAIL(&pending_receives, &both->in, link);
        ruct_transfer_follow(&both->in.transfer, on_half_received);
    }
    pending_sends++;
    ruct_p2p_profile_send(&out->route, data.bytes);
    ruct_p2p_profile_receive(&in->route, in->data.bytes);
    ruct_p2p_start_send(&out->route, &data, false, &both->send);
    ruct_transfer_follow(&both->send, on_half_sent);
    ruct_request_poll_after_start();
    return RUCT_OK;
}

RUCT_NOINLINE bool ruct_p2p_request_is_interrupted(const ruct_request *request)
{
    const operation *op = (const operation *)request;
    return request->kind == &receiving && request->state == RUCT_REQUEST_ACTIVE &&
           ruct_msg_is_unmatched(&op->transfer) && ruct_p2p_is_interrupted(&op->message.route);
}

void ruct_p2p_review_requests(void)
{
    ruct_partitioned_review();
    for (operation *op = TAILQ_FIRST(&pending_receives), *next; op != NULL; op = next) {
        next = TAILQ_NEXT(op, link);
        if (ruct_p2p_request_is_interrupted(&op->request)) {
            ruct_requests_ended++; /* So that the calls that wait for it look again. */
            ruct_requests_failed++;
        } else {
            ruct_p2p_review_receive(&op->message.route, &op->transfer);
        }
    }
}

ruct_error ruct_p2p_finish_sends(void)
{
    ruct_matched_message_drop_all();
    ruct_msg_drop_unexpected();

    ruct_bsend_disown(NULL);
    for (ruct_wait wait = ruct_wait_begin(RUCT_WAIT_FOR_MESSAGE);
         pending_sends + ruct_bsend_copies > 0 && ruct_deaths.count == 0;) {
        ruct_wait_turn(&wait);
    }
    return ruct_msg_confirm_delivery();
}

void ruct_p2p_finish_receives(void)
{
    ruct_partitioned_finish();
    for (operation *op = TAILQ_FIRST(&pending_receives), *next; op != NULL; op = next) {
        next = TAILQ_NEXT(op, link);
        ruct_msg_cancel_receive(&op->transfer);
    }
    for (ruct_wait wait = ruct_wait_begin(RUCT_WAIT_FOR_MESSAGE);
         !TAILQ_EMPTY(&pending_receives) && ruct_deaths.count == 0;) {
        ruct_wait_turn(&wait);
    }
}
