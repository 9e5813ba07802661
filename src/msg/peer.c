#include "msg/peer.h"

#include "bootstrap/bootstrap.h"
#include "bootstrap/deaths.h"
#include "msg/active.h"
#include "msg/device.h"
#include "msg/farewell.h"
#include "msg/flow.h"
#include "msg/link_ucx.h"
#include "msg/receive.h"
#include "msg/send.h"
#include "msg/unexpected.h"
#include "progress/progress.h"
#include "shm/join.h"

#include <stdlib.h>

typedef struct {
    ruct_packet packet;
    ruct_packet_kind kind;
} answer;

struct ruct_msg_state ruct_msg;

void *ruct_msg_allocate(size_t size, const char *what)
{
    void *memory = malloc(size);
    ruct_msg_require(memory != NULL ? RUCT_OK
                                    : ruct_fail(RUCT_ERR_NO_MEM,
                                                "out of memory for %s (%zu bytes); check ulimit -v",
                                                what, size));
    return memory;
}

static ruct_error choose_link(ruct_peer *peer)
{
    if (peer->rank == ruct_job.rank) {
        peer->link = &ruct_link_self;
        return RUCT_OK;
    }
    if (ruct_shm_rank_of(peer->rank) < 0) {
        peer->link = &ruct_link_ucx;
        return ruct_link_ucx_open(peer);
    }
    peer->link = &ruct_link_shm;
    RUCT_TRY(ruct_channel_open(ruct_shm_rank_of(peer->rank), &peer->channel));
    peer->channel->owner = peer;
    return RUCT_OK;
}

ruct_error ruct_peer_create(int rank, ruct_peer **peer)
{
    ruct_peer *made = calloc(1, sizeof *made);
    if (made == NULL) {
        return ruct_fail_no_memory("a peer");
    }
    made->rank = rank;
    TAILQ_INIT(&made->envelopes);
    TAILQ_INIT(&made->streams);
    TAILQ_INIT(&made->pulls);
    ruct_flow_open(made);
    ruct_error error = choose_link(made);
    if (error != RUCT_OK) {
        free(made);
        return error;
    }
    *peer = ruct_msg.peers[rank] = made;
    return RUCT_OK;
}

void ruct_peer_destroy(ruct_peer *peer)
{
    ruct_link_ucx_close(peer);
    ruct_byte_queue_clear(&peer->answers);
    free(peer->device);
    free(peer->failure);
    free(peer);
}

void ruct_peer_answer(ruct_peer *peer, ruct_packet_kind kind, ruct_packet packet)
{
    answer queued = {packet, kind};
    ruct_msg_require(ruct_byte_queue_append(&peer->answers, &queued, sizeof queued));
    ruct_peer_mark_busy(peer);
}

bool ruct_peer_flush(ruct_peer *peer)
{
    /* What is queued for such a peer is ended by the review of failures, or abandoned. */
    if (RUCT_UNLIKELY(peer->failure != NULL ||
                      (ruct_deaths.count > 0 && ruct_deaths_include(peer->rank)))) {
        ruct_byte_queue_clear(&peer->answers);
        return true;
    }
    while (peer->answers.length > 0) {
        answer next;
        memcpy(&next, ruct_byte_queue_front(&peer->answers), sizeof next);
        if (!peer->link->put(peer, next.kind, &next.packet, NULL)) {
            return false;
        }
        ruct_byte_queue_drop(&peer->answers, sizeof next);
        ruct_progress_made();
    }
    return ruct_send_flush(peer) && peer->answers.length == 0;
}

ruct_error ruct_peer_malformed(const ruct_peer *peer, const char *what)
{
    return ruct_fail(RUCT_ERR_TRANSPORT, "rank %d has sent a malformed packet: %s", peer->rank,
                     what);
}

ruct_error ruct_peer_handle(ruct_peer *peer, ruct_packet_kind kind, const ruct_packet *packet,
                            const char *payload, size_t size)
{
    switch (kind) {
    case RUCT_PACKET_EAGER:
    case RUCT_PACKET_REQUEST:
    case RUCT_PACKET_REQUEST_HELD:
    case RUCT_PACKET_REQUEST_BULK:
        return ruct_receive_envelope(peer, kind, packet, payload, size);
    case RUCT_PACKET_MORE:
        return ruct_receive_fragment(peer, peer->filling, payload, size);
    case RUCT_PACKET_DATA:
        return ruct_receive_fragment(peer, ruct_receive_find_pull(peer, packet->handle), payload,
                                     size);
    case RUCT_PACKET_RECALL:
        ruct_unexpected_recall(peer, packet);
        return RUCT_OK;
    case RUCT_PACKET_CLEAR:
    case RUCT_PACKET_CLEAR_BULK:
    case RUCT_PACKET_CLEAR_POOLED:
    case RUCT_PACKET_DROPPED:
        return ruct_send_take_answer(peer, kind, packet);
    case RUCT_PACKET_CREDIT:
        return ruct_flow_take_credit(peer, packet->size);
    case RUCT_PACKET_ACTIVE:
        return ruct_active_handle(peer->rank, packet, payload, size);
    case RUCT_PACKET_WATCH:
    case RUCT_PACKET_FAREWELL:
        ruct_farewell_handle(peer, kind, packet);
        return RUCT_OK;
    case RUCT_PACKET_POOL:
    case RUCT_PACKET_MAPPED:
        return ruct_device_take_pool_news(peer, kind, packet);
    case RUCT_PACKET_POOLED:
        return ruct_receive_pooled_envelope(peer, packet);
    case RUCT_PACKET_DATA_POOLED:
        return ruct_receive_pooled_fragment(peer, packet);
    case RUCT_PACKET_FREED:
        ruct_device_take_back(peer, packet->tag);
        return RUCT_OK;
    default:
        return ruct_peer_malformed(peer, "its kind is unknown");
    }
}
