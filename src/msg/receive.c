#include "msg/receive.h"

#include "bootstrap/deaths.h"
#include "msg/bulk.h"
#include "msg/device.h"
#include "msg/send_handles.h"
#include "msg/unexpected.h"

#include <stdlib.h>

struct ruct_posted_receives ruct_posted;

void ruct_receive_start(void)
{
    for (size_t i = 0; i < RUCT_LENGTH(ruct_posted.tables); i++) {
        ruct_match_table_init(&ruct_posted.tables[i], RUCT_TAG_MASK(i),
                              (ptrdiff_t)offsetof(ruct_transfer, envelope.tag) -
                                  (ptrdiff_t)offsetof(ruct_transfer, node));
    }
    ruct_posted.wildcard_count = 0;
}

void ruct_receive_stop(void)
{
    for (size_t i = 0; i < RUCT_LENGTH(ruct_posted.tables); i++) {
        ruct_match_table_clear(&ruct_posted.tables[i]);
    }
}

ruct_transfer *ruct_receive_find_with_wildcards(ruct_tag tag, ruct_transfer *exact)
{
    ruct_transfer *oldest = exact;
    for (size_t i = RUCT_MATCH_EXACT + 1; i < RUCT_LENGTH(ruct_posted.tables); i++) {
        const ruct_match_table *table = &ruct_posted.tables[i];
        ruct_match_node *node = table->count > 0 ? ruct_match_table_find(table, tag, NULL) : NULL;
        ruct_transfer *found = node != NULL ? RUCT_CONTAINER(node, ruct_transfer, node) : NULL;
        if (found != NULL && (oldest == NULL || found->receive.order < oldest->receive.order)) {
            oldest = found;
        }
    }
    return oldest;
}

RUCT_INLINE ruct_unexpected *claim_unexpected(ruct_tag tag, ruct_wildcards wildcards,
                                              ruct_transfer *receive)
{
    return ruct_unexpected_count > 0 ? ruct_msg_probe(tag, wildcards, true, &receive->envelope)
                                     : NULL;
}

RUCT_INLINE void post(ruct_tag tag, ruct_wildcards wildcards, size_t bytes, ruct_transfer *receive)
{
    receive->envelope.tag = tag;
    receive->receive.order = ruct_posted.order++;
    receive->receive.wildcards = wildcards;
    ruct_match_table_add(&ruct_posted.tables[wildcards], &receive->node);
    ruct_posted.wildcard_count += wildcards != RUCT_MATCH_EXACT;
    ruct_msg.long_transfers += bytes > ruct_msg.eager_max;
}

void ruct_msg_receive(ruct_tag tag, ruct_wildcards wildcards, const ruct_data *data,
                      ruct_transfer *transfer)
{
    ruct_unexpected *message = claim_unexpected(tag, wildcards, transfer);
    if (message != NULL) {
        ruct_data copy; /* So that the caller's can stay in registers. */
        ruct_data_assign(&copy, data);
        ruct_msg_receive_claimed(message, &copy, transfer);
        return;
    }
    ruct_transfer_begin(transfer, data);
    post(tag, wildcards, data->bytes, transfer);
}

void ruct_msg_receive_after_kernels(ruct_tag tag, ruct_wildcards wildcards,
                                    ruct_unexpected *claimed, const ruct_data *data,
                                    ruct_transfer *transfer)
{
    ruct_transfer_begin(transfer, data);
    if (transfer->device != NULL) {
        ruct_gpu_mark_default_stream(data->memory, &transfer->device->kernels);
    }
    ruct_unexpected *message =
        claimed != NULL ? claimed : claim_unexpected(tag, wildcards, transfer);
    if (message != NULL) {
        ruct_unexpected_deliver_and_answer(message, transfer);
    } else {
        post(tag, wildcards, data->bytes, transfer);
    }
}

