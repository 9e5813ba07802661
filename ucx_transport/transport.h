/* Tagged messages between the job's ranks, over UCX. No UCX type shows here.
 *
 * A transfer belongs to its caller, who keeps it and its data in place until it has ended.
 */
#pragma once

#include "datatype/span.h"

#include <stdio.h>

/* collective:1 | context:16 | source:16 | tag:31. The context is the one that the receiver chose
 * for the communicator, and the source is the sender's rank in it. */
typedef uint64_t ruct_tag;

#define RUCT_TAG_COLLECTIVE (UINT64_C(1) << 63)
#define RUCT_TAG_SOURCE_BITS (UINT64_C(0xffff) << 31)
#define RUCT_TAG_USER_BITS UINT64_C(0x7fffffff)
#define RUCT_TAG_ALL_BITS UINT64_MAX

static inline ruct_tag ruct_tag_make(uint16_t context, int source, int tag)
{
    return (ruct_tag)context << 47 | (ruct_tag)source << 31 | (ruct_tag)tag;
}

static inline int ruct_tag_source(ruct_tag tag)
{
    return (int)((tag & RUCT_TAG_SOURCE_BITS) >> 31);
}

static inline int ruct_tag_user(ruct_tag tag)
{
    return (int)(tag & RUCT_TAG_USER_BITS);
}

typedef struct {
    ruct_tag tag;
    size_t bytes; /* As sent, so more than the buffer holds after RUCT_ERR_TRUNCATE. */
} ruct_envelope;

typedef struct ruct_transfer {
    ruct_error error; /* RUCT_PENDING until it ends. */
    bool cancelled;
    ruct_envelope envelope; /* Of the message that a receive matched. */
    /* Starting a transfer clears this; set it while the transfer is pending. It runs inside the
     * poller, may free the transfer, and must not wait. */
    void (*on_end)(struct ruct_transfer *transfer);

    /* The transport's own. */
    void *request;
    ruct_span span;
    struct ruct_bounce_buffer *bounce;
    ruct_copy_policy *copy_policy; /* For plain data that is packed all the same. */
    ruct_error copy_error;
    const char *cause;
    int dead; /* With RUCT_ERR_PEER_LOST. */
} ruct_transfer;

/* Loads UCX and puts this rank's address; messages can be sent after the next fence.
 * `with_cuda` loads UCX's CUDA module, if it has one, and that initialises CUDA. `on_fatal` is told
 * of failures that no transfer can carry, perhaps on UCX's own thread, and must not return. */
RUCT_MUST_USE ruct_error ruct_ucx_start(bool with_cuda, void (*on_fatal)(const char *cause));

/* The ranks agree on whether UCX is given device memory. A fence comes before each of these. */
RUCT_MUST_USE ruct_error ruct_ucx_exchange(void);
RUCT_MUST_USE ruct_error ruct_ucx_finish_start(void);

/* True if device data without gaps goes to UCX as it is. Otherwise it is staged. */
bool ruct_ucx_takes_device_memory(void);

/* Delivers what has been sent and disconnects. Peers must go on polling until a fence after it. */
void ruct_ucx_disconnect(void);

/* UCX would complain of every stream and event that a device reset has taken from it. So without
 * `cuda_is_intact`, a worker that has had device memory is left for the process's exit to end. So
 * is any worker after a death, since it holds requests that will never end. */
void ruct_ucx_stop(bool cuda_is_intact);

/* These start a transfer, which may end at once, also in failure. `peer` is a rank of the job. A
 * synchronous send ends only once it has been matched. */
void ruct_ucx_send(int peer, ruct_tag tag, const ruct_span *span, ruct_transfer *transfer);
void ruct_ucx_send_synchronous(int peer, ruct_tag tag, const ruct_span *span,
                               ruct_transfer *transfer);
void ruct_ucx_receive(ruct_tag tag, ruct_tag mask, const ruct_span *span, ruct_transfer *transfer);

/* The status of a transfer that has ended, with its cause recorded for this thread. */
RUCT_MUST_USE ruct_error ruct_ucx_result(const ruct_transfer *transfer);

/* Ends a receive that has not been matched, and sets `cancelled`. Sends cannot be cancelled. */
void ruct_ucx_cancel(ruct_transfer *transfer);

/* These three are only for a job that survives deaths (bootstrap/deaths.h). There, a send to a dead
 * rank fails by itself, unless its tag is a collective's. Every other transfer that a death dooms
 * stays pending until its owner abandons it. */

/* If the transfer is pending, ends it with RUCT_ERR_PEER_LOST, which names the job's rank `dead`.
 * Neither it nor its data is touched afterwards. A send to a live rank goes on, from a copy. */
void ruct_ucx_abandon(ruct_transfer *transfer, int dead);

/* In place of starting a transfer, gives it that same end. */
void ruct_ucx_refuse(ruct_transfer *transfer, int dead);

/* Fails the sends that new deaths have doomed. Call it at every poll. */
void ruct_ucx_review(void);

typedef struct ruct_ucx_message ruct_ucx_message;

/* The earliest message that has arrived and matches, or NULL. It does not poll. With `claim`, no
 * receive can match the message any more but ruct_ucx_receive_claimed. */
ruct_ucx_message *ruct_ucx_probe(ruct_tag tag, ruct_tag mask, bool claim, ruct_envelope *envelope);
void ruct_ucx_receive_claimed(ruct_ucx_message *message, const ruct_span *span,
                              ruct_transfer *transfer);

/* The first throws a claimed message away, and lets its send end. After the second, which is for
 * the end of the job, every poll does so to each message that no posted receive has taken. */
void ruct_ucx_drop(ruct_ucx_message *message);
void ruct_ucx_drop_unexpected(void);

/* Waits until each rank that this one has sent to has had it all, and is dropping the rest. Like
 * ruct_ucx_disconnect, it gives up once any rank has died. */
RUCT_MUST_USE ruct_error ruct_ucx_confirm_delivery(void);

/* Writes UCX's version and the transports that it offers here. It needs no job. */
RUCT_MUST_USE ruct_error ruct_ucx_describe(FILE *out, bool with_cuda, bool *takes_device_memory);
