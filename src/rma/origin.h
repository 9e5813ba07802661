/* The origin's end of the protocol (rma/protocol.h): accesses to targets that are not mapped, and
 * waiting for them to complete. */
#pragma once

#include "rma/link.h"

typedef struct {
    ruct_rma_kind kind; /* From RUCT_RMA_PUT to RUCT_RMA_SWAP. */
    ruct_rma_op op;
    ruct_data target;          /* Its `base` is the offset in the target's part. */
    const ruct_data *payload;  /* NULL if there is none. A short one is copied. */
    const ruct_data *result;   /* NULL unless it fetches. */
    ruct_rma_request *request; /* May be NULL. */
} ruct_remote_access;

/* May turn the wait loop, if very many accesses to this target have not left or been answered
 * yet, or if it fetches and accumulates more than a few MiB. */
RUCT_MUST_USE ruct_error ruct_origin_issue(ruct_win *win, int rank,
                                           const ruct_remote_access *access);

/* Whether a flush would have nothing to wait for or to report, and so would not turn the loop. */
static inline bool ruct_origin_is_settled(const ruct_win_link *link, bool remotely)
{
    return (!remotely || link->acknowledged == link->written) && link->send_count == 0 &&
           link->fetch_count == 0 && link->error == RUCT_OK;
}

/* These wait until the accesses issued so far no longer need their buffers, and with `remotely`
 * until the target has applied them. They give the first failure of any since the last flush. */
RUCT_MUST_USE ruct_error ruct_origin_flush(ruct_win_link *link, bool remotely);
RUCT_MUST_USE ruct_error ruct_origin_flush_all(ruct_win *win, bool remotely);

/* Gives back the lock of a target on another host, once its fetches have ended. A flush must
 * follow, and needs no message of its own. */
RUCT_MUST_USE ruct_error ruct_origin_send_unlock(ruct_win_link *link, ruct_rma_lock_hold hold);

RUCT_MUST_USE ruct_error ruct_origin_handle(ruct_win_link *link, const ruct_rma_header *header,
                                            const char *piece, size_t size);

/* Ends all that waits for this target, now and later, with this thread's latest failure. */
RUCT_COLD void ruct_origin_lose(ruct_win_link *link, ruct_error error);
