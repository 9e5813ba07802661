/* What an MPI_Message stands for: a message that a matched probe has set aside for one receive. */
#pragma once

#include "core/p2p.h"

typedef struct {
    ruct_route route; /* Its communicator is held. */
    ruct_handle handle;
} ruct_matched_message;

/* Comes before the probe, since a message that has been claimed cannot be put back. */
RUCT_MUST_USE ruct_error ruct_matched_message_create(const ruct_route *route,
                                                     ruct_matched_message **matched);

/* For one whose probe found nothing, or whose message a receive has taken. */
void ruct_matched_message_destroy(ruct_matched_message *matched);

/* For MPI_Finalize, so that the senders of messages that were never received can finish. */
void ruct_matched_message_drop_all(void);
