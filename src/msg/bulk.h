/* Payloads that UCX moves from buffer to buffer, once the rendezvous has settled the match and the
 * length. That keeps RDMA and device memory free of copies. Such a transfer cannot be abandoned, so
 * a job that survives deaths has none. */
#pragma once

#include "msg/peer.h"

bool ruct_bulk_suits_send(const ruct_transfer *send);
bool ruct_bulk_suits_receive(const ruct_transfer *receive);

/* Never 0. */
uint64_t ruct_bulk_next_tag(void);

/* Counts all of the send's bytes as moved, and as one packet in flight. */
void ruct_bulk_send(ruct_transfer *send);

/* It ends the receive, perhaps at once. */
void ruct_bulk_receive(ruct_transfer *receive, uint64_t tag);

/* For a peer whose link has broken, and that may never have been told to send. */
void ruct_bulk_fail_receives(const ruct_peer *peer);
