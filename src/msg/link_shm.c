#include "msg/link_shm.h"

#include "base/clock.h"
#include "bootstrap/deaths.h"
#include "msg/active.h"
#include "msg/receive.h"
#include "msg/unexpected.h"
#include "shm/join.h"

/* Enough for the two ranks to copy side by side, and few enough to stay in their caches. Ranks that
 * share CPUs cannot work side by side, and do better with fewer turns. */
#define STREAM_BUFFERS 8
_Static_assert(STREAM_BUFFERS > RUCT_RING_LAP - RUCT_RING_LINES,
               "an empty ring must have room at a lap's end");

static bool is_stream(ruct_packet_kind kind, const ruct_transfer *source)
{
    return kind == RUCT_PACKET_DATA ||
           (kind == RUCT_PACKET_ACTIVE && source != NULL && source->length > ruct_msg.eager_max);
}

static size_t fragment_size(const ruct_peer *peer, ruct_packet_kind kind,
                            const ruct_transfer *source)
{
    bool in_pieces = !is_stream(kind, source) && peer->channel->loans.count < STREAM_BUFFERS &&
                     source->data.memory == NULL && !ruct_progress_is_oversubscribed();
    return RUCT_MIN(source->length - source->moved,
                    in_pieces ? RUCT_LINK_SHM_PIECE : RUCT_POOL_BUFFER);
}

static bool put_inline(ruct_channel *channel, ruct_packet_kind kind, const ruct_packet *packet,
                       ruct_transfer *source, size_t size, unsigned limit)
{
    unsigned lines = ruct_ring_lines_for(sizeof *packet + size);
    if (!ruct_ring_has_room(&channel->out, lines, lines == 1 ? RUCT_RING_LAP : limit)) {
        return false;
    }
    char *outbox = ruct_ring_outbox(&channel->out, lines);
    if (size > 0) {
        ruct_transfer_read(source, size, outbox + sizeof *packet);
        source->moved += size;
    }
    memcpy(outbox, packet, sizeof *packet);
    ruct_channel_publish(channel, kind, RUCT_RING_NO_BUFFER, sizeof *packet + size);
    return true;
}

static bool put(ruct_peer *peer, ruct_packet_kind kind, const ruct_packet *packet,
                ruct_transfer *source)
{
    ruct_channel *channel = peer->channel;
    size_t size = source != NULL ? fragment_size(peer, kind, source) : 0;
    if (size <= RUCT_LINK_WHOLE_MAX &&
        put_inline(channel, kind, packet, source, size, RUCT_LINK_SHM_INLINE_LINES)) {
        return true;
    }
    bool streams = is_stream(kind, source) && !ruct_progress_is_oversubscribed();
    if (size == 0 ||
        !ruct_ring_has_room(&channel->out, 1, streams ? STREAM_BUFFERS + 1 : RUCT_RING_LAP)) {
        return false;
    }
    unsigned buffer = kind == RUCT_PACKET_ACTIVE && !is_stream(kind, source)
                          ? ruct_shuttle_take(&channel->shuttles)
                          : RUCT_RING_NO_BUFFER;
    bool is_shuttle = buffer != RUCT_RING_NO_BUFFER;
    if (is_shuttle) {
        /* Traffic goes both ways, so the peer has its own copy to make, and pieces gain nothing. */
        size = RUCT_MIN(source->length - source->moved, RUCT_POOL_BUFFER);
    } else {
        buffer = ruct_channel_take_buffer(channel, RUCT_LINK_SHM_BUFFERS);
    }
    if (buffer == RUCT_RING_NO_BUFFER) {
        /* If other ranks hold the whole pool, they may be away for good. The ring is slow, but its
         * room depends on this peer alone. */
        return channel->loans.count == 0 &&
               put_inline(channel, kind, packet, source, RUCT_MIN(size, RUCT_LINK_WHOLE_MAX),
                          RUCT_RING_LAP);
    }
    char *to = ruct_channel_buffer_out(channel, buffer);
    if (ruct_data_is_plain(&source->data) && !is_shuttle) {
        ruct_copy_outward(&peer->copy_policy, to, ruct_transfer_cursor(source), size);
    } else {
        ruct_transfer_read(source, size, to);
    }
    source->moved += size;
    memcpy(ruct_ring_outbox(&channel->out, 1), packet, sizeof *packet);
    ruct_channel_publish(channel, kind, buffer, size);
    return true;
}

const ruct_link ruct_link_shm = {.put = put};