void ruct_msg_cancel_receive(ruct_transfer *receive)
{
    if (ruct_msg_is_unmatched(receive)) {
        ruct_receive_unpost(receive);
        receive->cancelled = true;
        ruct_transfer_end(receive, RUCT_OK);
    }
}

/* A wildcard may match what a dead rank left behind. The rest of that message never comes, so the
 * receive's owner must look at it again. */
static void set_sender(ruct_transfer *receive, ruct_peer *peer)
{
    receive->peer = peer;
    if (RUCT_UNLIKELY(ruct_deaths.count > 0) && ruct_deaths_include(peer->rank)) {
        ruct_deaths_note_event();
    }
}

void ruct_receive_fill(ruct_peer *peer, ruct_transfer *receive, const char *payload, size_t size)
{
    set_sender(receive, peer);
    receive->length = receive->envelope.bytes;
    ruct_transfer_write(receive, payload, size);
    receive->state = RUCT_TRANSFER_FILLING;
    peer->filling = receive;
    ruct_msg.long_transfers++;
}

void ruct_receive_pull(ruct_peer *peer, ruct_transfer *receive, ruct_packet_kind kind,
                       ruct_send_handle handle)
{
    set_sender(receive, peer);
    receive->length = RUCT_MIN(receive->envelope.bytes, receive->data.bytes);
    ruct_packet clear = {.size = receive->length, .handle = handle};
    if (kind == RUCT_PACKET_REQUEST_HELD) {
        ruct_flow_pull_held(peer, receive->envelope.bytes);
    }
    if (kind == RUCT_PACKET_REQUEST_BULK && ruct_bulk_suits_receive(receive)) {
        clear.tag = ruct_bulk_next_tag();
        ruct_peer_answer(peer, RUCT_PACKET_CLEAR_BULK, clear);
        ruct_bulk_receive(receive, clear.tag);
        return;
    }
    if (RUCT_UNLIKELY(receive->device != NULL)) {
        clear.serial = ruct_device_pool_to_ask_for(receive);
    }
    ruct_peer_answer(peer, clear.serial != 0 ? RUCT_PACKET_CLEAR_POOLED : RUCT_PACKET_CLEAR, clear);
    if (receive->length == 0) {
        ruct_receive_end(receive);
        return;
    }
    receive->state = RUCT_TRANSFER_PULLING;
    receive->receive.handle = handle;
    TAILQ_INSERT_TAIL(&peer->pulls, receive, queue);
    peer->pulled += receive->length;
    peer->pulled_peak = RUCT_MAX(peer->pulled_peak, peer->pulled);
    ruct_msg.long_transfers++;
    ruct_msg.needs_review |= peer->failure != NULL;
}

void ruct_receive_unlink(ruct_transfer *receive)
{
    ruct_peer *peer = receive->peer;
    if (receive->state == RUCT_TRANSFER_FILLING) {
        peer->filling = NULL;
    } else {
        TAILQ_REMOVE(&peer->pulls, receive, queue);
        peer->pulled -= receive->length;
        peer->pulled_peak = peer->pulled > 0 ? peer->pulled_peak : 0;
    }
    ruct_msg.long_transfers--;
}

void ruct_receive_hand_over(ruct_transfer *receive, ruct_transfer *successor)
{
    ruct_peer *peer = receive->peer;
    set_sender(successor, peer);
    successor->state = receive->state;
    successor->length = receive->length;
    if (receive->state == RUCT_TRANSFER_FILLING) {
        peer->filling = successor;
    } else {
        successor->receive.handle = receive->receive.handle;
        TAILQ_INSERT_BEFORE(receive, successor, queue);
        TAILQ_REMOVE(&peer->pulls, receive, queue);
    }
}

static void free_transfer(ruct_transfer *transfer)
{
    free(transfer);
}

