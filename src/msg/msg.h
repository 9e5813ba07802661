/* Tagged messages between the job's ranks: one matcher, over rings on a host and UCX between hosts.
 * msg/packet.h has the protocol, and msg/flow.h the limits on memory.
 *
 * Callers hold the library's lock. Transfers move on whenever the wait loop polls.
 */
#pragma once

#include "msg/transfer.h"

typedef struct ruct_unexpected ruct_unexpected;

/* Told of a failure that no transfer can carry. It must not return. */
typedef void ruct_msg_fatal_handler(const char *cause);

/* Call it once the host's ranks have an arena, or UCX has started, as each peer needs. */
RUCT_MUST_USE ruct_error ruct_msg_start(ruct_msg_fatal_handler *on_fatal);
void ruct_msg_stop(void);

/* Gives a context to a new communicator. Messages for its earlier epochs are dropped, now and when
 * they come, with one warning for the life of the process. */
void ruct_msg_open_context(uint16_t context, uint32_t epoch);

/* These start a transfer, which may end at once, also in failure. A synchronous send ends only once
 * it has been matched. A receive that is too short gets what fits, and RUCT_ERR_TRUNCATE. */
void ruct_msg_send(ruct_destination to, const ruct_data *data, bool synchronous,
                   ruct_transfer *transfer);
void ruct_msg_receive(ruct_tag tag, ruct_wildcards wildcards, const ruct_data *data,
                      ruct_transfer *transfer);

/* The same for a buffer that the program has just passed. If it is on a device, it is not touched
 * before the kernels that are now in the default stream have ended; other transfers go on
 * meanwhile. `claimed` is NULL, or as for ruct_msg_receive_claimed. */
void ruct_msg_send_after_kernels(ruct_destination to, const ruct_data *data, bool synchronous,
                                 ruct_transfer *transfer);
RUCT_NOINLINE void ruct_msg_receive_after_kernels(ruct_tag tag, ruct_wildcards wildcards,
                                                  ruct_unexpected *claimed, const ruct_data *data,
                                                  ruct_transfer *transfer);

/* True while those kernels are all that a pending transfer is known to wait for. */
bool ruct_msg_awaits_kernels(const ruct_transfer *transfer);

/* Shortcuts past the first two, for a short message in host memory between ranks of one host. Each
 * gives false if it has done nothing. The first fills in `transfer`, which may be NULL, as a send
 * that has ended. The second takes a message from the job's rank `source`, if it is the next in the
 * ring, and may wait about a microsecond for it. */
bool ruct_msg_send_at_once(ruct_destination to, const ruct_data *data, ruct_transfer *transfer);
bool ruct_msg_receive_at_once(int source, ruct_tag tag, ruct_wildcards wildcards,
                              const ruct_data *data, ruct_envelope *envelope);

/* The result of a transfer that has ended, with its cause recorded for this thread. */
RUCT_MUST_USE ruct_error ruct_msg_result(const ruct_transfer *transfer);

/* True while a receive waits to be matched. */
static inline bool ruct_msg_is_unmatched(const ruct_transfer *receive)
{
    return receive->error == RUCT_PENDING && receive->state == RUCT_TRANSFER_POSTED;
}

/* Ends such a receive, and sets `cancelled`. Any other is left alone. */
void ruct_msg_cancel_receive(ruct_transfer *receive);

/* Tries to take a message back; `cancelled` tells when the send has ended. A send that has already
 * ended well may become pending again, while its receiver is asked. */
void ruct_msg_cancel_send(ruct_transfer *send);

/* Makes `stand_in` a send that has ended, and through which the message of `send` can be cancelled
 * whatever becomes of `send`. */
void ruct_msg_stand_in_for(const ruct_transfer *send, ruct_transfer *stand_in);

/* Makes such a stand-in pending until the kernels that are now in the default stream of this device
 * data have ended. */
RUCT_NOINLINE void ruct_msg_end_after_kernels(ruct_transfer *stand_in, const ruct_data *data);

/* The oldest message that has arrived and matches, or NULL. It does not poll. With `claim`, the
 * message is the caller's, to give to one of the next two. */
RUCT_NOINLINE ruct_unexpected *ruct_msg_probe(ruct_tag tag, ruct_wildcards wildcards, bool claim,
                                              ruct_envelope *envelope);
RUCT_NOINLINE void ruct_msg_receive_claimed(ruct_unexpected *message, const ruct_data *data,
                                            ruct_transfer *transfer);
RUCT_NOINLINE void ruct_msg_drop(ruct_unexpected *message);

/* The next message that matches after one that a probe has just found and not claimed, or NULL. */
ruct_unexpected *ruct_msg_probe_next(ruct_unexpected *after, ruct_tag tag, ruct_wildcards wildcards,
                                     ruct_envelope *envelope);

/* True if something that has begun needs this rank to poll: more than a short receive does. */
bool ruct_msg_needs_polling(void);

/* For a point-to-point call that may have ended with no poll. Polls if this rank has work, and
 * otherwise once in a tick of the clock, as a peer may be waiting for it, or may have died. May
 * release the lock. */
void ruct_msg_poll_if_due(void);

/* For the end of the job. From the first call on, a message that no posted receive takes is
 * dropped, which lets its send end. The second waits until each rank that this one has sent to has
 * had it all, and is dropping the rest; it gives up once any rank has died. */
void ruct_msg_drop_unexpected(void);
RUCT_MUST_USE ruct_error ruct_msg_confirm_delivery(void);

/* Ends the dropping, for a rank that goes on after all. */
void ruct_msg_keep_unexpected(void);

/* True once the job's rank has said that it has finalized, and that all its messages have come. The
 * first call asks it to say so when that is true. */
bool ruct_msg_has_finalized(int rank);

/* This rank says so from the first call, after which it sends nothing new, until the second, when
 * every rank has made the first. */
void ruct_msg_begin_farewells(void);
void ruct_msg_end_farewells(void);

/* False while something waits for a time or a device, and so may move with no help from a peer. */
bool ruct_msg_is_quiet(void);

/* The packets that this rank has given UCX for living ranks, less those that it has had from them.
 * Over all of those it adds up to 0, modulo 2^32, if none is on its way. */
uint32_t ruct_msg_packet_balance(void);

/* A send to a dead rank fails by itself, unless its tag is a collective's. Every other transfer
 * that a death dooms stays pending until its owner abandons it. bootstrap/deaths.h has the causes.
 */

/* If the transfer is pending, ends it with the error for `cause`. Neither it nor its data is
 * touched afterwards. A send to a live rank goes on, from a copy. If UCX has the buffer, as it
 * never does in a job that survives deaths, this first polls until UCX is done: other transfers may
 * end meanwhile, and so may this one. */
void ruct_msg_abandon(ruct_transfer *transfer, int cause);

/* True if that is so for a pending transfer. It will then end by itself. */
bool ruct_msg_is_lent(const ruct_transfer *transfer);

/* In place of starting a transfer, gives it that same end. */
RUCT_NOINLINE void ruct_msg_refuse(ruct_transfer *transfer, int cause);

/* Has the next poll abandon the sends that are pending for this rank, context and epoch, except
 * those of collectives. */
void ruct_msg_revoke(ruct_destination to);
