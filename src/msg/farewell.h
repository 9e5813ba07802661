/* Tells a rank that another has entered MPI_Finalize and has nothing more for it.
 *
 * Only a rank that asks is told, so a job whose receives all end pays nothing. The answer travels
 * on the same link as the messages, after their envelopes. So a receive that is still unmatched
 * when it comes will never be matched by that sender.
 */
#pragma once

#include "msg/peer.h"

void ruct_farewell_handle(ruct_peer *peer, ruct_packet_kind kind, const ruct_packet *packet);

/* Answers those that may be answered. True if some must wait for room on their links. */
bool ruct_farewell_review(void);
