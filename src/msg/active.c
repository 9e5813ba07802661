/* An active message is a send that has been cleared from the start: it joins its peer's streams. */
#include "msg/active.h"

#include "bootstrap/deaths.h"
#include "msg/payload.h"

static ruct_active_handler *handler;
static bool is_handling;

void ruct_active_set_handler(ruct_active_handler *new_handler)
{
    handler = new_handler;
}

ruct_error ruct_active_handle(int rank, const ruct_packet *packet, const char *piece, size_t size)
{
    if (handler == NULL) {
        return ruct_peer_malformed(ruct_msg.peers[rank], "this rank has never had a window");
    }
    is_handling = true;
    ruct_error error = handler(rank, packet, piece, size);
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

void ruct_active_answer(int rank, const void *header)
{
    ruct_packet packet;
    memcpy(&packet, header, RUCT_ACTIVE_HEADER);
    ruct_peer_answer(ruct_msg.peers[rank], RUCT_PACKET_ACTIVE, packet);
    flush(ruct_msg.peers[rank]);
}
