#include "core/partitioned.h"

#include "gpu/memory.h"
#include "progress/helper.h"
#include "progress/progress.h"

#include <stdlib.h>
#include <sys/queue.h>

/* A piece's tag is channel:23 | piece:8. The receiver picks the channel, so the tag needs no
 * source, and has one that no rank has. That keeps it apart from an offer, which has the program's
 * tag. */
enum {
    PIECE_BITS = 8,
    PIECES_MAX = 1 << PIECE_BITS,
    CHANNELS = 1 << (31 - PIECE_BITS),
    NO_SOURCE = 0xffff,
};

/* A long partition is cut further, so that a sender with more partitions can send early too. */
#define CUT_BYTES_MIN (256 * RUCT_KIB)

/* What an offer says. Piece i begins at byte i * unit / cuts, and the last runs to the end. */
typedef struct {
    uint64_t unit; /* A whole number of the receiver's partitions. */
    uint32_t cuts;
    uint32_t pieces;
    uint32_t channel;
    uint32_t unused;
} geometry;

typedef struct operation operation;

/* It outlives a request that is freed early, since later ones must not take its place. */
typedef struct offer {
    ruct_transfer transfer;
    geometry payload;
    ruct_route route;
    operation *sender; /* NULL at the receiver, and once the request is gone. */
    LIST_ENTRY(offer) link;
} offer;

typedef struct {
    ruct_transfer transfer;
    operation *op;
    size_t unready; /* The bytes that its sender has yet to mark. */
} piece;

struct operation {
    ruct_request request;
    ruct_p2p_args message;
    int partitions;
    geometry shape;
    piece *pieces; /* A sender has none until it has taken the offer. */
    uint32_t open; /* The pieces of this round that have not ended. */
    const ruct_transfer *failed;
    LIST_ENTRY(operation) link; /* In `receivers`, or in `early_senders`. */

    /* Only a sender's. */
    offer *offer; /* NULL for MPI_PROC_NULL. */
    int unready;
    bool ready[];
};

static LIST_HEAD(, offer) offers;            /* Under way, in either direction. */
static LIST_HEAD(, operation) receivers;     /* Active or not. */
static LIST_HEAD(, operation) early_senders; /* Started before they had an offer. */

static operation *operation_of(const ruct_request *request)
{
    return (operation *)request;
}

static const ruct_member *peer_of(const ruct_route *route)
{
    return &route->comm->peers[route->rank];
}

/* The address may have passed to another kind of memory. */
static ruct_error classify_again(operation *op)
{
    op->message.data.memory = NULL;
    return op->message.data.bytes > 0 ? ruct_gpu_locate(&op->message.data) : RUCT_OK;
}

/* Pieces */

static size_t partition_bytes(const operation *op)
{
    return op->message.data.bytes / (size_t)RUCT_MAX(op->partitions, 1);
}

static size_t start_of(const operation *op, uint32_t index)
{
    size_t total = op->message.data.bytes;
    return index == op->shape.pieces ? total
                                     : RUCT_MIN(index * op->shape.unit / op->shape.cuts, total);
}

static ruct_data data_of(const operation *op, uint32_t index)
{
    size_t start = start_of(op, index);
    return ruct_data_part(&op->message.data, start, start_of(op, index + 1) - start);
}

static uint32_t piece_at(const operation *op, size_t byte)
{
    uint32_t last = op->shape.pieces - 1;
    return last == 0 ? 0
                     : (uint32_t)RUCT_MIN(((byte + 1) * op->shape.cuts - 1) / op->shape.unit, last);
}

static ruct_tag tag_of(const operation *op, uint16_t context, uint32_t index)
{
    return ruct_tag_make(context | RUCT_CONTEXT_SUBGROUP, NO_SOURCE,
                         (int)(op->shape.channel << PIECE_BITS | index));
}

