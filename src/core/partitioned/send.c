#include "core/partitioned/operation.h"

#include "bootstrap/deaths.h"
#include "progress/helper.h"
#include "progress/progress.h"

#include <stdlib.h>

static LIST_HEAD(, operation) early_senders; /* Started before they had an offer. */
static LIST_HEAD(, operation) senders_in_round;

static bool is_revoked(const operation *op)
{
    return ruct_team_is_revoked(&op->message.route.comm->team);
}

static void send_piece(operation *op, uint32_t index)
{
    ruct_data data = data_of(op, index);
    ruct_transfer *transfer = &op->pieces[index].transfer;
    if (is_revoked(op)) {
        ruct_msg_refuse(transfer, RUCT_CAUSE_REVOKED);
    } else {
        ruct_msg_send_after_kernels(
            ruct_member_destination(peer_of(&op->message.route), tag_of(op, 0, index)), &data,
            false, transfer);
    }
    ruct_transfer_follow(transfer, ruct_part_on_piece_end);
}

static void send_what_is_complete(operation *op, int partition)
{
    size_t from = (size_t)partition * partition_bytes(op);
    size_t end = from + partition_bytes(op);
    for (uint32_t i = piece_at(op, from); from < end; i++) {
        size_t bytes = RUCT_MIN(end, start_of(op, i + 1)) - from;
        from += bytes;
        op->pieces[i].unready -= bytes;
        if (bytes > 0 && op->pieces[i].unready == 0) {
            send_piece(op, i);
        }
    }
}

/* Once every partition is ready, the pieces that none touches go too. This may destroy the request.
 */
static void finish_round(operation *op)
{
    LIST_REMOVE(op, in_round);
    for (uint32_t i = 0; i < op->shape.pieces; i++) {
        if (data_of(op, i).bytes == 0) {
            send_piece(op, i);
        }
    }
    ruct_part_close_piece(op);
}

/* After a revocation, the rest of the pieces are refused as they are sent. */
static void cut_round_short(operation *op)
{
    for (int i = 0; i < op->partitions; i++) {
        if (!op->ready[i]) {
            op->ready[i] = true;
            send_what_is_complete(op, i);
        }
    }
    op->unready = 0;
    finish_round(op);
}

void ruct_part_review_senders(void)
{
    for (operation *op = LIST_FIRST(&senders_in_round), *next; op != NULL; op = next) {
        next = LIST_NEXT(op, in_round);
        if (is_revoked(op)) {
            cut_round_short(op);
        }
    }
}

static ruct_error accept_offer(operation *op)
{
    RUCT_TRY(ruct_msg_result(&op->offer->transfer));
    op->shape = op->offer->payload;
    if (op->shape.pieces < 1 || op->shape.pieces > PIECES_MAX || op->shape.cuts < 1 ||
        op->shape.cuts > PIECES_MAX || op->shape.channel >= CHANNELS ||
        (op->shape.unit == 0 && op->shape.pieces > 1)) {
        return ruct_fail(RUCT_ERR_TRANSPORT,
                         "rank %d sent a malformed offer for a partitioned message",
                         op->message.route.rank);
    }
    return ruct_part_allocate_pieces(op);
}

/* For a sender whose offer has ended. It stays open, as if by one more piece, until finish_round.
 */
static void begin_round(operation *op)
{
    ruct_error error = op->pieces == NULL ? accept_offer(op) : RUCT_OK;
    if (error != RUCT_OK) {
        ruct_request_end(&op->request, error);
        return;
    }
    op->open = op->shape.pieces + 1;
    LIST_INSERT_HEAD(&senders_in_round, op, in_round);
    for (uint32_t i = 0; i < op->shape.pieces; i++) {
        op->pieces[i].op = op;
        op->pieces[i].unready = data_of(op, i).bytes;
    }
    for (int i = 0; op->unready < op->partitions && i < op->partitions; i++) {
        if (op->ready[i]) {
            send_what_is_complete(op, i);
        }
    }
    if (op->unready == 0) {
        finish_round(op);
    } else if (is_revoked(op)) {
        cut_round_short(op);
    }
}

/* The end of one transfer may not start another, so a poller does, for as long as any may be due.
 */
static void poll_early_senders(void);

static bool none_is_due(void)
{
    operation *op;
    LIST_FOREACH(op, &early_senders, link)
    {
        if (has_offer(op)) {
            return false;
        }
    }
    return true;
}

static const ruct_poller poller = {.poll = poll_early_senders, .arm = none_is_due, .fd = -1};

