/* One send or receive in progress. It belongs to its caller, who keeps it and its data in place
 * until it has ended. */
#pragma once

#include "datatype/data.h"
#include "msg/match_table.h"
#include "msg/packet.h"

#include <sys/queue.h>

typedef enum {
    RUCT_TRANSFER_POSTED,    /* A receive that waits to be matched. */
    RUCT_TRANSFER_FILLING,   /* One that takes its peer's MORE. */
    RUCT_TRANSFER_PULLING,   /* One in its peer's `pulls`. */
    RUCT_TRANSFER_IN_BULK,   /* One that UCX fills. */
    RUCT_TRANSFER_DEFERRED,  /* One that has matched, and waits for the program's kernels. */
    RUCT_TRANSFER_UNPACKING, /* One that waits only for its own copies on the GPU. */

    RUCT_TRANSFER_QUEUED,    /* A send in its peer's `envelopes`, of which nothing has left. */
    RUCT_TRANSFER_RECALLING, /* The same, but what is to leave is a RECALL. */
    RUCT_TRANSFER_EAGER,     /* The first in `envelopes`, with MORE to come. */
    RUCT_TRANSFER_STREAMING, /* One in `streams`. */
    RUCT_TRANSFER_SENT,      /* One in no queue. It may still wait for an answer, or for UCX. */
} ruct_transfer_state;

typedef struct ruct_transfer {
    ruct_error error; /* RUCT_PENDING until it ends. */
    bool cancelled;
    ruct_envelope envelope; /* Of the message that a receive matched. */
    /* Starting a transfer clears this; set it while the transfer is pending. It runs inside the
     * poller, may free the transfer, and must neither enter the wait loop nor start another. */
    void (*on_end)(struct ruct_transfer *transfer);

    /* The rest is this layer's own. */
    ruct_transfer_state state;
    ruct_data data;
    struct ruct_peer *peer;
    size_t length; /* The bytes that are to move, which for a receive may be more than fit. */
    size_t moved;
    struct ruct_device_transfer *device; /* NULL if the data is the host's. */
    ruct_error copy_error;               /* Once it is a failure, the data is left alone. */
    int abandoned_for;                   /* A cause from bootstrap/deaths.h, if it was. */
    const char *cause;                   /* Of any other failure but truncation. */
    union {
        ruct_match_node node;
        TAILQ_ENTRY(ruct_transfer) queue;
    };
    union {
        struct {
            uint64_t order;          /* Of posting. */
            ruct_send_handle handle; /* Of the send that it pulls. */
            ruct_wildcards wildcards;
        } receive;
        struct {
            ruct_send_handle handle;
            ruct_send_handle cleared; /* The handle that it had, by which its DATA is known. */
            uint64_t bulk_tag;        /* 0 unless UCX is to move the payload. */
            int64_t recall_until;
            uint32_t epoch;
            uint32_t serial;
            unsigned in_flight; /* Packets that UCX has not finished with. */
            bool synchronous;
            bool cancel_wanted;
            bool answered; /* Its receiver has matched it, or dropped it. */
            bool dropped;
            bool is_active; /* It begins a ruct_active_send. */
        } send;
    };
} ruct_transfer;

typedef TAILQ_HEAD(, ruct_transfer) ruct_transfer_queue;

/* Sets `on_end` for a transfer that has just been started, and calls it if that has ended. */
static inline void ruct_transfer_follow(ruct_transfer *transfer,
                                        void (*on_end)(ruct_transfer *transfer))
{
    transfer->on_end = on_end;
    if (transfer->error != RUCT_PENDING) {
        on_end(transfer);
    }
}
