/* What this layer keeps for each rank that this one has talked to, itself included, and the state
 * that its files share. Nothing outside src/msg includes this.
 *
 * Handling a packet never sends one. It queues the answer and marks the peer busy, and the poller
 * then flushes the busy peers. So no link is entered twice.
 */
#pragma once

#include "base/byte_queue.h"
#include "msg/msg.h"
#include "progress/progress.h"
#include "shm/channel.h"

typedef struct ruct_peer ruct_peer;

/* How packets reach a peer. */
typedef struct {
    /* Sends a packet, with as many of the next bytes of `source` as suit the link, and adds them to
     * `source->moved`. `source` may be NULL. Gives false, having
     * done nothing, if there is no room for now. */
    bool (*put)(ruct_peer *peer, ruct_packet_kind kind, const ruct_packet *packet,
                ruct_transfer *source);
} ruct_link;

extern const ruct_link ruct_link_self, ruct_link_shm, ruct_link_ucx;

/* No link cuts a payload of up to so many bytes into several packets. */
#define RUCT_LINK_WHOLE_MAX (RUCT_RING_INLINE_MAX - sizeof(ruct_packet))

struct ruct_peer {
    ruct_channel *channel; /* NULL unless the link is ruct_link_shm. */
    int rank;              /* In the job. */
    uint64_t serial;       /* Of the latest message to it. */
    int64_t credit;
    ruct_transfer_queue envelopes;

    ruct_transfer *filling;
    size_t owed;   /* Credit that it has used, and not got back. */
    size_t window; /* Its credit when none is owed. */
    size_t stored; /* What its unexpected messages cost. */
    bool deferred; /* The oldest record in its ring was unexpected, and was left there. */

    bool busy;
    uint8_t misfits;      /* Its messages that were too long for its window. */
    bool ignores_recalls; /* It let one time out, and has not answered since. */
    const ruct_link *link;
    ruct_peer *next_busy;
    ruct_byte_queue answers; /* Packets without a payload, which overtake the queues of sends. */
    ruct_transfer_queue streams;
    ruct_transfer_queue pulls;
    size_t pulled;      /* The length of all those. */
    size_t pulled_peak; /* Its most since it was last 0. */
    ruct_copy_policy copy_policy;
    struct ruct_ucx_peer *ucx;
    struct ruct_device_peer *device; /* NULL until either rank offers its GPU's pool. */

    char *failure; /* Why its link has broken, or NULL. */
    int64_t failed_at;
    uint64_t confirmed; /* `serial` as of the latest ruct_msg_confirm_delivery. */

    /* For msg/farewell.h. */
    bool is_watched;    /* This rank has asked it. */
    bool has_finalized; /* It has answered. */
    bool is_watching;   /* It has asked this rank. */
    ruct_peer *next_watcher;
};

extern struct ruct_msg_state {
    ruct_peer **peers; /* By rank of the job; NULL until first used. */
    ruct_peer *busy;
    size_t eager_max;
    size_t short_max;      /* The longest message that may go as RUCT_PACKET_SHORT. */
    size_t long_transfers; /* Receives that need a rendezvous, and sends that wait for an answer. */
    int64_t polled_in;     /* The coarse clock, at the latest poll by ruct_msg_poll_if_due. */
    size_t orphans;        /* Sends that go on from a copy. */
    bool needs_review;     /* Something waits for a time: see review() in msg.c. */
    ruct_msg_fatal_handler *on_fatal;
} ruct_msg;

RUCT_COLD RUCT_MUST_USE ruct_error ruct_peer_create(int rank, ruct_peer **peer);
void ruct_peer_destroy(ruct_peer *peer);

RUCT_MUST_USE static inline ruct_error ruct_peer_get(int rank, ruct_peer **peer)
{
    *peer = ruct_msg.peers[rank];
    return RUCT_LIKELY(*peer != NULL) ? RUCT_OK : ruct_peer_create(rank, peer);
}

static inline void ruct_peer_mark_busy(ruct_peer *peer)
{
    if (!peer->busy) {
        peer->busy = true;
        peer->next_busy = ruct_msg.busy;
        ruct_msg.busy = peer;
    }
}

static inline bool ruct_msg_has_work(void)
{
    return ruct_progress_pending > 0 || ruct_msg.busy != NULL;
}

/* Moves packets in both directions, and reviews nothing. */
void ruct_msg_poll_links(void);

/* Queues a packet without a payload. */
void ruct_peer_answer(ruct_peer *peer, ruct_packet_kind kind, ruct_packet packet);

/* Sends what its link has room for. True if nothing is left. */
bool ruct_peer_flush(ruct_peer *peer);

/* Handles a packet of any kind, whose fields are not trusted. */
RUCT_MUST_USE ruct_error ruct_peer_handle(ruct_peer *peer, ruct_packet_kind kind,
                                          const ruct_packet *packet, const char *payload,
                                          size_t size);

RUCT_COLD RUCT_MUST_USE ruct_error ruct_peer_malformed(const ruct_peer *peer, const char *what);

/* Ends the job unless `error` is RUCT_OK. */
static inline void ruct_msg_require(ruct_error error)
{
    if (RUCT_UNLIKELY(error != RUCT_OK)) {
        ruct_msg.on_fatal(ruct_error_message());
        __builtin_unreachable();
    }
}

/* The same if there is no memory. */
void *ruct_msg_allocate(size_t size, const char *what);