static void poll_early_senders(void)
{
    for (operation *op = LIST_FIRST(&early_senders), *next; op != NULL; op = next) {
        next = LIST_NEXT(op, link);
        if (has_offer(op)) {
            LIST_REMOVE(op, link);
            begin_round(op);
        }
    }
    if (LIST_EMPTY(&early_senders)) {
        ruct_progress_remove(&poller);
    }
}

static ruct_error start_send(ruct_request *request)
{
    operation *op = operation_of(request);
    op->failed = NULL;
    op->unready = op->partitions;
    memset(op->ready, 0, (size_t)op->partitions * sizeof(bool));
    if (op->message.route.rank == RUCT_PROC_NULL) {
        ruct_request_end(request, RUCT_OK);
    } else if (has_offer(op)) {
        begin_round(op);
    } else {
        if (LIST_EMPTY(&early_senders)) {
            ruct_progress_add(&poller);
        }
        LIST_INSERT_HEAD(&early_senders, op, link);
    }
    return RUCT_OK;
}

static void destroy_send(ruct_request *request)
{
    operation *op = operation_of(request);
    if (op->offer != NULL && !has_offer(op)) {
        op->offer->sender = NULL;
    } else {
        free(op->offer);
    }
    free(op->pieces);
}

static void describe_send(const ruct_request *request, ruct_wait_reason *wait_reason)
{
    const operation *op = operation_of(request);
    if (op->unready > 0) {
        ruct_wait_reason_add(wait_reason, " for MPI_Pready on %d of %d partitions", op->unready,
                             op->partitions);
        return;
    }
    ruct_p2p_describe_send(&op->message.route, NULL, wait_reason);
    ruct_part_offer_to_give_up(request);
    if (!has_offer(op)) {
        ruct_wait_reason_add(wait_reason, ", with MPI_Precv_init");
    }
}

static const ruct_request_kind sending = {
    .start = start_send, .destroy = destroy_send, .describe = describe_send};

ruct_error ruct_partitioned_send(const ruct_p2p_args *message, int partitions,
                                 ruct_request **request)
{
    const ruct_route *route = &message->route;
    RUCT_TRY(ruct_part_make(&sending, sizeof(operation) + (size_t)partitions * sizeof(bool),
                            message, partitions, request));
    if (route->rank == RUCT_PROC_NULL) {
        return RUCT_OK;
    }
    operation *op = operation_of(*request);
    ruct_error error = ruct_part_make_offer(route, &op->offer);
    if (error != RUCT_OK) {
        ruct_request_free(*request);
        return error;
    }
    op->offer->sender = op;
    ruct_data data = ruct_data_of_bytes(&op->offer->payload, sizeof(geometry));
    ruct_tag tag = ruct_tag_make(ruct_team_context(&route->comm->team) | RUCT_CONTEXT_SUBGROUP,
                                 route->rank, route->tag);
    ruct_msg_receive(tag, RUCT_MATCH_EXACT, &data, &op->offer->transfer);
    ruct_p2p_review_receive(route, &op->offer->transfer);
    ruct_transfer_follow(&op->offer->transfer, ruct_part_on_offer_end);
    return RUCT_OK;
}

ruct_error ruct_partitioned_ready(ruct_request *request, const int *list, int first, int64_t count)
{
    if (request->kind != &sending) {
        return ruct_fail(RUCT_ERR_REQUEST, "the request is not from MPI_Psend_init");
    }
    if (request->state == RUCT_REQUEST_INACTIVE) {
        return ruct_fail(RUCT_ERR_REQUEST, "the request is not active; call MPI_Start first");
    }
    operation *op = operation_of(request);
    RUCT_TRY(is_revoked(op) ? ruct_deaths_blame(RUCT_CAUSE_REVOKED) : RUCT_OK);
    RUCT_TRY(ruct_part_classify_again(op));
    bool under_way = request->state == RUCT_REQUEST_ACTIVE && op->pieces != NULL;
    for (int64_t i = 0; i < count; i++) {
        int64_t partition = list != NULL ? list[i] : first + i;
        RUCT_TRY(ruct_part_check_partition(op, partition));
        if (op->ready[partition]) {
            return ruct_fail(RUCT_ERR_ARG, "partition %d is ready already", (int)partition);
        }
        op->ready[partition] = true;
        op->unready--;
        ruct_p2p_profile_send(&op->message.route, partition_bytes(op));
        if (under_way) {
            send_what_is_complete(op, (int)partition);
        }
        if (under_way && op->unready == 0) {
            finish_round(op);
        }
    }
    /* The offer may lie unread, and the program may not be back for long. */
    if (under_way) {
        ruct_request_poll_after_start();
    } else {
        ruct_helper_engage();
        ruct_progress_poll();
    }
    return RUCT_OK;
}

void ruct_partitioned_finish(void)
{
    ruct_progress_remove(&poller);
    ruct_part_cancel_offers();
}
