/* An active message is a send that has been cleared from the start: it joins its peer's streams. */
#include "msg/active.h"

#include "bootstrap/deaths.h"
#include "msg/link_shm.h"
#include "msg/payload.h"

static ruct_active_handler *handler;
static ruct_active_handler *control_handler;
static bool is_handling;
static bool wants_return;

void ruct_active_set_handler(ruct_active_handler *new_handler)
{
    handler = new_handler;
}

void ruct_active_set_control_handler(ruct_active_handler *new_handler)
{
    control_handler = new_handler;
}

void ruct_active_return_soon(void)
{
    wants_return = true;
}

bool ruct_active_wants_return(void)
{
    return wants_return;
}

ruct_error ruct_active_handle(int rank, const ruct_packet *packet, const char *piece, size_t size)
{
    uint16_t channel;
    memcpy(&channel, packet, sizeof channel);
    ruct_active_handler *chosen = channel != RUCT_ACTIVE_CONTROL ? handler : control_handler;
    if (chosen == NULL) {
        return ruct_peer_malformed(ruct_msg.peers[rank], "this rank has never had a window");
    }
    is_handling = true;
    wants_return = false;
    ruct_error error = chosen(rank, packet, piece, size);
    is_handling = false;
    return error;
}

/* A handler's sends wait for the end of the poll, so that no link is entered twice. */
static void flush(ruct_peer *peer)
{
    if (is_handling || !ruct_peer_flush(peer)) {
        ruct_peer_mark_busy(peer);
    }
}

void ruct_active_start(int rank, const void *header, const ruct_data *data,
                       void (*on_end)(ruct_transfer *transfer), ruct_active_send *send)
{
    ruct_transfer *transfer = &send->transfer;
    if (RUCT_UNLIKELY(ruct_deaths.count > 0) && ruct_deaths_include(rank)) {
        ruct_msg_refuse(transfer, rank);
        on_end(transfer);
        return;
    }
    ruct_peer *peer;
    ruct_msg_require(ruct_peer_get(rank, &peer));
    memcpy(&send->header, header, RUCT_ACTIVE_HEADER);
    ruct_transfer_begin(transfer, data);
    memset(&transfer->send, 0, sizeof transfer->send);
    transfer->send.is_active = true;
    transfer->envelope.tag = 0;
    transfer->on_end = on_end;
    transfer->peer = peer;
    transfer->length = data->bytes;
    transfer->state = RUCT_TRANSFER_STREAMING;
    TAILQ_INSERT_TAIL(&peer->streams, transfer, queue);
    ruct_msg.needs_review |= peer->failure != NULL;
    flush(peer);
}

/* Unlike the other links, a ring may be written to while the opposite one is being read. */
static bool put_in_ring(const ruct_peer *peer, const void *header, const ruct_data *data)
{
    if (peer->channel == NULL || ruct_deaths.count > 0 ||
        !ruct_link_shm_put_active(peer->channel, header, data)) {
        return false;
    }
    ruct_progress_made();
    return true;
}

bool ruct_active_send_at_once(int rank, const void *header, const ruct_data *data)
{
    const ruct_peer *peer = ruct_msg.peers[rank];
    return peer != NULL && TAILQ_EMPTY(&peer->streams) && data->memory == NULL &&
           data->bytes <= RUCT_LINK_SHM_PIECE && put_in_ring(peer, header, data);
}

void ruct_active_answer(int rank, const void *header)
{
    ruct_peer *peer = ruct_msg.peers[rank];
    if (peer->answers.length == 0 && put_in_ring(peer, header, &(ruct_data){0})) {
        return;
    }
    ruct_packet packet;
    memcpy(&packet, header, RUCT_ACTIVE_HEADER);
    ruct_peer_answer(peer, RUCT_PACKET_ACTIVE, packet);
    flush(peer);
}
