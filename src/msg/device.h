/* Transfers of device data. They wait for the program's kernels without holding others up, and
 * between ranks of one host they stay on the devices.
 *
 * The sender packs into its pool (gpu/pool.h), which the receiver maps and unpacks from. Each side
 * polls its own copies and then tells the other, so no GPU ever waits for another process.
 *
 *     once          POOL ...               ->
 *                                          <-  MAPPED, with yes or no
 *     eager         POOLED                 ->
 *                                          <-  FREED, when it has been received or dropped
 *     rendezvous    REQUEST                ->
 *                                          <-  CLEAR_POOLED, or CLEAR for the host's memory
 *                   DATA_POOLED ...        ->
 *                                          <-  FREED, for each
 *
 * Whatever cannot go that way is staged (bounce_buffer.h) or given to UCX (bulk.h). None of this
 * is inlined, since the bindings flatten all that they can reach.
 */
#pragma once

#include "gpu/pool.h"
#include "msg/bounce_buffer.h"
#include "msg/peer.h"

/* A copy to or from a pool's buffer. */
typedef struct ruct_device_copy {
    TAILQ_ENTRY(ruct_device_copy) link;
    ruct_transfer *transfer;
    ruct_gpu_mark *done;
    ruct_gpu_buffer buffer;
    size_t size;
} ruct_device_copy;

typedef TAILQ_HEAD(, ruct_device_copy) ruct_device_copies;

/* Every pending transfer of device data has one. */
typedef struct ruct_device_transfer {
    ruct_gpu_mark *kernels; /* Until it has passed, the data is not touched. */
    ruct_bounce_buffer *bounce;

    /* A send's. */
    bool pooled;              /* It may go through the pool. */
    ruct_device_copies packs; /* Those of which the receiver has not been told. */
    size_t packed;
    int64_t waiting_since; /* For `kernels`, and later for room in the pool. */

    /* A receive's. */
    unsigned unpacks;
    ruct_unexpected *message; /* What it has matched, while it is deferred. */
} ruct_device_transfer;

/* What is kept for a peer with which either rank has shared its pool. */
typedef struct ruct_device_peer {
    /* Of this rank's pool. */
    uint32_t offered; /* The serial of the bank that it has been told of. */
    enum {
        RUCT_POOL_UNANSWERED,
        RUCT_POOL_MAPPED,
        RUCT_POOL_REFUSED,
    } answer;
    int64_t offered_at;
    size_t chunk_bytes; /* What it holds of RUCT_GPU_POOL_CHUNKS. */

    /* Of its pool. */
    ruct_gpu_export exported;
    ruct_gpu_export incoming;    /* While its parts arrive. */
    ruct_gpu_context *mapped_in; /* The latest context to map it; NULL while none has. */
} ruct_device_peer;

/* device_peer.c */

/* Tells the peer of the pool if it has not been told. False if data of this context cannot reach it
 * that way. */
RUCT_NOINLINE bool ruct_device_offer_pool(ruct_peer *peer, ruct_gpu_context *context);

/* The address of the peer's pool for this context's kernels, or NULL. */
RUCT_NOINLINE char *ruct_device_map_pool(ruct_peer *peer, ruct_gpu_context *context);

/* A view of one of its buffers, in any context that can read it. */
RUCT_MUST_USE RUCT_NOINLINE ruct_error ruct_device_view_buffer(ruct_peer *peer,
                                                               ruct_gpu_buffer buffer, size_t size,
                                                               ruct_data *view);

/* Handles POOL and MAPPED. */
RUCT_MUST_USE RUCT_NOINLINE ruct_error ruct_device_take_pool_news(ruct_peer *peer,
                                                                  ruct_packet_kind kind,
                                                                  const ruct_packet *packet);

/* device_send.c */

/* For a send that is about to be queued. */
RUCT_NOINLINE void ruct_device_begin_send(ruct_transfer *send, bool after_kernels);

/* For the first of its peer's `envelopes`. Gives false if it must wait. `*kind` comes in as the
 * envelope that it would have without a pool. */
RUCT_NOINLINE bool ruct_device_choose_envelope(ruct_transfer *send, ruct_packet_kind *kind);

/* Puts a send that has been packed as a whole. False if the link has no room. */
RUCT_NOINLINE bool ruct_device_put_whole(ruct_transfer *send);

RUCT_NOINLINE void ruct_device_take_clear(ruct_transfer *send, ruct_packet_kind kind,
                                          const ruct_packet *packet);

/* Moves one of its peer's `streams` on. True if the rest of it, if any, is to go as DATA now. */
RUCT_NOINLINE bool ruct_device_stream(ruct_transfer *send);

/* For FREED. */
RUCT_NOINLINE void ruct_device_take_back(ruct_peer *peer, ruct_gpu_buffer buffer);

/* Takes back all that a dead peer holds. */
RUCT_NOINLINE void ruct_device_reclaim(ruct_peer *peer);

/* For a send that ends early. */
RUCT_NOINLINE void ruct_device_drop_packs(ruct_transfer *send);

/* device_receive.c */

/* For a receive that has matched a message of this peer's. False if it must be deferred. */
RUCT_NOINLINE bool ruct_device_may_receive(ruct_peer *peer, ruct_transfer *receive);

/* Gives the receive its claimed message once the program's kernels have ended. */
RUCT_NOINLINE void ruct_device_defer(ruct_transfer *receive, ruct_unexpected *message);

/* Drops that message instead. */
RUCT_NOINLINE void ruct_device_undefer(ruct_transfer *receive);

/* For a receive that is about to ask for its payload: the serial of its peer's pool, or 0 if it
 * cannot unpack from there. */
RUCT_NOINLINE uint32_t ruct_device_pool_to_ask_for(ruct_transfer *receive);

RUCT_MUST_USE RUCT_NOINLINE ruct_error ruct_device_check_buffer(const ruct_peer *peer,
                                                                ruct_gpu_buffer buffer,
                                                                size_t size);

/* Takes the next bytes of a receive, in any memory, from such a buffer, and frees that. */
RUCT_NOINLINE void ruct_device_take_buffer(ruct_transfer *receive, ruct_gpu_buffer buffer,
                                           size_t size);

/* Ends a receive that has taken all its bytes and is in no queue, now or when they are in place. */
RUCT_NOINLINE void ruct_device_end_receive(ruct_transfer *receive);

/* Blocks until no copy for the receive is under way. */
RUCT_NOINLINE void ruct_device_finish_unpacks(const ruct_transfer *receive);

/* For a pool that the peer has replaced. Blocks until no copy from it is under way, and saves the
 * messages that still lie there, but for those that the program holds from MPI_Mprobe. */
RUCT_NOINLINE void ruct_device_leave_pool(ruct_peer *peer);

/* Moves on the transfers that wait for the device alone. True if any is left. */
RUCT_NOINLINE bool ruct_device_poll(void);
