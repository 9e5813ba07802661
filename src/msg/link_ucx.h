/* The link to any other rank: a packet is an active message. UCX keeps those in no order, so each
 * has a sequence number, and one that comes early is copied and kept until its turn. */
#pragma once

#include "msg/peer.h"

/* An active message's header. The job's ranks share one byte order. */
typedef struct {
    uint16_t source; /* A rank of the job. */
    uint16_t kind;
    uint32_t sequence;
    ruct_packet packet;
} ruct_wire_header;

RUCT_MUST_USE ruct_error ruct_link_ucx_open(ruct_peer *peer);

/* For any peer, once UCX will call nothing back. */
void ruct_link_ucx_close(ruct_peer *peer);

/* Handles an active message. Nothing in it is trusted. */
RUCT_MUST_USE ruct_error ruct_link_ucx_receive(const void *header, size_t header_size,
                                               const void *payload, size_t size);

/* Has the packets of `send` that UCX still holds report to `successor`, which may be NULL. They
 * must be copies, as all are in a job that survives deaths. */
void ruct_link_ucx_hand_over(ruct_transfer *send, ruct_transfer *successor);

/* The send of some packet that UCX still holds, among those for which `wanted` is true; or NULL. */
ruct_transfer *ruct_link_ucx_find_send(const ruct_peer *peer,
                                       bool (*wanted)(const ruct_transfer *send));

/* The packets sent to the peer, less those handled from it. */
uint32_t ruct_link_ucx_balance(const ruct_peer *peer);
