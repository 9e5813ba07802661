/* Stands in for ucx_transport, so that one process can be rank 0 of a job whose other ranks are on
 * other hosts. The test writes their packets, and decides when and how each of UCX's operations
 * ends. Include it in one file of a program. */
#pragma once

#include "bootstrap/bootstrap.h"
#include "msg/failure.h"
#include "msg/link_ucx.h"
#include "progress/progress.h"
#include "ucx_transport/sizes.h"
#include "ucx_transport/transport.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MOCK_RANKS = 3,
    MOCK_HELD_MAX = 1024,
};

typedef struct {
    ruct_ucx_operation *operation;
    const void *header; /* NULL for a bulk transfer. */
    ruct_ucx_buffer buffer;
    bool receives;
} mock_operation;

static struct {
    size_t eager_size;
    size_t fragment_size;
    size_t bulk_size;
    ruct_error result; /* Of each operation that starts. With RUCT_PENDING it is held. */
    size_t refused;    /* The operation with this number, from 0, fails at once all the same. */

    size_t begun;
    mock_operation held[MOCK_HELD_MAX]; /* Oldest first. */
    size_t held_count;
    size_t sent[RUCT_PACKET_KINDS];
    ruct_packet latest[RUCT_PACKET_KINDS];
    uint64_t credit_given;
    uint32_t sequence[MOCK_RANKS]; /* Of each rank's next packet. */
} mock_ucx;

/* Uses all the memory that UCX would, for a sanitizer to see. */
static inline void mock_ucx_touch(mock_operation started)
{
    static volatile char sink;
    for (size_t i = 0; started.header != NULL && i < sizeof(ruct_wire_header); i++) {
        sink = ((const char *)started.header)[i];
    }
    for (size_t i = 0; i < started.buffer.size; i++) {
        char *byte = (char *)started.buffer.address + i;
        if (started.receives) {
            *byte = sink;
        } else {
            sink = *byte;
        }
    }
}

static inline ruct_error mock_ucx_report(ruct_error result)
{
    return result == RUCT_ERR_TRANSPORT ? ruct_fail(result, "the cable is cut") : result;
}

static inline ruct_error mock_ucx_begin(mock_operation started)
{
    ruct_error result = mock_ucx.begun++ == mock_ucx.refused ? RUCT_ERR_TRANSPORT : mock_ucx.result;
    mock_ucx_touch(started);
    if (result == RUCT_PENDING) {
        if (mock_ucx.held_count == MOCK_HELD_MAX) {
            abort();
        }
        mock_ucx.held[mock_ucx.held_count++] = started;
    }
    return mock_ucx_report(result);
}

/* Ends a held operation, with RUCT_OK or RUCT_ERR_TRANSPORT. */
static inline void mock_ucx_end(size_t index, ruct_error result)
{
    mock_operation ended = mock_ucx.held[index];
    memmove(&mock_ucx.held[index], &mock_ucx.held[index + 1],
            (--mock_ucx.held_count - index) * sizeof ended);
    mock_ucx_touch(ended);
    ended.operation->on_end(ended.operation, mock_ucx_report(result));
}

RUCT_MUST_USE static inline ruct_error mock_ucx_deliver_as(uint32_t sequence, int source,
                                                           ruct_packet_kind kind,
                                                           ruct_packet packet, const void *payload,
                                                           size_t size)
{
    ruct_wire_header header = {(uint16_t)source, (uint16_t)kind, sequence, packet};
    return ruct_link_ucx_receive(&header, sizeof header, payload, size);
}

/* The next packet in that rank's sequence. */
RUCT_MUST_USE static inline ruct_error mock_ucx_deliver(int source, ruct_packet_kind kind,
                                                        ruct_packet packet, const void *payload,
                                                        size_t size)
{
    return mock_ucx_deliver_as(mock_ucx.sequence[source]++, source, kind, packet, payload, size);
}

/* A poll, and the review of failures that polls make only once in a tick of the clock. */
static inline void mock_ucx_poll(void)
{
    ruct_progress_poll();
    ruct_peers_review();
}

