/* What the sender and the receiver of a partitioned message share: its pieces and its offer. Only
 * this folder includes it; core/partitioned.h describes the protocol. */
#pragma once

#include "core/partitioned.h"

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
    offer *offer;                   /* NULL for MPI_PROC_NULL. */
    LIST_ENTRY(operation) in_round; /* From the start of a round until all partitions are ready. */
    int unready;
    bool ready[];
};

static inline operation *operation_of(const ruct_request *request)
{
    return (operation *)request;
}

static inline const ruct_member *peer_of(const ruct_route *route)
{
    return &route->comm->peers[route->rank];
}

static inline size_t partition_bytes(const operation *op)
{
    return op->message.data.bytes / (size_t)RUCT_MAX(op->partitions, 1);
}

static inline size_t start_of(const operation *op, uint32_t index)
{
    size_t total = op->message.data.bytes;
    return index == op->shape.pieces ? total
                                     : RUCT_MIN(index * op->shape.unit / op->shape.cuts, total);
}

static inline ruct_data data_of(const operation *op, uint32_t index)
{
    size_t start = start_of(op, index);
    return ruct_data_part(&op->message.data, start, start_of(op, index + 1) - start);
}

static inline uint32_t piece_at(const operation *op, size_t byte)
{
    uint32_t last = op->shape.pieces - 1;
    return last == 0 ? 0
                     : (uint32_t)RUCT_MIN(((byte + 1) * op->shape.cuts - 1) / op->shape.unit, last);
}

static inline ruct_tag tag_of(const operation *op, uint16_t context, uint32_t index)
{
    return ruct_tag_make(context | RUCT_CONTEXT_SUBGROUP, NO_SOURCE,
                         (int)(op->shape.channel << PIECE_BITS | index));
}

static inline bool has_offer(const operation *op)
{
    return op->offer->transfer.error != RUCT_PENDING;
}

/* The address may have passed to another kind of memory. */
RUCT_MUST_USE ruct_error ruct_part_classify_again(operation *op);

RUCT_MUST_USE ruct_error ruct_part_allocate_pieces(operation *op);
RUCT_MUST_USE ruct_error ruct_part_result_of(const operation *op, const ruct_transfer *transfer);

/* This may destroy the request. */
void ruct_part_close_piece(operation *op);

void ruct_part_on_piece_end(ruct_transfer *transfer);
RUCT_MUST_USE ruct_error ruct_part_make_offer(const ruct_route *route, offer **made);
void ruct_part_on_offer_end(ruct_transfer *transfer);
void ruct_part_offer_to_give_up(const ruct_request *request);
RUCT_MUST_USE ruct_error ruct_part_make(const ruct_request_kind *kind, size_t size,
                                        const ruct_p2p_args *message, int partitions,
                                        ruct_request **request);
RUCT_MUST_USE ruct_error ruct_part_check_partition(const operation *op, int64_t partition);

/* Ends the rounds that wait for MPI_Pready on a communicator that has been revoked. */
void ruct_part_review_senders(void);

/* These take every offer that is under way: after a death, and at the end of the job. */
void ruct_part_review_offers(void);
void ruct_part_cancel_offers(void);
