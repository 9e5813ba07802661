#include "msg/send.h"

#include "bootstrap/deaths.h"
#include "msg/active.h"
#include "msg/bulk.h"
#include "msg/device.h"
#include "msg/flow.h"
#include "msg/link_shm.h"
#include "msg/payload.h"
#include "msg/send_handles.h"

ruct_transfer_queue *ruct_send_queue(const ruct_transfer *send)
{
    return send->state == RUCT_TRANSFER_SENT        ? NULL
           : send->state == RUCT_TRANSFER_STREAMING ? &send->peer->streams
                                                    : &send->peer->envelopes;
}

static void dequeue(ruct_transfer *send)
{
    ruct_transfer_queue *queue = ruct_send_queue(send);
    if (queue != NULL) {
        TAILQ_REMOVE(queue, send, queue);
        send->state = RUCT_TRANSFER_SENT;
    }
}

void ruct_send_unlink(ruct_transfer *send)
{
    dequeue(send);
    ruct_send_handle_close(send);
}

void ruct_send_settle(ruct_transfer *send)
{
    if (send->state != RUCT_TRANSFER_SENT || send->send.handle != 0 || send->send.in_flight > 0) {
        return;
    }
    if (RUCT_UNLIKELY(send->send.cancel_wanted)) {
        if (!send->send.answered && send->copy_error == RUCT_OK) {
            ruct_send_recall(send);
            return;
        }
        send->cancelled = send->send.dropped;
    }
    ruct_transfer_end(send, send->copy_error);
}

static ruct_packet_kind choose_envelope(const ruct_transfer *send)
{
    size_t size = send->data.bytes;
    if (ruct_bulk_suits_send(send)) {
        return RUCT_PACKET_REQUEST_BULK;
    }
    /* A synchronous message is eager only in one packet, so that it can be withdrawn as a whole. */
    if (size > ruct_msg.eager_max || (send->send.synchronous && size > RUCT_LINK_WHOLE_MAX)) {
        return RUCT_PACKET_REQUEST;
    }
    if (ruct_flow_has_credit(send->peer, size)) {
        return RUCT_PACKET_EAGER;
    }
    return send->send.synchronous ? RUCT_PACKET_REQUEST : RUCT_PACKET_REQUEST_HELD;
}

static bool put_envelope(ruct_peer *peer, ruct_transfer *send)
{
    ruct_packet_kind kind =
        send->state == RUCT_TRANSFER_RECALLING ? RUCT_PACKET_RECALL : choose_envelope(send);
    if (RUCT_UNLIKELY(send->device != NULL) && kind != RUCT_PACKET_RECALL) {
        if (!ruct_device_choose_envelope(send, &kind)) {
            return false;
        }
        if (kind == RUCT_PACKET_POOLED) {
            return ruct_device_put_whole(send);
        }
    }
    bool eager = kind == RUCT_PACKET_EAGER;
    /* A recall has had its handle from the start. */
    bool opens_handle = kind != RUCT_PACKET_RECALL && (!eager || send->send.synchronous);
    if (opens_handle) {
        ruct_send_handle_open(send);
    }
    send->length = eager ? send->data.bytes : 0;
    ruct_packet packet = {send->envelope.tag, send->send.epoch, send->send.serial, send->data.bytes,
                          send->send.handle};
    if (!peer->link->put(peer, kind, &packet, eager ? send : NULL)) {
        if (opens_handle) {
            ruct_send_handle_close(send);
        }
        return false;
    }
    peer->credit -= eager ? (int64_t)ruct_flow_cost(send->length) : 0;
    send->state = RUCT_TRANSFER_EAGER;
    ruct_progress_made();
    return true;
}

/* True if the send has then left its queue, and may be gone. */
static bool put_fragments(ruct_peer *peer, ruct_packet_kind kind, ruct_transfer *send)
{
    ruct_packet packet = {.handle = send->send.cleared};
    while (send->moved < send->length) {
        if (!peer->link->put(peer, kind, &packet, send)) {
            return false;
        }
        ruct_progress_made();
    }
    dequeue(send);
    ruct_send_settle(send);
    return true;
}

/* The same for an active message, which takes a packet even if it is empty. */
static bool put_active(ruct_peer *peer, ruct_transfer *send)
{
    const ruct_active_send *message = RUCT_CONTAINER(send, ruct_active_send, transfer);
    do {
        if (!peer->link->put(peer, RUCT_PACKET_ACTIVE, &message->header, send)) {
            return false;
        }
        ruct_progress_made();
    } while (send->moved < send->length);
    dequeue(send);
    ruct_send_settle(send);
    return true;
}

bool ruct_send_flush(ruct_peer *peer)
{
    for (ruct_transfer *send; (send = TAILQ_FIRST(&peer->envelopes)) != NULL;) {
        if (send->state != RUCT_TRANSFER_EAGER && !put_envelope(peer, send)) {
            if (send->device == NULL) {
                return false;
            }
            break; /* It may be waiting for the device, and not for room. */
        }
        if (!put_fragments(peer, RUCT_PACKET_MORE, send)) {
            return false;
        }
    }
    ruct_transfer *waiting = NULL; /* The last of the streams that wait for the device. */
    for (ruct_transfer *send; (send = waiting != NULL ? TAILQ_NEXT(waiting, queue)
                                                      : TAILQ_FIRST(&peer->streams)) != NULL;) {
        if (RUCT_UNLIKELY(send->device != NULL) && !ruct_device_stream(send)) {
            waiting = send;
            continue;
        }
        if (send->send.bulk_tag != 0) {
            ruct_bulk_send(send);
        }
        if (send->send.is_active ? !put_active(peer, send)
                                 : !put_fragments(peer, RUCT_PACKET_DATA, send)) {
            return false;
        }
    }
    return waiting == NULL && TAILQ_EMPTY(&peer->envelopes);
}