static inline void mock_ucx_on_fatal(const char *cause)
{
    fprintf(stderr, "the job would end: %s\n", cause);
    abort();
}

/* Starts the message layer, with context 0 open in epoch 0. */
static inline void mock_ucx_start(size_t eager_size, size_t fragment_size, size_t bulk_size)
{
    static const int host_of[MOCK_RANKS] = {0, 1, 2};
    ruct_job = (ruct_job_info){.size = MOCK_RANKS, .host_count = MOCK_RANKS, .host_of = host_of};
    memset(&mock_ucx, 0, sizeof mock_ucx);
    mock_ucx.refused = SIZE_MAX;
    mock_ucx.eager_size = eager_size;
    mock_ucx.fragment_size = fragment_size;
    mock_ucx.bulk_size = bulk_size;
    ruct_msg_require(ruct_msg_start(mock_ucx_on_fatal));
    ruct_msg_open_context(0, 0);
}

/* Breaks every link, which ends each transfer that has been matched, and each send to a peer. */
static inline void mock_ucx_cut(void)
{
    mock_ucx.result = RUCT_ERR_TRANSPORT;
    for (int rank = 1; rank < MOCK_RANKS; rank++) {
        if (ruct_msg.peers[rank] != NULL) {
            (void)mock_ucx_report(RUCT_ERR_TRANSPORT);
            ruct_peer_fail(ruct_msg.peers[rank]);
        }
    }
    /* UCX does not know whom a receive waits for, so it fails none. */
    for (size_t i = mock_ucx.held_count; i-- > 0;) {
        if (!mock_ucx.held[i].receives) {
            mock_ucx_end(i, RUCT_ERR_TRANSPORT);
        }
    }
    mock_ucx_poll();
}

ruct_error ruct_ucx_send_packet(int peer, const void *header, size_t header_size,
                                const void *payload, size_t size, ruct_ucx_operation *operation)
{
    const ruct_wire_header *wire = header;
    if (peer < 1 || peer >= MOCK_RANKS || header_size != sizeof *wire ||
        wire->kind >= RUCT_PACKET_KINDS || size > mock_ucx.fragment_size) {
        abort();
    }
    mock_ucx.sent[wire->kind]++;
    mock_ucx.latest[wire->kind] = wire->packet;
    mock_ucx.credit_given += wire->kind == RUCT_PACKET_CREDIT ? wire->packet.size : 0;
    return mock_ucx_begin(
        (mock_operation){operation, header, {(void *)payload, size, true}, false});
}

ruct_error ruct_ucx_send_bulk(int peer, uint64_t tag, ruct_ucx_buffer buffer,
                              ruct_ucx_operation *operation)
{
    (void)peer;
    (void)tag;
    return mock_ucx_begin((mock_operation){operation, NULL, buffer, false});
}

ruct_error ruct_ucx_receive_bulk(uint64_t tag, ruct_ucx_buffer buffer,
                                 ruct_ucx_operation *operation)
{
    (void)tag;
    return mock_ucx_begin((mock_operation){operation, NULL, buffer, true});
}

void ruct_ucx_cancel_receive(ruct_ucx_operation *operation)
{
    size_t index = 0;
    while (mock_ucx.held[index].operation != operation) {
        index++;
    }
    mock_ucx_end(index, RUCT_ERR_TRANSPORT);
}

ruct_error ruct_ucx_listen(ruct_ucx_packet_handler *on_packet, int *fd)
{
    (void)on_packet;
    *fd = -1;
    return RUCT_OK;
}

void ruct_ucx_poll(void)
{
}

bool ruct_ucx_arm(void)
{
    return false;
}

bool ruct_ucx_is_started(void)
{
    return true;
}

bool ruct_ucx_takes_device_memory(void)
{
    return false;
}

size_t ruct_ucx_eager_size(void)
{
    return mock_ucx.eager_size;
}

size_t ruct_ucx_fragment_size(int peer)
{
    (void)peer;
    return mock_ucx.fragment_size;
}

size_t ruct_ucx_bulk_size(void)
{
    return mock_ucx.bulk_size;
}