/* Sends a whole message in host memory as one record, which begins with `header`. */
RUCT_INLINE bool put_whole(ruct_channel *channel, ruct_packet_kind kind, const void *header,
                           size_t header_size, const ruct_data *data)
{
    if (!ruct_ring_has_room(&channel->out, 1, RUCT_RING_LAP)) {
        return false;
    }
    size_t size = data->bytes;
    size_t length = header_size + size;
    unsigned lines = ruct_ring_lines_for(length);
    unsigned buffer =
        size > RUCT_SHUTTLE_MIN ? ruct_shuttle_take(&channel->shuttles) : RUCT_RING_NO_BUFFER;
    if (buffer == RUCT_RING_NO_BUFFER && lines > 1 &&
        (length > RUCT_RING_INLINE_MAX ||
         !ruct_ring_has_room(&channel->out, lines, RUCT_LINK_SHM_INLINE_LINES))) {
        buffer = ruct_pool_take(&channel->loans, RUCT_LINK_SHM_BUFFERS);
        if (buffer == RUCT_RING_NO_BUFFER) {
            return false;
        }
    }
    bool in_ring = buffer == RUCT_RING_NO_BUFFER;
    char *outbox = ruct_ring_outbox(&channel->out, in_ring ? lines : 1);
    ruct_msg_require(ruct_data_read(
        data, 0, size, in_ring ? outbox + header_size : ruct_channel_buffer_out(channel, buffer)));
    if (kind == RUCT_PACKET_SHORT) {
        const ruct_packet *packet = header; /* Field by field, so that it stays in registers. */
        ruct_packet_write_short(outbox, packet->tag, packet->epoch, packet->serial);
    } else {
        memcpy(outbox, header, header_size);
    }
    ruct_channel_publish(channel, kind, buffer, in_ring ? length : size);
    if (in_ring || kind == RUCT_PACKET_SHORT) {
        ruct_ring_prefetch(&channel->out, in_ring ? lines : 1);
    }
    return true;
}

bool ruct_link_shm_put_lines(ruct_channel *channel, ruct_tag tag, uint32_t epoch, uint32_t serial,
                             const ruct_data *data)
{
    ruct_packet packet = {.tag = tag, .epoch = epoch, .serial = serial};
    return put_whole(channel, RUCT_PACKET_SHORT, &packet, RUCT_PACKET_SHORT_HEADER, data);
}

bool ruct_link_shm_put_active(ruct_channel *channel, const void *header, const ruct_data *data)
{
    return put_whole(channel, RUCT_PACKET_ACTIVE, header, sizeof(ruct_packet), data);
}

RUCT_INLINE const char *find_payload(ruct_channel *channel, ruct_ring_header header,
                                     const char *record, size_t header_size, size_t *size)
{
    if (header.buffer == RUCT_RING_NO_BUFFER) {
        *size = header.length - header_size;
        return record + header_size;
    }
    if (RUCT_UNLIKELY(channel->pool == NULL)) {
        ruct_msg_require(ruct_channel_map_pool(channel));
    }
    *size = header.length;
    return ruct_channel_buffer_in(channel, header.buffer);
}

RUCT_INLINE bool deliver_short(ruct_peer *peer, ruct_ring_header header, const char *record)
{
    ruct_packet packet;
    memcpy(&packet, record, RUCT_PACKET_SHORT_HEADER);
    ruct_transfer *receive = ruct_receive_find(packet.tag, packet.epoch);
    if (receive == NULL || RUCT_UNLIKELY(receive->device != NULL)) {
        return false;
    }
    size_t size;
    const char *payload =
        find_payload(peer->channel, header, record, RUCT_PACKET_SHORT_HEADER, &size);
    ruct_receive_unpost(receive);
    ruct_receive_deliver(receive, packet.tag, payload, size);
    ruct_flow_charge(peer, size);
    return true;
}

/* The program is often just about to post the receive for an eager message, which saves a copy if
 * the message is still in the ring. So an unexpected one is left there until the next poll. */
RUCT_NOINLINE static bool handle(ruct_peer *peer, ruct_ring_header header, const char *record,
                                 bool *may_defer)
{
    ruct_packet packet;
    ruct_packet_kind kind = header.kind;
    size_t size;
    const char *payload;
    if (kind == RUCT_PACKET_SHORT) {
        memcpy(&packet, record, RUCT_PACKET_SHORT_HEADER);
        payload = find_payload(peer->channel, header, record, RUCT_PACKET_SHORT_HEADER, &size);
        packet.size = size;
        packet.handle = 0;
        kind = RUCT_PACKET_EAGER;
    } else {
        memcpy(&packet, record, sizeof packet);
        payload = find_payload(peer->channel, header, record, sizeof packet, &size);
    }
    if (kind == RUCT_PACKET_EAGER) {
        if (ruct_receive_find(packet.tag, packet.epoch) != NULL) {
            *may_defer = true;
        } else if (*may_defer) {
            return false;
        }
    }
    ruct_msg_require(ruct_peer_handle(peer, kind, &packet, payload, size));
    return true;
}

