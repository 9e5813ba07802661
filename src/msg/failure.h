/* Broken links and dead peers. Whoever finds either only notes it; the transfers are ended by the
 * next review, outside any link's callback. */
#pragma once

#include "msg/peer.h"

/* The link has broken, for the cause that this thread recorded last. */
RUCT_COLD void ruct_peer_fail(ruct_peer *peer);

/* Keeps a send of which a packet was lost from ending before the review. */
RUCT_COLD void ruct_send_hold_for_failure(ruct_transfer *send);

/* Hands a pending send's place in its queue, and its handle, to a copy that frees itself. */
RUCT_COLD void ruct_send_go_on_from_a_copy(ruct_transfer *send);

/* True if a failure is still being held back. */
bool ruct_peers_review(void);

/* Carries out ruct_msg_revoke. True if some of that is left to do. */
bool ruct_revoked_sends_review(void);
