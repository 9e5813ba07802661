/* The whole protocol between two ranks. A link carries packets from one to the other, in order.
 *
 *     eager         SHORT, or EAGER and any number of MORE
 *     synchronous   EAGER with a handle    ->
 *                                          <-  CLEAR, when it is matched
 *     rendezvous    REQUEST                ->
 *                                          <-  CLEAR, when it is matched, with the bytes wanted
 *                   DATA ...               ->
 *     cancellation  RECALL                 ->
 *                                          <-  DROPPED, if the message had not been matched
 *     farewell      WATCH                  ->
 *                                          <-  FAREWELL, once it has finalized: msg/farewell.h
 *
 * No other envelope comes between an EAGER and its last MORE. DATA has the handle of its CLEAR, or
 * 0 for the oldest that still lacks some. It may come between any packets, so a long message holds
 * no short one up. msg/device.h shows what is added for data that goes from one GPU to another.
 */
#pragma once

#include "msg/envelope.h"

typedef enum {
    /* Envelopes. */
    RUCT_PACKET_SHORT,        /* A whole message, with only the first three fields. Rings only. */
    RUCT_PACKET_EAGER,        /* With the first of `size` bytes. */
    RUCT_PACKET_REQUEST,      /* `size` bytes wait at the sender. */
    RUCT_PACKET_REQUEST_HELD, /* The same, only for want of credit: see msg/flow.h. */
    RUCT_PACKET_REQUEST_BULK, /* The same, in a buffer that UCX could take as it is. */

    RUCT_PACKET_MORE,
    RUCT_PACKET_DATA,
    /* Takes back the message with this tag and serial. With a handle it has an answer of its own:
     * DROPPED, or a CLEAR of no bytes if it came too late. */
    RUCT_PACKET_RECALL,

    /* Answers, to the send with this handle. */
    RUCT_PACKET_CLEAR,      /* Send the first `size` bytes. */
    RUCT_PACKET_CLEAR_BULK, /* The same, to the UCX receive that is posted for `tag`. */
    RUCT_PACKET_DROPPED,    /* Nobody will receive it. */

    RUCT_PACKET_CREDIT, /* For `size` more bytes of eager messages. */
    RUCT_PACKET_ACTIVE, /* A piece of an active message, with its user's header: msg/active.h. */

    /* In both, `serial` counts the times that all ranks have taken leave before. */
    RUCT_PACKET_WATCH,
    RUCT_PACKET_FAREWELL,

    /* For the sender's pool on its GPU, whose bank has the serial that MAPPED and CLEAR_POOLED
     * name. */
    RUCT_PACKET_POOL,   /* A part of what it takes to map the pool. */
    RUCT_PACKET_MAPPED, /* `size` is 1, or 0 if it could not be. */
    RUCT_PACKET_POOLED, /* An envelope, whose `handle` is the buffer that holds the message. */
    RUCT_PACKET_CLEAR_POOLED, /* As CLEAR, but the bytes may come as the next. */
    RUCT_PACKET_DATA_POOLED,  /* As DATA, but the `size` bytes are in the buffer `tag`. */
    RUCT_PACKET_FREED,        /* The buffer `tag` may be used again. */
    RUCT_PACKET_KINDS
} ruct_packet_kind;

/* ticket:32 | index:32 of a send that waits for an answer; 0 for none. See msg/send_handles.h. */
typedef uint64_t ruct_send_handle;

typedef struct {
    ruct_tag tag;
    uint32_t epoch;
    uint32_t serial; /* Counts the messages from this sender to this receiver. */
    uint64_t size;
    ruct_send_handle handle;
} ruct_packet;

#define RUCT_PACKET_SHORT_HEADER offsetof(ruct_packet, size)
