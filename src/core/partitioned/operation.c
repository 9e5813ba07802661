#include "core/partitioned/operation.h"

#include "gpu/memory.h"
#include "progress/progress.h"

#include <stdlib.h>

static LIST_HEAD(, offer) offers; /* Under way, in either direction. */

ruct_error ruct_part_classify_again(operation *op)
{
    op->message.data.memory = NULL;
    return op->message.data.bytes > 0 ? ruct_gpu_locate(&op->message.data) : RUCT_OK;
}

ruct_error ruct_part_allocate_pieces(operation *op)
{
    op->pieces = calloc(op->shape.pieces, sizeof *op->pieces);
    return op->pieces != NULL ? RUCT_OK : ruct_fail_no_memory("a partitioned message");
}

ruct_error ruct_part_result_of(const operation *op, const ruct_transfer *transfer)
{
    if (transfer->error == RUCT_ERR_TRUNCATE) {
        return ruct_fail(RUCT_ERR_TRUNCATE,
                         "rank %d sent a partitioned message with tag %d that is longer than the "
                         "buffer of %zu bytes",
                         op->message.route.rank, op->message.route.tag, op->message.data.bytes);
    }
    return ruct_msg_result(transfer);
}

void ruct_part_close_piece(operation *op)
{
    if (--op->open == 0) {
        ruct_request_end(&op->request,
                         op->failed != NULL ? ruct_part_result_of(op, op->failed) : RUCT_OK);
    }
}

void ruct_part_on_piece_end(ruct_transfer *transfer)
{
    operation *op = RUCT_CONTAINER(transfer, piece, transfer)->op;
    if (transfer->error != RUCT_OK && op->failed == NULL) {
        op->failed = transfer;
    }
    ruct_part_close_piece(op);
}

ruct_error ruct_part_make_offer(const ruct_route *route, offer **made)
{
    *made = calloc(1, sizeof **made);
    if (*made == NULL) {
        return ruct_fail_no_memory("a partitioned message");
    }
    (*made)->route = *route;
    ruct_comm_retain(route->comm);
    LIST_INSERT_HEAD(&offers, *made, link);
    return RUCT_OK;
}

void ruct_part_on_offer_end(ruct_transfer *transfer)
{
    offer *ended = RUCT_CONTAINER(transfer, offer, transfer);
    LIST_REMOVE(ended, link);
    ruct_comm_release(ended->route.comm);
    ruct_progress_made();
    if (ended->sender == NULL) {
        free(ended);
    }
}

/* For a request whose pieces have all been started, or none. */
static void give_up(void *subject, int cause)
{
    operation *op = subject;
    if (op->offer != NULL && !has_offer(op)) {
        ruct_msg_abandon(&op->offer->transfer, cause);
    } else if (op->pieces != NULL) {
        op->open++;
        for (uint32_t i = 0; i < op->shape.pieces; i++) {
            ruct_msg_abandon(&op->pieces[i].transfer, cause);
        }
        ruct_part_close_piece(op);
    }
}

void ruct_part_offer_to_give_up(const ruct_request *request)
{
    ruct_stall_prospect.give_up = give_up;
    ruct_stall_prospect.subject = operation_of(request);
}

ruct_error ruct_part_make(const ruct_request_kind *kind, size_t size, const ruct_p2p_args *message,
                          int partitions, ruct_request **request)
{
    RUCT_TRY(ruct_request_create(kind, size, message->route.comm, request));
    ruct_request_hold(*request, message->type);
    (*request)->persistent = true;
    operation *op = operation_of(*request);
    *op = (operation){.request = **request, .message = *message, .partitions = partitions};
    return RUCT_OK;
}

ruct_error ruct_part_check_partition(const operation *op, int64_t partition)
{
    if (partition < 0 || partition >= op->partitions) {
        return ruct_fail(RUCT_ERR_ARG, "there is no partition %lld: the request has %d",
                         (long long)partition, op->partitions);
    }
    return RUCT_OK;
}

void ruct_part_review_offers(void)
{
    for (offer *waiting = LIST_FIRST(&offers), *next; waiting != NULL; waiting = next) {
        next = LIST_NEXT(waiting, link);
        ruct_p2p_review_receive(&waiting->route, &waiting->transfer);
    }
}

void ruct_part_cancel_offers(void)
{
    for (offer *waiting = LIST_FIRST(&offers), *next; waiting != NULL; waiting = next) {
        next = LIST_NEXT(waiting, link);
        ruct_msg_cancel_receive(&waiting->transfer);
    }
}