static ruct_error allocate_pieces(operation *op)
{
    op->pieces = calloc(op->shape.pieces, sizeof *op->pieces);
    return op->pieces != NULL ? RUCT_OK : ruct_fail_no_memory("a partitioned message");
}

static ruct_error result_of(const operation *op, const ruct_transfer *transfer)
{
    if (transfer->error == RUCT_ERR_TRUNCATE) {
        return ruct_fail(RUCT_ERR_TRUNCATE,
                         "rank %d sent a partitioned message with tag %d that is longer than the "
                         "buffer of %zu bytes",
                         op->message.route.rank, op->message.route.tag, op->message.data.bytes);
    }
    return ruct_msg_result(transfer);
}

/* This may destroy the request. */
static void close_piece(operation *op)
{
    if (--op->open == 0) {
        ruct_request_end(&op->request, op->failed != NULL ? result_of(op, op->failed) : RUCT_OK);
    }
}

static void on_piece_end(ruct_transfer *transfer)
{
    operation *op = RUCT_CONTAINER(transfer, piece, transfer)->op;
    if (transfer->error != RUCT_OK && op->failed == NULL) {
        op->failed = transfer;
    }
    close_piece(op);
}

/* Offers */

static ruct_error make_offer(const ruct_route *route, offer **made)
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

static void on_offer_end(ruct_transfer *transfer)
{
    offer *ended = RUCT_CONTAINER(transfer, offer, transfer);
    LIST_REMOVE(ended, link);
    ruct_comm_release(ended->route.comm);
    ruct_progress_made();
    if (ended->sender == NULL) {
        free(ended);
    }
}

/* The sender */

static void send_piece(operation *op, uint32_t index)
{
    ruct_data data = data_of(op, index);
    ruct_transfer *transfer = &op->pieces[index].transfer;
    if (ruct_team_is_revoked(&op->message.route.comm->team)) {
        ruct_msg_refuse(transfer, RUCT_CAUSE_REVOKED);
    } else {
        ruct_msg_send_after_kernels(
            ruct_member_destination(peer_of(&op->message.route), tag_of(op, 0, index)), &data,
            false, transfer);
    }
    ruct_transfer_follow(transfer, on_piece_end);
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
    for (uint32_t i = 0; i < op->shape.pieces; i++) {
        if (data_of(op, i).bytes == 0) {
            send_piece(op, i);
        }
    }
    close_piece(op);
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
    return allocate_pieces(op);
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
    }
}

static bool has_offer(const operation *op)
{
    return op->offer->transfer.error != RUCT_PENDING;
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
        close_piece(op);
    }
}

static void offer_to_give_up(const ruct_request *request)
{
    ruct_stall_prospect.give_up = give_up;
    ruct_stall_prospect.subject = operation_of(request);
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
    offer_to_give_up(request);
    if (!has_offer(op)) {
        ruct_wait_reason_add(wait_reason, ", with MPI_Precv_init");
    }
}

static const ruct_request_kind sending = {
    .start = start_send, .destroy = destroy_send, .describe = describe_send};

static ruct_error make(const ruct_request_kind *kind, size_t size, const ruct_p2p_args *message,
                       int partitions, ruct_request **request)
{
    RUCT_TRY(ruct_request_create(kind, size, message->route.comm, request));
    ruct_request_hold(*request, message->type);
    (*request)->persistent = true;
    operation *op = operation_of(*request);
    *op = (operation){.request = **request, .message = *message, .partitions = partitions};
    return RUCT_OK;
}

ruct_error ruct_partitioned_send(const ruct_p2p_args *message, int partitions,
                                 ruct_request **request)
{
    const ruct_route *route = &message->route;
    RUCT_TRY(make(&sending, sizeof(operation) + (size_t)partitions * sizeof(bool), message,
                  partitions, request));
    if (route->rank == RUCT_PROC_NULL) {
        return RUCT_OK;
    }
    operation *op = operation_of(*request);
    ruct_error error = make_offer(route, &op->offer);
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
    ruct_transfer_follow(&op->offer->transfer, on_offer_end);
    return RUCT_OK;
}

