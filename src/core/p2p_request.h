/* Sends and receives as requests, and what MPI_Finalize does about those that are left. */
#pragma once

#include "core/p2p.h"

/* A persistent request is left inactive, and any other is started. */
RUCT_MUST_USE ruct_error ruct_p2p_request_send(const ruct_p2p_args *message, ruct_send_mode mode,
                                               bool persistent, ruct_request **request);
RUCT_MUST_USE ruct_error ruct_p2p_request_receive(const ruct_p2p_args *message, bool persistent,
                                                  ruct_request **request);

/* Starts both. With `replace` they share a buffer, and it sends a copy. It cannot be cancelled. */
RUCT_MUST_USE ruct_error ruct_p2p_request_exchange(const ruct_p2p_args *out,
                                                   const ruct_p2p_args *in, bool replace,
                                                   ruct_request **request);

/* From here on, this rank drops each message that no posted receive takes. Returns once all that
 * it has sent has reached its receiver, which for a dropped message means that it has come here. */
RUCT_MUST_USE ruct_error ruct_p2p_finish_sends(void);

/* Once every rank has done that: ends the matched receives, and cancels the others. */
void ruct_p2p_finish_receives(void);

/* Fails the receives that are doomed. Call it whenever ruct_deaths.events has changed. */
void ruct_p2p_review_requests(void);

/* For a request of any kind: see ruct_p2p_is_interrupted. */
bool ruct_p2p_request_is_interrupted(const ruct_request *request);