static void read_channel(ruct_channel *channel)
{
    ruct_peer *peer = channel->owner;
    if (RUCT_UNLIKELY(peer == NULL)) {
        ruct_msg_require(ruct_peer_create(ruct_shm_job_rank_of(channel->rank), &peer));
    }
    bool may_defer = !peer->deferred;
    peer->deferred = false;
    ruct_ring_header header;
    const char *record;
    /* At most a lap, or a sender that never rests would keep this rank here. */
    for (unsigned count = 0;
         count < RUCT_RING_LAP && (record = ruct_ring_peek(&channel->in, &header)) != NULL;
         count++) {
        if (RUCT_LIKELY(header.kind == RUCT_PACKET_SHORT) && deliver_short(peer, header, record)) {
            may_defer = true;
        } else if (!handle(peer, header, record, &may_defer)) {
            peer->deferred = true;
            break;
        }
        ruct_channel_consume(channel, header);
        if (RUCT_UNLIKELY(header.kind == RUCT_PACKET_ACTIVE) && ruct_active_wants_return()) {
            break;
        }
    }
    ruct_channel_made_room(channel);
    ruct_progress_made();
}

void ruct_link_shm_poll(void)
{
    ruct_msg_require(ruct_channels_poll(read_channel));
}

RUCT_INLINE bool copy_whole(const ruct_data *data, const char *payload, size_t size)
{
    if (RUCT_UNLIKELY(data->layout != NULL)) {
        ruct_data copy; /* So that the caller's can stay in registers. */
        ruct_data_assign(&copy, data);
        return ruct_data_unpack(&copy, 0, size, payload) == RUCT_OK;
    }
    if (size <= RUCT_CACHE_LINE) {
        ruct_copy_short(data->base, payload, size);
    } else {
        ruct_copy(data->base, payload, size);
    }
    return true;
}

bool ruct_msg_receive_at_once(int source, ruct_tag tag, ruct_wildcards wildcards,
                              const ruct_data *data, ruct_envelope *envelope)
{
    ruct_peer *peer = ruct_msg.peers[source];
    if (RUCT_UNLIKELY(peer == NULL || peer->channel == NULL || data->memory != NULL ||
                      ruct_unexpected_count > 0 || ruct_deaths.events > 0)) {
        return false;
    }
    /* A poll is due. The clock is read before the wait, where it delays nothing. */
    if (RUCT_UNLIKELY(ruct_clock_coarse() != ruct_msg.polled_in)) {
        return false;
    }
    ruct_channel *channel = peer->channel;
    ruct_ring_header header;
    const char *record;
    for (unsigned turns = !ruct_msg_has_work() && ruct_progress_may_spin() ? RUCT_QUIET_TURNS : 0;
         (record = ruct_ring_peek(&channel->in, &header)) == NULL; turns--) {
        if (turns == 0) {
            return false;
        }
        ruct_cpu_relax();
    }
    ruct_packet packet;
    memcpy(&packet, record, RUCT_PACKET_SHORT_HEADER);
    if (RUCT_UNLIKELY(header.kind != RUCT_PACKET_SHORT ||
                      (packet.tag & RUCT_TAG_MASK(wildcards)) != tag ||
                      !ruct_receive_is_current(packet.tag, packet.epoch) ||
                      ruct_receive_find(packet.tag, packet.epoch) != NULL)) {
        return false;
    }
    size_t size;
    const char *payload = find_payload(channel, header, record, RUCT_PACKET_SHORT_HEADER, &size);
    if (RUCT_UNLIKELY(size > data->bytes || !copy_whole(data, payload, size))) {
        return false;
    }
    *envelope = (ruct_envelope){packet.tag, size};
    peer->deferred = false;
    ruct_channel_consume(channel, header);
    ruct_channel_made_room(channel);
    ruct_flow_charge(peer, size);
    ruct_progress_made();
    if (RUCT_UNLIKELY(ruct_msg_has_work())) {
        ruct_progress_poll();
    }
    return true;
}
