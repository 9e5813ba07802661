#include "core/partitioned/operation.h"

#include "progress/helper.h"
#include "progress/progress.h"

#include <stdlib.h>

/* A long partition is cut further, so that a sender with more partitions can send early too. */
#define CUT_BYTES_MIN (256 * RUCT_KIB)

static LIST_HEAD(, operation) receivers; /* Active or not. */

static void on_piece_received(ruct_transfer *transfer)
{
    ruct_status *status = &RUCT_CONTAINER(transfer, piece, transfer)->op->request.status;
    if (transfer->error == RUCT_OK || transfer->error == RUCT_ERR_TRUNCATE) {
        status->bytes += RUCT_MIN(transfer->envelope.bytes, transfer->data.bytes);
    }
    ruct_part_on_piece_end(transfer);
}

static ruct_error start_receive(ruct_request *request)
{
    operation *op = operation_of(request);
    const ruct_route *route = &op->message.route;
    if (route->rank == RUCT_PROC_NULL) {
        request->status = RUCT_PROC_NULL_STATUS;
        ruct_request_end(request, RUCT_OK);
        return RUCT_OK;
    }
    RUCT_TRY(ruct_part_classify_again(op));
    request->status = (ruct_status){.source = route->rank, .tag = route->tag};
    op->failed = NULL;
    op->open = op->shape.pieces + 1;
    for (uint32_t i = 0; i < op->shape.pieces; i++) {
        ruct_data data = data_of(op, i);
        op->pieces[i].op = op;
        ruct_msg_receive_after_kernels(tag_of(op, ruct_team_context(&route->comm->team), i),
                                       RUCT_MATCH_EXACT, NULL, &data, &op->pieces[i].transfer);
        ruct_p2p_review_receive(route, &op->pieces[i].transfer);
        ruct_transfer_follow(&op->pieces[i].transfer, on_piece_received);
    }
    /* Pieces that are short do not engage it, though together they may fill the sender's link. */
    if (op->shape.pieces > 1) {
        ruct_helper_engage();
    }
    ruct_part_close_piece(op);
    return RUCT_OK;
}

static void destroy_receive(ruct_request *request)
{
    LIST_REMOVE(operation_of(request), link);
    free(operation_of(request)->pieces);
}

static void describe_receive(const ruct_request *request, ruct_wait_reason *wait_reason)
{
    const operation *op = operation_of(request);
    bool lacks_a_piece = false;
    for (uint32_t i = 0; i < op->shape.pieces; i++) {
        lacks_a_piece |= ruct_msg_is_unmatched(&op->pieces[i].transfer);
    }
    ruct_p2p_describe_receive(&op->message.route, NULL, wait_reason);
    ruct_stall_prospect.is_futile &= lacks_a_piece;
    ruct_part_offer_to_give_up(request);
    ruct_wait_reason_add(wait_reason, ", in partitions");
}

static const ruct_request_kind receiving = {
    .start = start_receive, .destroy = destroy_receive, .describe = describe_receive};

static bool is_taken(uint32_t channel)
{
    operation *op;
    LIST_FOREACH(op, &receivers, link)
    {
        if (op->shape.channel == channel) {
            return true;
        }
    }
    return false;
}

/* There are fewer handles than channels, so one is always free. */
static uint32_t next_channel(void)
{
    _Static_assert(RUCT_HANDLE_SLOTS < CHANNELS, "each live request has a channel of its own");
    static uint64_t given;
    while (given >= CHANNELS && is_taken(given % CHANNELS)) {
        given++;
    }
    return given++ % CHANNELS;
}

static geometry choose_shape(const operation *op)
{
    size_t total = op->message.data.bytes;
    geometry shape = {.cuts = 1, .pieces = 1, .channel = next_channel()};
    if (total > 0) {
        shape.unit = ruct_divide_up((size_t)op->partitions, PIECES_MAX) * partition_bytes(op);
        shape.pieces = (uint32_t)ruct_divide_up(total, shape.unit);
    }
    while (2 * shape.pieces <= PIECES_MAX && shape.unit / shape.cuts >= 2 * CUT_BYTES_MIN) {
        shape.cuts *= 2;
        shape.pieces *= 2;
    }
    return shape;
}

/* If the offer is lost, so is its peer or the link, and the pieces' own fate reports that. */
static ruct_error send_offer(operation *op)
{
    const ruct_route *route = &op->message.route;
    offer *made;
    RUCT_TRY(ruct_part_allocate_pieces(op));
    RUCT_TRY(ruct_part_make_offer(route, &made));
    made->payload = op->shape;
    ruct_data data = ruct_data_of_bytes(&made->payload, sizeof(geometry));
    ruct_tag tag = ruct_tag_make(RUCT_CONTEXT_SUBGROUP, route->comm->rank, route->tag);
    ruct_msg_send(ruct_member_destination(peer_of(route), tag), &data, false, &made->transfer);
    ruct_error error =
        made->transfer.error == RUCT_PENDING ? RUCT_OK : ruct_msg_result(&made->transfer);
    ruct_transfer_follow(&made->transfer, ruct_part_on_offer_end);
    return error;
}

ruct_error ruct_partitioned_receive(const ruct_p2p_args *message, int partitions,
                                    ruct_request **request)
{
    RUCT_TRY(ruct_part_make(&receiving, sizeof(operation), message, partitions, request));
    operation *op = operation_of(*request);
    op->shape = choose_shape(op);
    LIST_INSERT_HEAD(&receivers, op, link);
    ruct_error error = message->route.rank != RUCT_PROC_NULL ? send_offer(op) : RUCT_OK;
    if (error != RUCT_OK) {
        ruct_request_free(*request);
    }
    return error;
}

ruct_error ruct_partitioned_arrived(const ruct_request *request, int partition)
{
    if (request->kind != &receiving) {
        return ruct_fail(RUCT_ERR_REQUEST, "the request is not from MPI_Precv_init");
    }
    const operation *op = operation_of(request);
    RUCT_TRY(ruct_part_check_partition(op, partition));
    if (request->state == RUCT_REQUEST_INACTIVE || op->message.route.rank == RUCT_PROC_NULL) {
        return RUCT_OK;
    }
    size_t bytes = partition_bytes(op);
    size_t from = (size_t)partition * bytes;
    uint32_t last = piece_at(op, from + RUCT_MAX(bytes, 1) - 1);
    for (uint32_t i = piece_at(op, from); i <= last; i++) {
        const ruct_transfer *transfer = &op->pieces[i].transfer;
        RUCT_TRY(transfer->error == RUCT_PENDING ? RUCT_PENDING
                                                 : ruct_part_result_of(op, transfer));
    }
    return RUCT_OK;
}

/* Pieces that have been sent fail by themselves. */
void ruct_partitioned_review(void)
{
    ruct_part_review_offers();
    ruct_part_review_senders();
    for (operation *op = LIST_FIRST(&receivers), *next; op != NULL; op = next) {
        next = LIST_NEXT(op, link);
        if (op->request.state == RUCT_REQUEST_ACTIVE) {
            op->open++;
            for (uint32_t i = 0; i < op->shape.pieces; i++) {
                ruct_p2p_review_receive(&op->message.route, &op->pieces[i].transfer);
            }
            ruct_part_close_piece(op);
        }
    }
}
