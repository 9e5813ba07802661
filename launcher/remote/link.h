/* The connection between ructrun and the agent of one host, and all that they say on it.
 *
 * An agent reads a ticket from its stdin, connects to the tracker's port and sends ATTACH with its
 * host's name and a ruct_link_use. From then on the frames are the tracker's, with these kinds.
 * Output has connections of its own, so that a slow reader holds up nothing else.
 *
 *   To the agent  rank  number     payload              Answer
 *   BRIEF                          see launch spec.h          HOST, once the output is attached
 *   RANKS               job size   its own, in 16 bits  PLACED
 *   START                                               EXITED for each, and then EMPTY
 *   SIGNAL              which
 *   INPUT                          bytes; none at end   TAKEN
 *   LOOK          round in full?                        PAGES
 *   SUSPECT       rank  its process                     LINGERS, unless its EXITED is about to come
 *   END                                                 GONE, when all is killed and written
 *
 *   To ructrun
 *   HOST                its room   a row of the table of hosts
 *   PLACED                         rows of the table of ranks, or their bindings
 *   EXITED        rank  as wait's  why its program never started, if it did not
 *   EMPTY                                               No process of the job is left there
 *   TAKEN               bytes                           How much of the INPUT rank 0 has read
 *   FAILED              exit code  the cause
 *   PAGES         round held up?   see snapshot.h
 *   ALARM                                               A rank wants its page read
 *   LINGERS       rank                                  Its wrapper has gone on to something else
 *   PAUSE                                               It is about to be suspended
 *
 * Both ends send BEAT every second, and ignore kinds that they do not know, so a new request is
 * a new pair of kinds. A payload of any length goes as MORE frames and then its own.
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
    RUCT_LINK_FOR_OUTPUT, /* And the next, if stderr goes apart. */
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
} ruct_link_kind;

/* The owner sets `fd` and zeroes the rest. No call blocks. */
typedef struct {
    int fd; /* -1 when closed. */
    ruct_byte_queue in;
    ruct_byte_queue out; /* While it holds anything, flush whenever `fd` is writable. */
    ruct_byte_queue message;
    int missed_heartbeats;
    bool paused;  /* The other end's silence means nothing until it speaks again. */
    bool pausing; /* This end beats with PAUSE. The owner sets it. */
    bool delivered;
} ruct_link;

void ruct_link_close(ruct_link *link);

/* A failure shows at the next receive. On a closed link, these do nothing. */
void ruct_link_send(ruct_link *link, ruct_frame frame);
void ruct_link_flush(ruct_link *link);

/* The next message, whose payload is followed by a NUL and lasts until the next call; or
 * RUCT_PENDING. */
RUCT_MUST_USE ruct_error ruct_link_receive(ruct_link *link, ruct_frame *frame);

/* To be called an interval after the last call, however late that was. Silence is so counted in
 * this process's waking time, and a job that was suspended as a whole wakes up alive. */
RUCT_MUST_USE ruct_error ruct_link_heartbeat(ruct_link *link);
