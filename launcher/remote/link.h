/* The control connection between ructrun and one host's agent, and the protocol on it.
 *
 * An agent reads a ticket (shells.h) from its stdin, connects to the tracker's port, and sends
 * ATTACH with its host's name and a ruct_link_use. From then on both ends send the tracker's
 * frames, with the kinds below. Output has connections of its own, so that a slow reader delays
 * nothing else.
 *
 *   To the agent  rank   number       payload               Reply
 *   LAUNCH_SPEC                       see launch_spec.h     HOST, once the output is attached
 *   RANKS                job size     its ranks, 16 bits    PLACED
 *   START                                                   EXITED for each rank, then EMPTY
 *   SIGNAL               the signal
 *   INPUT                             stdin; empty at EOF   CONSUMED
 *   PROBE         round  with pages?                        PAGES
 *   CHECK_EXIT    rank   its MPI pid                        NOT_EXITING, unless EXITED is near
 *   END                                                     GONE, when all is killed and sent
 *
 *   To ructrun    rank   number       payload or meaning
 *   HOST                 capacity     its row of the table of hosts
 *   PLACED                            its rows of the table of ranks, or their bindings
 *   EXITED        rank   wait status  why its program never started, if it did not
 *   EMPTY                             No process of the job is left on the host
 *   CONSUMED             bytes        Rank 0 has read this much of the INPUT
 *   FAILED               exit status  the cause
 *   PAGES         round  blocked?     see diagnose/snapshot.h
 *   ALARM                             A rank has raised an alarm on its status page
 *   NOT_EXITING   rank                The rank's wrapper has gone on to another command
 *   TRACE                             After END: one rank's, packed as in diag/trace.h
 *   PAUSE                             The agent is about to be suspended
 *
 * Both ends send HEARTBEAT every second, and ignore kinds that they do not know, so a new request
 * needs only a new pair of kinds. A payload that is too long for one frame goes as MORE frames,
 * followed by a frame of its own kind.
 */
#pragma once

#include "base/clock.h"
#include "tracker/protocol.h"

#include <stdbool.h>

#define RUCT_LINK_HEARTBEAT_INTERVAL RUCT_SECOND

enum {
    RUCT_LINK_MISSED_HEARTBEATS_MAX = 15, /* Then the other end counts as dead. */
    RUCT_LINK_MESSAGE_MAX = 64 << 20,
};

typedef enum {
    RUCT_LINK_FOR_CONTROL,
    RUCT_LINK_FOR_OUTPUT, /* stdout. stderr, if it is separate, has the next number. */
} ruct_link_use;

typedef enum {
    RUCT_LINK_HEARTBEAT = 128,
    RUCT_LINK_MORE,

    RUCT_LINK_LAUNCH_SPEC = 144,
    RUCT_LINK_RANKS,
    RUCT_LINK_START,
    RUCT_LINK_SIGNAL,
    RUCT_LINK_INPUT,
    RUCT_LINK_END,
    RUCT_LINK_PROBE,
    RUCT_LINK_CHECK_EXIT,

    RUCT_LINK_HOST = 192,
    RUCT_LINK_PLACED,
    RUCT_LINK_EXITED,
    RUCT_LINK_EMPTY,
    RUCT_LINK_CONSUMED,
    RUCT_LINK_FAILED,
    RUCT_LINK_PAUSE,
    RUCT_LINK_GONE,
    RUCT_LINK_PAGES,
    RUCT_LINK_ALARM,
    RUCT_LINK_NOT_EXITING,
    RUCT_LINK_TRACE,
} ruct_link_kind;

/* The owner sets `fd` and zeroes the rest. No call blocks. */
typedef struct {
    int fd; /* -1 when closed. */
    ruct_byte_queue in;
    ruct_byte_queue out; /* While it holds anything, flush whenever `fd` is writable. */
    ruct_byte_queue message;
    int missed_heartbeats;
    bool paused;  /* The other end sent PAUSE, so its silence is expected. */
    bool pausing; /* Set by the owner: send PAUSE in place of each heartbeat. */
    /* `message` has been returned, and the next receive drops it. */
    bool delivered;
} ruct_link;

void ruct_link_close(ruct_link *link);

/* A failure is reported by the next receive. On a closed link these do nothing. */
void ruct_link_send(ruct_link *link, ruct_frame frame);
void ruct_link_flush(ruct_link *link);

/* Returns RUCT_PENDING if no whole message has arrived. The payload is followed by a NUL, and is
 * valid until the next call. */
RUCT_MUST_USE ruct_error ruct_link_receive(ruct_link *link, ruct_frame *frame);

/* Sends a heartbeat, and fails if the other end has missed too many. Call it one interval after the
 * previous call, however late that was. Silence is thus counted only while this process runs, and a
 * job that was suspended as a whole survives. */
RUCT_MUST_USE ruct_error ruct_link_heartbeat(ruct_link *link);
