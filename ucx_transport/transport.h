/* Moves bytes between the job's ranks over UCX: packets as active messages, in no order, and long
 * payloads from buffer to buffer. It matches nothing of the program's. No UCX type shows here.
 *
 * A job on one host needs none of it, and then UCX is not even loaded.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct {
    /* Loads UCX's CUDA module, if it has one, and that initialises CUDA. */
    bool with_cuda;
    /* Told of failures that no operation can carry, perhaps on UCX's own thread. It must not
     * return. */
    void (*on_fatal)(const char *cause);
} ruct_ucx_options;

/* Every rank calls these three in order, with a fence between each and the next. The first starts
 * UCX if it is `needed`, or the user's variables ask for its CUDA transports. In the others the
 * ranks agree on whether UCX is given device memory. */
RUCT_MUST_USE ruct_error ruct_ucx_publish(bool needed, ruct_ucx_options options);
RUCT_MUST_USE ruct_error ruct_ucx_exchange(void);
RUCT_MUST_USE ruct_error ruct_ucx_finish_start(void);

/* Starts UCX, unless that has been done. Peers can be reached after the next fence. */
RUCT_MUST_USE ruct_error ruct_ucx_start(void);

bool ruct_ucx_is_started(void);

/* True if device data without gaps may go to UCX as it is. Otherwise it is staged. */
bool ruct_ucx_takes_device_memory(void);

/* Delivers what has been sent and disconnects. Peers must go on polling until a fence after it. */
void ruct_ucx_disconnect(void);

/* UCX would complain of every stream and event that a device reset has taken from it. So without
 * `cuda_is_intact`, a worker that has had device memory is left for the process's exit to end. So
 * is any worker after a death, since it holds requests that will never end. */
void ruct_ucx_stop(bool cuda_is_intact);

/* The bytes last only for the call, in which no packet may be sent. */
typedef void ruct_ucx_packet_handler(const void *header, size_t header_size, const void *payload,
                                     size_t size);

/* Call it before the first poll. `fd` becomes readable when there is work, if armed. It is -1
 * on a network that has no events. */
RUCT_MUST_USE ruct_error ruct_ucx_listen(ruct_ucx_packet_handler *on_packet, int *fd);

/* Runs the handler, and the callbacks of operations that have ended. */
void ruct_ucx_poll(void);

/* False forbids sleeping for now. */
bool ruct_ucx_arm(void);

typedef struct ruct_ucx_operation ruct_ucx_operation;

/* The cause of a failure has been recorded. It may free the operation. */
typedef void ruct_ucx_callback(ruct_ucx_operation *operation, ruct_error error);

typedef struct {
    const void *address;
    size_t size;
} ruct_ucx_piece;

typedef struct {
    void *address;
    size_t size;
    bool on_host; /* Otherwise UCX finds out what memory it is. */
} ruct_ucx_buffer;

struct ruct_ucx_operation {
    ruct_ucx_callback *on_end;
    union {
        void *request;            /* UCX's own, for a receive. */
        ruct_ucx_piece pieces[2]; /* For one_way.h. */
        ruct_ucx_buffer copied;   /* For a send that UCX must copy. */
    };
};

/* Each of these ends at once, or gives RUCT_PENDING. It then keeps the operation and all the bytes
 * until it calls back, and cannot be made to let go of a send. `peer` is a rank of the job. */
RUCT_MUST_USE ruct_error ruct_ucx_send_packet(int peer, const void *header, size_t header_size,
                                              const void *payload, size_t size,
                                              ruct_ucx_operation *operation);
RUCT_MUST_USE ruct_error ruct_ucx_send_bulk(int peer, uint64_t tag, ruct_ucx_buffer buffer,
                                            ruct_ucx_operation *operation);

/* For the one send with this tag, which must have this size and not have begun yet. */
RUCT_MUST_USE ruct_error ruct_ucx_receive_bulk(uint64_t tag, ruct_ucx_buffer buffer,
                                               ruct_ucx_operation *operation);

/* Makes a pending receive fail, perhaps within this call, unless its send has begun. */
void ruct_ucx_cancel_receive(ruct_ucx_operation *operation);

/* Writes UCX's version and the transports that it offers here. It needs no job. */
RUCT_MUST_USE ruct_error ruct_ucx_describe(FILE *out, bool with_cuda, bool *takes_device_memory);