static ruct_error check_partition(const operation *op, int64_t partition)
{
    if (partition < 0 || partition >= op->partitions) {
        return ruct_fail(RUCT_ERR_ARG, "there is no partition %lld: the request has %d",
                         (long long)partition, op->partitions);
    }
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
    RUCT_TRY(classify_again(op));
    bool under_way = request->state == RUCT_REQUEST_ACTIVE && op->pieces != NULL;
    for (int64_t i = 0; i < count; i++) {
        int64_t partition = list != NULL ? list[i] : first + i;
        RUCT_TRY(check_partition(op, partition));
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

/* The receiver */

static void on_piece_received(ruct_transfer *transfer)
{
    ruct_status *status = &RUCT_CONTAINER(transfer, piece, transfer)->op->request.status;
    if (transfer->error == RUCT_OK || transfer->error == RUCT_ERR_TRUNCATE) {
        status->bytes += RUCT_MIN(transfer->envelope.bytes, transfer->data.bytes);
    }
    on_piece_end(transfer);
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
    RUCT_TRY(classify_again(op));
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
    close_piece(op);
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
    offer_to_give_up(request);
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
    RUCT_TRY(allocate_pieces(op));
    RUCT_TRY(make_offer(route, &made));
    made->payload = op->shape;
    ruct_data data = ruct_data_of_bytes(&made->payload, sizeof(geometry));
    ruct_tag tag = ruct_tag_make(RUCT_CONTEXT_SUBGROUP, route->comm->rank, route->tag);
    ruct_msg_send(ruct_member_destination(peer_of(route), tag), &data, false, &made->transfer);
    ruct_error error =
        made->transfer.error == RUCT_PENDING ? RUCT_OK : ruct_msg_result(&made->transfer);
    ruct_transfer_follow(&made->transfer, on_offer_end);
    return error;
}

ruct_error ruct_partitioned_receive(const ruct_p2p_args *message, int partitions,
                                    ruct_request **request)
{
    RUCT_TRY(make(&receiving, sizeof(operation), message, partitions, request));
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
    RUCT_TRY(check_partition(op, partition));
    if (request->state == RUCT_REQUEST_INACTIVE || op->message.route.rank == RUCT_PROC_NULL) {
        return RUCT_OK;
    }
    size_t bytes = partition_bytes(op);
    size_t from = (size_t)partition * bytes;
    uint32_t last = piece_at(op, from + RUCT_MAX(bytes, 1) - 1);
    for (uint32_t i = piece_at(op, from); i <= last; i++) {
        const ruct_transfer *transfer = &op->pieces[i].transfer;
        RUCT_TRY(transfer->error == RUCT_PENDING ? RUCT_PENDING : result_of(op, transfer));
    }
    return RUCT_OK;
}

/* Deaths, and the end of the job */

/* Sends to a dead rank fail by themselves, so only receives are looked at. */
void ruct_partitioned_review(void)
{
    for (offer *waiting = LIST_FIRST(&offers), *next; waiting != NULL; waiting = next) {
        next = LIST_NEXT(waiting, link);
        ruct_p2p_review_receive(&waiting->route, &waiting->transfer);
    }
    for (operation *op = LIST_FIRST(&receivers), *next; op != NULL; op = next) {
        next = LIST_NEXT(op, link);
        if (op->request.state == RUCT_REQUEST_ACTIVE) {
            op->open++;
            for (uint32_t i = 0; i < op->shape.pieces; i++) {
                ruct_p2p_review_receive(&op->message.route, &op->pieces[i].transfer);
            }
            close_piece(op);
        }
    }
}

void ruct_partitioned_finish(void)
{
    ruct_progress_remove(&poller);
    for (offer *waiting = LIST_FIRST(&offers), *next; waiting != NULL; waiting = next) {
        next = LIST_NEXT(waiting, link);
        ruct_msg_cancel_receive(&waiting->transfer);
    }
}