void ruct_receive_discard_rest(ruct_transfer *receive)
{
    ruct_transfer *successor = ruct_msg_allocate(sizeof *successor, "an abandoned message");
    ruct_transfer_begin(successor, &(ruct_data){0});
    successor->envelope = receive->envelope;
    successor->moved = receive->moved;
    successor->on_end = free_transfer;
    ruct_receive_hand_over(receive, successor);
}

ruct_error ruct_receive_fragment(ruct_peer *peer, ruct_transfer *receive, const char *payload,
                                 size_t size)
{
    if (receive == NULL || size > receive->length - receive->moved) {
        return ruct_peer_malformed(peer, "it has more bytes than were asked for");
    }
    ruct_transfer_write(receive, payload, size);
    if (receive->moved == receive->length) {
        ruct_receive_unlink(receive);
        ruct_receive_end(receive);
    }
    return RUCT_OK;
}

ruct_error ruct_receive_pooled_fragment(ruct_peer *peer, const ruct_packet *packet)
{
    ruct_transfer *receive = ruct_receive_find_pull(peer, packet->handle);
    if (receive == NULL || packet->size > receive->length - receive->moved) {
        return ruct_peer_malformed(peer, "it has more bytes than were asked for");
    }
    RUCT_TRY(ruct_device_check_buffer(peer, packet->tag, packet->size));
    ruct_device_take_buffer(receive, packet->tag, packet->size);
    if (receive->moved == receive->length) {
        ruct_receive_unlink(receive);
        ruct_device_end_receive(receive);
    }
    return RUCT_OK;
}

ruct_error ruct_receive_pooled_envelope(ruct_peer *peer, const ruct_packet *packet)
{
    if (peer->filling != NULL) {
        return ruct_peer_malformed(peer, "its envelope is out of turn");
    }
    RUCT_TRY(ruct_device_check_buffer(peer, packet->handle, packet->size));
    ruct_transfer *receive = ruct_receive_find(packet->tag, packet->epoch);
    if (receive == NULL) {
        return ruct_unexpected_store(peer, RUCT_PACKET_POOLED, packet, NULL, 0);
    }
    ruct_receive_unpost(receive);
    return ruct_unexpected_store_for(receive, peer, RUCT_PACKET_POOLED, packet, NULL, 0);
}

ruct_error ruct_receive_envelope(ruct_peer *peer, ruct_packet_kind kind, const ruct_packet *packet,
                                 const char *payload, size_t size)
{
    bool eager = kind == RUCT_PACKET_EAGER;
    if (peer->filling != NULL || packet->size > PTRDIFF_MAX / 2 || size > packet->size ||
        (eager ? packet->handle != 0 && size < packet->size : packet->handle == 0 || size > 0)) {
        return ruct_peer_malformed(peer, "its envelope is out of turn, or contradicts itself");
    }
    ruct_transfer *receive = ruct_receive_find(packet->tag, packet->epoch);
    if (receive == NULL) {
        RUCT_TRY(ruct_unexpected_store(peer, kind, packet, payload, size));
    } else if (ruct_send_handle_stands(peer, packet->handle, true)) {
        ruct_receive_unpost(receive);
        receive->envelope = (ruct_envelope){packet->tag, packet->size};
        if (RUCT_UNLIKELY(receive->device != NULL) && !ruct_device_may_receive(peer, receive)) {
            RUCT_TRY(ruct_unexpected_store_for(receive, peer, kind, packet, payload, size));
        } else if (!eager) {
            ruct_receive_pull(peer, receive, kind, packet->handle);
        } else if (size < packet->size) {
            ruct_receive_fill(peer, receive, payload, size);
        } else {
            if (packet->handle != 0) {
                ruct_peer_answer(peer, RUCT_PACKET_CLEAR, (ruct_packet){.handle = packet->handle});
            }
            ruct_receive_deliver(receive, packet->tag, payload, size);
        }
    }
    if (eager) {
        ruct_flow_charge(peer, packet->size);
    }
    return RUCT_OK;
}
