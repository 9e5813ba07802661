#include "msg/link_ucx.h"

#include "bootstrap/bootstrap.h"
#include "bootstrap/deaths.h"
#include "msg/failure.h"
#include "msg/payload.h"
#include "msg/send.h"
#include "ucx_transport/sizes.h"
#include "ucx_transport/transport.h"

#include <stdlib.h>

/* Of the packets that UCX may hold for one peer. Further sends wait in our queues, where they cost
 * nothing and can still be cancelled. */
#define FLYING_MAX 32
#define FLYING_BYTES_MAX RUCT_MIB

typedef struct outgoing {
    ruct_ucx_operation operation;
    ruct_wire_header header;
    ruct_peer *peer;
    ruct_transfer *send; /* NULL if none waits for it. */
    size_t size;
    char *copy; /* Of the payload, if UCX cannot have that where it lies. */
    LIST_ENTRY(outgoing) link;
} outgoing;

typedef struct early {
    ruct_match_node node;
    ruct_tag sequence;
    ruct_wire_header header;
    size_t size;
    char payload[];
} early;

struct ruct_ucx_peer {
    uint32_t sent;
    uint32_t expected;
    size_t fragment_max;
    size_t flying_count;
    size_t flying_bytes;
    LIST_HEAD(, outgoing) flying;
    outgoing *spare;
    ruct_match_table *early; /* By sequence number; NULL until one has come early. */
};

ruct_error ruct_link_ucx_open(ruct_peer *peer)
{
    peer->ucx = calloc(1, sizeof *peer->ucx);
    if (peer->ucx == NULL) {
        return ruct_fail_no_memory("a peer");
    }
    peer->ucx->fragment_max = ruct_ucx_fragment_size(peer->rank);
    return RUCT_OK;
}

static void free_early(ruct_match_node *node, void *context)
{
    (void)context;
    free(RUCT_CONTAINER(node, early, node));
}

void ruct_link_ucx_close(ruct_peer *peer)
{
    struct ruct_ucx_peer *ucx = peer->ucx;
    if (ucx == NULL) {
        return;
    }
    for (outgoing *packet = LIST_FIRST(&ucx->flying), *next; packet != NULL; packet = next) {
        next = LIST_NEXT(packet, link);
        free(packet->copy);
        free(packet);
    }
    if (ucx->early != NULL) {
        ruct_match_table_visit(ucx->early, free_early, NULL);
        ruct_match_table_clear(ucx->early);
    }
    free(ucx->early);
    free(ucx->spare);
    free(ucx);
}

static void on_sent(ruct_ucx_operation *operation, ruct_error error)
{
    outgoing *packet = RUCT_CONTAINER(operation, outgoing, operation);
    ruct_peer *peer = packet->peer;
    ruct_transfer *send = packet->send;
    peer->ucx->flying_count--;
    peer->ucx->flying_bytes -= packet->size;
    LIST_REMOVE(packet, link);
    free(packet->copy);
    free(packet);
    ruct_progress_made();
    /* After a gap in the sequence, even a packet that arrives is never handled. */
    bool lost = error != RUCT_OK || peer->failure != NULL;
    if (lost) {
        ruct_peer_fail(peer);
    }
    if (send != NULL) {
        send->send.in_flight--;
        if (lost) {
            ruct_send_hold_for_failure(send);
        }
        ruct_send_settle(send);
    }
}

static bool put(ruct_peer *peer, ruct_packet_kind kind, const ruct_packet *fields,
                ruct_transfer *source)
{
    struct ruct_ucx_peer *ucx = peer->ucx;
    if (ucx->flying_count >= FLYING_MAX || ucx->flying_bytes >= FLYING_BYTES_MAX ||
        peer->failure != NULL) {
        return false;
    }
    if (ucx->spare == NULL) {
        ucx->spare = ruct_msg_allocate(sizeof *ucx->spare, "a packet");
    }
    outgoing *packet = ucx->spare;
    size_t size = source != NULL ? RUCT_MIN(source->length - source->moved, ucx->fragment_max) : 0;
    const char *payload = size > 0 ? ruct_transfer_cursor(source) : NULL;
    packet->copy = NULL;
    /* UCX never lets go of a buffer, so it gets none of a send that may have to be abandoned. */
    if (size > 0 && (!ruct_data_is_plain(&source->data) || ruct_deaths.survivable)) {
        payload = packet->copy = ruct_msg_allocate(size, "a packet");
        ruct_transfer_read(source, size, packet->copy);
    }
    packet->header = (ruct_wire_header){(uint16_t)ruct_job.rank, kind, ucx->sent++, *fields};
    packet->operation.on_end = on_sent;
    ruct_error error = ruct_ucx_send_packet(peer->rank, &packet->header, sizeof packet->header,
                                            payload, size, &packet->operation);
    if (error == RUCT_PENDING) {
        packet->peer = peer;
        packet->send = source;
        packet->size = size;
        LIST_INSERT_HEAD(&ucx->flying, packet, link);
        ucx->spare = NULL;
        ucx->flying_count++;
        ucx->flying_bytes += size;
    } else {
        free(packet->copy);
        if (error != RUCT_OK) {
            ruct_peer_fail(peer);
            return false;
        }
    }
    if (source != NULL) {
        source->moved += size;
        source->send.in_flight += error == RUCT_PENDING;
    }
    return true;
}

