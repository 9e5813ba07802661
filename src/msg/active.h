/* Active messages: no receive matches them. A handler takes their bytes as they arrive, straight
 * from the link, so they need neither credit nor a rendezvous. Windows are their main user.
 *
 * A message arrives in pieces of any size, each with the same header. From one rank to another,
 * messages keep their order, and one ends before the next begins.
 */
#pragma once

#include "msg/transfer.h"

/* The layer above gives these bytes their meaning. */
#define RUCT_ACTIVE_HEADER sizeof(ruct_packet)

/* It runs inside the poller, and may send, but must not enter the wait loop. `rank` is one of
 * the job. A failure ends the job. */
typedef ruct_error ruct_active_handler(int rank, const void *header, const char *piece,
                                       size_t size);

void ruct_active_set_handler(ruct_active_handler *handler);

/* A header begins with a uint16_t. If that is this value, which is no context, the message goes to
 * the control handler instead. */
#define RUCT_ACTIVE_CONTROL UINT16_MAX
void ruct_active_set_control_handler(ruct_active_handler *handler);

typedef struct {
    ruct_transfer transfer;
    ruct_packet header;
} ruct_active_send;

/* `on_end` is called once, perhaps before this returns, when the data is no longer needed or the
 * send has failed. It follows the rules of a transfer's. The send cannot be abandoned: it ends by
 * itself if its receiver dies. */
void ruct_active_start(int rank, const void *header, const ruct_data *data,
                       void (*on_end)(ruct_transfer *transfer), ruct_active_send *send);

/* A shortcut past that, for a short message in host memory to a rank of this host. False if it has
 * done nothing. */
bool ruct_active_send_at_once(int rank, const void *header, const ruct_data *data);

/* Sends a header alone, to a rank from which a message has come. Such answers keep their order, but
 * may overtake other messages, or come between the pieces of one. */
void ruct_active_answer(int rank, const void *header);

/* For a handler that has had the last answer that it expects from a rank. The poll then leaves that
 * rank's ring at once: to look for another record takes a cache miss, and a wait may be over. */
void ruct_active_return_soon(void);

/* For the links. */
bool ruct_active_wants_return(void);
RUCT_MUST_USE ruct_error ruct_active_handle(int rank, const ruct_packet *packet, const char *piece,
                                            size_t size);
