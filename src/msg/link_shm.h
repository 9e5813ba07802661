/* The link to a rank on this host: a packet is a record of a channel (shm/channel.h). Its payload
 * follows its header in the ring, or else lies in a buffer of the sender's pool. */
#pragma once

#include "msg/peer.h"

/* Longer messages are cut up, so that the receiver copies one piece while the next is written. */
#define RUCT_LINK_SHM_PIECE (8 * RUCT_KIB)

/* Payloads stay out of a ring that is this full. Any 64 messages then fit, whatever their sizes. */
#define RUCT_LINK_SHM_INLINE_LINES (RUCT_RING_LINES - 64)

/* So that one rank that is away cannot take the whole pool. */
#define RUCT_LINK_SHM_BUFFERS (RUCT_POOL_BUFFERS / 2)

void ruct_link_shm_poll(void);

/* Sends plain data of at most a piece as RUCT_PACKET_SHORT, if there is room. */
RUCT_INLINE bool ruct_link_shm_put_short(ruct_channel *channel, ruct_destination to,
                                         uint32_t serial, const ruct_data *data)
{
    size_t size = data->bytes;
    size_t length = RUCT_PACKET_SHORT_HEADER + size;
    unsigned lines = ruct_ring_lines_for(length);
    unsigned buffer = RUCT_RING_NO_BUFFER;
    if (lines == 1 || length > RUCT_RING_INLINE_MAX ||
        !ruct_ring_has_room(&channel->out, lines, RUCT_LINK_SHM_INLINE_LINES)) {
        if (!ruct_ring_has_room(&channel->out, 1, RUCT_RING_LAP)) {
            return false;
        }
        if (lines > 1) {
            buffer = ruct_pool_take(&channel->loans, RUCT_LINK_SHM_BUFFERS);
            if (buffer == RUCT_RING_NO_BUFFER) {
                return false;
            }
            lines = 1;
            length = size;
        }
    }
    char *outbox = ruct_ring_outbox(&channel->out, lines);
    ruct_copy(buffer == RUCT_RING_NO_BUFFER ? outbox + RUCT_PACKET_SHORT_HEADER
                                            : ruct_channels.pool->buffers[buffer],
              data->base, size);
    ruct_packet packet = {.tag = to.tag, .epoch = to.epoch, .serial = serial};
    memcpy(outbox, &packet, RUCT_PACKET_SHORT_HEADER);
    ruct_channel_publish(channel, RUCT_PACKET_SHORT, buffer, length);
    return true;
}