const ruct_link ruct_link_ucx = {.put = put};

void ruct_link_ucx_hand_over(ruct_transfer *send, ruct_transfer *successor)
{
    if (send->send.in_flight > 0) {
        outgoing *packet;
        LIST_FOREACH(packet, &send->peer->ucx->flying, link)
        {
            packet->send = packet->send == send ? successor : packet->send;
        }
    }
}

ruct_transfer *ruct_link_ucx_find_send(const ruct_peer *peer,
                                       bool (*wanted)(const ruct_transfer *send))
{
    for (const outgoing *packet = peer->ucx != NULL ? LIST_FIRST(&peer->ucx->flying) : NULL;
         packet != NULL; packet = LIST_NEXT(packet, link)) {
        if (packet->send != NULL && wanted(packet->send)) {
            return packet->send;
        }
    }
    return NULL;
}

uint32_t ruct_link_ucx_balance(const ruct_peer *peer)
{
    return peer->ucx->sent - peer->ucx->expected;
}

static ruct_error keep_early(ruct_peer *peer, const ruct_wire_header *header, const void *payload,
                             size_t size)
{
    struct ruct_ucx_peer *ucx = peer->ucx;
    if (ucx->early == NULL) {
        ucx->early = ruct_msg_allocate(sizeof *ucx->early, "packets that came early");
        ruct_match_table_init(ucx->early, UINT64_MAX,
                              offsetof(early, sequence) - offsetof(early, node));
    }
    if (header->sequence - ucx->expected > INT32_MAX ||
        ruct_match_table_find(ucx->early, header->sequence, NULL) != NULL) {
        return ruct_peer_malformed(peer, "it has come before");
    }
    early *kept = ruct_msg_allocate(sizeof *kept + size, "a packet that came early");
    kept->sequence = header->sequence;
    kept->header = *header;
    kept->size = size;
    ruct_copy(kept->payload, payload, size);
    ruct_match_table_add(ucx->early, &kept->node);
    return RUCT_OK;
}

static ruct_error handle_kept(ruct_peer *peer)
{
    struct ruct_ucx_peer *ucx = peer->ucx;
    for (ruct_match_node *node;
         (node = ruct_match_table_find(ucx->early, ucx->expected, NULL)) != NULL;) {
        early *kept = RUCT_CONTAINER(node, early, node);
        ruct_match_table_remove(ucx->early, node);
        ucx->expected++;
        ruct_error error = ruct_peer_handle(peer, kept->header.kind, &kept->header.packet,
                                            kept->payload, kept->size);
        free(kept);
        RUCT_TRY(error);
    }
    return RUCT_OK;
}

ruct_error ruct_link_ucx_receive(const void *header, size_t header_size, const void *payload,
                                 size_t size)
{
    ruct_wire_header wire;
    ruct_peer *peer;
    if (header_size != sizeof wire) {
        return ruct_fail(RUCT_ERR_TRANSPORT, "a packet has come with a header of %zu bytes",
                         header_size);
    }
    memcpy(&wire, header, sizeof wire);
    if (wire.source >= ruct_job.size) {
        return ruct_fail(RUCT_ERR_TRANSPORT, "a packet has come from rank %d, in a job of %d",
                         wire.source, ruct_job.size);
    }
    RUCT_TRY(ruct_peer_get(wire.source, &peer));
    if (peer->ucx == NULL) {
        return ruct_peer_malformed(peer, "it came over UCX, which that rank does not use");
    }
    ruct_progress_made();
    if (RUCT_UNLIKELY(peer->failure != NULL)) {
        return RUCT_OK; /* The transfers that it belongs to may have been ended. */
    }
    if (RUCT_UNLIKELY(wire.sequence != peer->ucx->expected)) {
        return keep_early(peer, &wire, payload, size);
    }
    peer->ucx->expected++;
    RUCT_TRY(ruct_peer_handle(peer, wire.kind, &wire.packet, payload, size));
    return peer->ucx->early != NULL ? handle_kept(peer) : RUCT_OK;
}