ruct_error ruct_send_take_answer(ruct_peer *peer, ruct_packet_kind kind, const ruct_packet *packet)
{
    peer->ignores_recalls = false;
    ruct_transfer *send = ruct_send_handle_find(peer, packet->handle);
    if (send == NULL) {
        return RUCT_OK; /* It has been withdrawn. */
    }
    bool wants_bytes = kind != RUCT_PACKET_DROPPED && packet->size > 0;
    if (send->state != RUCT_TRANSFER_SENT ||
        (wants_bytes && (send->moved > 0 || packet->size > send->data.bytes)) ||
        (kind == RUCT_PACKET_CLEAR_BULK && !ruct_bulk_suits_send(send))) {
        return ruct_peer_malformed(peer, "it asks for bytes that were not offered");
    }
    ruct_send_handle_close(send);
    send->send.answered = true;
    send->send.dropped = kind == RUCT_PACKET_DROPPED;
    if (!wants_bytes) {
        ruct_send_settle(send);
        return RUCT_OK;
    }
    send->length = packet->size;
    send->send.bulk_tag = kind == RUCT_PACKET_CLEAR_BULK ? packet->tag : 0;
    send->send.cleared = packet->handle;
    if (RUCT_UNLIKELY(send->device != NULL)) {
        ruct_device_take_clear(send, kind, packet);
    }
    send->state = RUCT_TRANSFER_STREAMING;
    TAILQ_INSERT_TAIL(&peer->streams, send, queue);
    ruct_peer_mark_busy(peer);
    return RUCT_OK;
}

RUCT_INLINE bool put_short(ruct_peer *peer, ruct_destination to, const ruct_data *data)
{
    if (RUCT_UNLIKELY(peer == NULL || peer->channel == NULL || !TAILQ_EMPTY(&peer->envelopes) ||
                      !ruct_flow_has_credit(peer, data->bytes) || data->memory != NULL ||
                      data->bytes > ruct_msg.short_max) ||
        !ruct_link_shm_put_short(peer->channel, to, (uint32_t)peer->serial + 1, data)) {
        return false;
    }
    peer->serial++;
    peer->credit -= (int64_t)ruct_flow_cost(data->bytes);
    ruct_progress_made();
    return true;
}

RUCT_INLINE void record(ruct_transfer *send, ruct_peer *peer, ruct_destination to)
{
    send->peer = peer;
    send->envelope.tag = to.tag;
    send->send.epoch = to.epoch;
    send->send.serial = (uint32_t)peer->serial;
    send->send.answered = false;
    send->send.dropped = false;
}

RUCT_INLINE bool send_short(ruct_destination to, const ruct_data *data, ruct_transfer *send)
{
    ruct_peer *peer = ruct_msg.peers[to.peer];
    if (!put_short(peer, to, data)) {
        return false;
    }
    if (send != NULL) {
        send->error = RUCT_OK;
        send->cancelled = false;
        send->on_end = NULL;
        record(send, peer, to);
    }
    return true;
}

bool ruct_msg_send_at_once(ruct_destination to, const ruct_data *data, ruct_transfer *transfer)
{
    /* After a death, a send must first ask whether its receiver lives. */
    return RUCT_LIKELY(ruct_deaths.events == 0) && send_short(to, data, transfer);
}

RUCT_NOINLINE static void enqueue(ruct_destination to, const ruct_data *data, bool synchronous,
                                  bool after_kernels, ruct_transfer *send)
{
    if (ruct_deaths.survivable) {
        ruct_deaths_listen();
    }
    if (RUCT_UNLIKELY(ruct_deaths.events > 0)) {
        if (!ruct_deaths_include(to.peer)) {
            if (!synchronous && send_short(to, data, send)) {
                return;
            }
        } else if (!(to.tag & RUCT_TAG_COLLECTIVE)) {
            ruct_msg_refuse(send, to.peer);
            return;
        }
    }
    ruct_transfer_begin(send, data);
    ruct_peer *peer;
    ruct_error error = ruct_peer_get(to.peer, &peer);
    if (error != RUCT_OK) {
        ruct_transfer_keep_cause(send);
        ruct_transfer_end(send, error);
        return;
    }
    peer->serial++;
    memset(&send->send, 0, sizeof send->send);
    record(send, peer, to);
    send->send.synchronous = synchronous;
    if (RUCT_UNLIKELY(send->device != NULL)) {
        ruct_device_begin_send(send, after_kernels);
    }
    send->state = RUCT_TRANSFER_QUEUED;
    TAILQ_INSERT_TAIL(&peer->envelopes, send, queue);
    ruct_msg.needs_review |= peer->failure != NULL;
    /* Credit may be waiting unread, so a send that finds none leaves only after the next poll. */
    size_t eager_bytes = data->bytes <= ruct_msg.eager_max ? data->bytes : 0;
    if (!ruct_flow_has_credit(peer, eager_bytes) || !ruct_peer_flush(peer)) {
        ruct_peer_mark_busy(peer);
    }
}

void ruct_msg_send(ruct_destination to, const ruct_data *data, bool synchronous,
                   ruct_transfer *transfer)
{
    if (synchronous || !ruct_msg_send_at_once(to, data, transfer)) {
        enqueue(to, data, synchronous, false, transfer);
    }
}

void ruct_msg_send_after_kernels(ruct_destination to, const ruct_data *data, bool synchronous,
                                 ruct_transfer *transfer)
{
    if (synchronous || !ruct_msg_send_at_once(to, data, transfer)) {
        enqueue(to, data, synchronous, true, transfer);
    }
}
