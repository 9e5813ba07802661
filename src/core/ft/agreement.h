/* Agreements, and shrinking, which is an agreement on who is left.
 *
 * Each member sends one ballot to an arbiter (arbitration.h) and gets one verdict, so deaths and
 * revocations hold neither up. A communicator's agreements are matched in the order in which they
 * start, apart from its other collectives.
 */
#pragma once

#include "core/request.h"
#include "tracker/protocol.h"

/* `*flag` gets the AND of the remote group's flags at the end, even if the request fails with
 * RUCT_ERR_PROC_FAILED. It does so on all members, if some failure was not acknowledged by all. */
RUCT_MUST_USE ruct_error ruct_comm_start_agreement(ruct_comm *comm, int *flag,
                                                   ruct_request **request);

/* `*made` has a handle at once. The handle becomes usable when the request succeeds, and is removed
 * if it fails. */
RUCT_MUST_USE ruct_error ruct_comm_start_shrink(ruct_comm *comm, ruct_comm **made,
                                                ruct_request **request);

/* Waits for either kind of request, and frees it. May release the lock. */
RUCT_MUST_USE ruct_error ruct_comm_await_agreement(ruct_request *request);

/* Handles an AGREED. */
RUCT_MUST_USE ruct_error ruct_comm_on_verdict(const ruct_frame *frame);
