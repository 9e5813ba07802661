/* The link to a rank on this host: a packet is a record of a channel (shm/channel.h). Its payload
 * follows its header in the ring, or else lies in a shuttle or a buffer of the sender's pool. */
#pragma once

#include "msg/peer.h"

/* Longer messages are cut up, so that the receiver copies one piece while the next is written. */
#define RUCT_LINK_SHM_PIECE (8 * RUCT_KIB)

/* Payloads stay out of a ring that is this full. Any 64 messages then fit, whatever their sizes. */
#define RUCT_LINK_SHM_INLINE_LINES (RUCT_RING_LINES - 64)

/* So that one rank that is away cannot take the whole pool. */
#define RUCT_LINK_SHM_BUFFERS (RUCT_POOL_BUFFERS / 2)

void ruct_link_shm_poll(void);

/* The payload of a short message that shares a cache line with its flag. */
#define RUCT_LINK_SHM_ONE_LINE (RUCT_RING_FIRST_LINE - RUCT_PACKET_SHORT_HEADER)

RUCT_INLINE void ruct_packet_write_short(char *to, ruct_tag tag, uint32_t epoch, uint32_t serial)
{
    memcpy(to + offsetof(ruct_packet, tag), &tag, sizeof tag);
    memcpy(to + offsetof(ruct_packet, epoch), &epoch, sizeof epoch);
    memcpy(to + offsetof(ruct_packet, serial), &serial, sizeof serial);
}

/* The general case of the next function. */
RUCT_NOINLINE bool ruct_link_shm_put_lines(ruct_channel *channel, ruct_tag tag, uint32_t epoch,
                                           uint32_t serial, const ruct_data *data);

/* Sends host memory of at most a piece as RUCT_PACKET_SHORT, if there is room. */
RUCT_INLINE bool ruct_link_shm_put_short(ruct_channel *channel, ruct_destination to,
                                         uint32_t serial, const ruct_data *data)
{
    size_t size = data->bytes;
    if (size > RUCT_LINK_SHM_ONE_LINE || RUCT_UNLIKELY(data->layout != NULL)) {
        ruct_data copy; /* So that the caller's can stay in registers. */
        ruct_data_assign(&copy, data);
        return ruct_link_shm_put_lines(channel, to.tag, to.epoch, serial, &copy);
    }
    if (RUCT_UNLIKELY(!ruct_ring_has_room(&channel->out, 1, RUCT_RING_LAP))) {
        return false;
    }
    char *outbox = ruct_ring_outbox(&channel->out, 1);
    ruct_copy_short(outbox + RUCT_PACKET_SHORT_HEADER, data->base, size);
    ruct_packet_write_short(outbox, to.tag, to.epoch, serial);
    ruct_channel_publish(channel, RUCT_PACKET_SHORT, RUCT_RING_NO_BUFFER,
                         RUCT_PACKET_SHORT_HEADER + size);
    ruct_ring_prefetch(&channel->out, 1);
    return true;
}

/* The same as RUCT_PACKET_ACTIVE. */
bool ruct_link_shm_put_active(ruct_channel *channel, const void *header, const ruct_data *data);
