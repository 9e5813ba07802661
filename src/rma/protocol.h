/* All that a window's ranks send each other, as active messages (msg/active.h).
 *
 *     origin                                  target
 *     [LAYOUT] PUT or ACCUMULATE         ->
 *                                        <-   DONE, if the request has ACKNOWLEDGE
 *     [LAYOUT] GET, FETCH or SWAP        ->
 *                                        <-   DATA ...
 *     LOCK                               ->
 *                                        <-   GRANTED, when it has the lock for the origin
 *     WHO_HOLDS, if that takes long      ->
 *                                        <-   HOLDERS
 *     FLUSH or UNLOCK                    ->
 *                                        <-   DONE, as above
 *                                        <-   POSTED
 *     COMPLETED                          ->
 *
 * A target serves an origin's requests in order, which gives accumulates their order. It answers
 * one for memory that it does not have with REFUSED. DONE, GRANTED, HOLDERS and the REFUSED of a
 * write may overtake DATA.
 *
 * The target copies the old data of a FETCH, and holds the copy until it has left. To bound that
 * memory, a long FETCH is sent as one message for each piece, all with the same header and with no
 * other access between them, and the origin keeps only a few pieces ahead of the DATA.
 */
#pragma once

#include "msg/active.h"

typedef enum {
    RUCT_RMA_LAYOUT, /* A ruct_layout, for the next request. */
    RUCT_RMA_PUT,
    RUCT_RMA_ACCUMULATE,
    RUCT_RMA_GET,
    RUCT_RMA_FETCH, /* An accumulate that gives the old data. Under NO_OP it has no payload. */
    RUCT_RMA_SWAP,  /* With the new value and the expected one. */
    RUCT_RMA_FLUSH,
    RUCT_RMA_LOCK,
    RUCT_RMA_WHO_HOLDS,
    RUCT_RMA_UNLOCK,
    RUCT_RMA_COMPLETED,

    RUCT_RMA_DATA,    /* The next bytes for the oldest fetch. */
    RUCT_RMA_DONE,    /* With every write up to `serial`. */
    RUCT_RMA_REFUSED, /* With the request's `offset` and `bytes`. */
    RUCT_RMA_GRANTED,
    RUCT_RMA_HOLDERS, /* `bytes` ranks hold the lock, of which `offset` is one. */
    RUCT_RMA_POSTED,
} ruct_rma_kind;

enum {
    RUCT_RMA_ACKNOWLEDGE = 1,
    RUCT_RMA_HAS_LAYOUT = 2,
    RUCT_RMA_OF_FETCH = 4,    /* What was refused ends the oldest fetch. */
    RUCT_RMA_AFTER_DEATH = 8, /* It was refused because the job's rank `offset` has died. */
};

typedef struct {
    uint16_t context; /* The receiver's, for the window's communicator. */
    uint16_t source;  /* A rank of the window. */
    uint32_t epoch;   /* Of that context. */
    uint8_t kind;
    uint8_t flags;
    uint8_t op; /* With `type`, a ruct_rma_op. In LOCK and UNLOCK, a ruct_rma_lock_hold. */
    uint8_t type;
    uint32_t serial; /* Counts the origin's writes to this target. */
    int64_t offset;  /* In bytes, from the start of the target's part; or an address. */
    uint64_t bytes;  /* Of the target's data, packed. */
} ruct_rma_header;

/* The bytes of a piece of a FETCH, whose elements have `unit` bytes. */
static inline size_t ruct_rma_fetch_piece(size_t unit)
{
    return RUCT_MIB - RUCT_MIB % unit;
}

_Static_assert(sizeof(ruct_rma_header) == RUCT_ACTIVE_HEADER, "a header has another size");
