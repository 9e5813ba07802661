/* Messages between two ranks of a communicator: the blocking calls, and the probes.
 *
 * A blocking call is a transfer on the stack and a wait for its end. A short message on one host
 * usually needs neither.
 */
#pragma once

#include "core/request.h"
#include "diag/profile.h"
#include "msg/msg.h"

/* Whom a message is for, or whom a receive or a probe accepts one from. */
typedef struct {
    ruct_comm *comm;
    int rank; /* May be RUCT_PROC_NULL, and for a source RUCT_ANY. */
    int tag;  /* For a source, may be RUCT_ANY. */
    /* NULL, or the message that a receive must take, which ruct_p2p_probe has claimed. */
    ruct_unexpected *claimed;
} ruct_route;

/* This side of one message. It owns nothing: whoever waits holds the communicator and the type. */
typedef struct {
    ruct_route route;
    ruct_type *type;
    ruct_data data;
} ruct_p2p_args;

/* As ruct_data_assign. */
RUCT_INLINE void ruct_route_assign(ruct_route *to, const ruct_route *from)
{
    to->comm = from->comm;
    to->rank = from->rank;
    to->tag = from->tag;
    to->claimed = from->claimed;
}

RUCT_INLINE void ruct_p2p_args_assign(ruct_p2p_args *to, const ruct_p2p_args *from)
{
    ruct_route_assign(&to->route, &from->route);
    to->type = from->type;
    ruct_data_assign(&to->data, &from->data);
}

/* A ready send is a standard one. */
typedef enum {
    RUCT_SEND_STANDARD,
    RUCT_SEND_SYNCHRONOUS,
    RUCT_SEND_BUFFERED,
} ruct_send_mode;

#define RUCT_PROC_NULL_STATUS ((ruct_status){.source = RUCT_PROC_NULL, .tag = RUCT_ANY})

RUCT_MUST_USE ruct_error ruct_p2p_send(const ruct_p2p_args *message, ruct_send_mode mode);

/* These fill in the status even if they fail. Of a message that is too long, it counts what fits.
 */
RUCT_MUST_USE ruct_error ruct_p2p_receive(const ruct_p2p_args *message, ruct_status *status);
RUCT_MUST_USE ruct_error ruct_p2p_exchange(const ruct_p2p_args *out, const ruct_p2p_args *in,
                                           ruct_status *status);
/* For two messages in the same buffer, of which it needs a copy. */
RUCT_MUST_USE ruct_error ruct_p2p_replace(const ruct_p2p_args *out, const ruct_p2p_args *in,
                                          ruct_status *status);

/* Without `wait`, gives RUCT_PENDING if no message has arrived. With `claim`, the route then names
 * that message, unless it is from nobody, and no other receive can take it. */
RUCT_MUST_USE ruct_error ruct_p2p_probe(ruct_route *route, bool wait, bool claim,
                                        ruct_status *status);

/* The steps that nonblocking calls share with those above. A transfer may end at once. */

/* For the next three. */
RUCT_COLD void ruct_p2p_note(bool sends, const ruct_comm *comm, int rank, int tag, size_t bytes);

/* Each tells the profile, if there is one, of a message of the call in progress. The last is for
 * any request that has ended, of which only a receive has a source. */
RUCT_INLINE void ruct_p2p_profile_send(const ruct_route *route, size_t bytes)
{
    if (ruct_profiling()) {
        ruct_p2p_note(true, route->comm, route->rank, route->tag, bytes);
    }
}

RUCT_INLINE void ruct_p2p_profile_receive(const ruct_route *route, size_t bytes)
{
    if (ruct_profiling()) {
        ruct_p2p_note(false, route->comm, route->rank, route->tag, bytes);
    }
}

RUCT_INLINE void ruct_p2p_profile_status(const ruct_comm *comm, const ruct_status *status)
{
    if (ruct_profiling() && comm != NULL) {
        ruct_p2p_note(false, comm, status->source, status->tag,
                      status->source >= 0 ? status->bytes : 0);
    }
}

/* For describers (progress/stall.h). Without a transfer, the caller says how to give up. */
RUCT_COLD void ruct_p2p_describe_send(const ruct_route *route, const ruct_transfer *transfer,
                                      ruct_wait_reason *wait_reason);
RUCT_COLD void ruct_p2p_describe_receive(const ruct_route *route, const ruct_transfer *transfer,
                                         ruct_wait_reason *wait_reason);

void ruct_p2p_start_send(const ruct_route *route, const ruct_data *data, bool synchronous,
                         ruct_transfer *transfer);
/* As ruct_msg_send_at_once. */
bool ruct_p2p_send_at_once(const ruct_p2p_args *message, ruct_transfer *transfer);
void ruct_p2p_start_receive(const ruct_p2p_args *message, bool is_interruptible,
                            ruct_transfer *transfer);
RUCT_MUST_USE ruct_error ruct_p2p_end_receive(const ruct_transfer *transfer, ruct_status *status);

/* Abandons a pending receive if a rank that it could match has died, or after any death has
 * finalized, or at a revocation. */
void ruct_p2p_review_receive(const ruct_route *route, ruct_transfer *transfer);

/* Under --with-ft ulfm, a death that is not acknowledged only interrupts a request's unmatched
 * receive from any source. That stays posted, while the calls that would wait for it fail. */
bool ruct_p2p_is_interrupted(const ruct_route *route);

/* The result of a send to, or a receive from, MPI_PROC_NULL. */
RUCT_MUST_USE ruct_error ruct_p2p_end_without_peer(const ruct_comm *comm);
