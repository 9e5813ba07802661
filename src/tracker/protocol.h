/* The wire protocol between ranks and the tracker: frames over a stream socket.
 *
 *   byte  0      2         3      4      8        12       16
 *         | "RU" | version | kind | rank | number | length | payload ...
 *
 * Integers are big-endian. The first three bytes keep their meaning in every version. A frame
 * names the rank that it is from or for, so that one connection can carry many ranks; those for
 * RUCT_EVERY_RANK are sent once per connection.
 *
 *   To the tracker  number      payload          Answer
 *   HELLO           process id  the job's token  None. It opens every connection
 *   REGISTER        world size  see below        WORLD once all have registered, or TAKEN
 *   GIVE_UP                                      FAULT, which names the ranks that are late
 *   PUT             1 to leave  key, NUL, value  None. With 1, no vote is awaited until FENCED
 *   GET             the owner   key, NUL         VALUE, or FAULT
 *   FENCE                                        FENCED once all have sent it
 *   LOG             1 for once  whole lines      None. Once: dropped if it repeats such a LOG
 *   FINISH                                       DONE
 *   ABORT           error code  the reason       DONE, or TAKEN. It needs no REGISTER
 *   IDLE            1 or 0                       DONE. While 1, hanging up counts as FINISH
 *   AGREE                       see ballot.h     AGREED once each member has voted or is gone
 *   REVOKE                      see ballot.h     None. The other members get REVOKED
 *   BLOCKED         urgency     a ruct_blocked   ROUND once all have sent it: see deadlock.c
 *
 *   To a rank       number      payload
 *   GREETING        fingerprint                  Over TCP, before all else: see network.h
 *   NUMBERED                                     The rank that it has been given, before WORLD
 *   REGISTERED                                   From rank 0's tracker: the REGISTER is accepted
 *   WORLD           host count  each rank's host, in 16 bits
 *   TAKEN           process id                   That process has the rank, in a running job
 *   VALUE                       the value
 *   FENCED, DONE
 *   GRACE           1 for ULFM                   Before WORLD, if the job outlives a dead rank
 *   DIED            that rank                    Only after GRACE. No fence waits for it any more
 *   LEFT            that rank                    The first to finish. Only after some rank's IDLE
 *   AGREED, REVOKED             see ballot.h
 *   ROUND           an urgency                   Waits that have it, unless it is 0, are to fail
 *   FAULT           which       its cause, in words
 *
 * REGISTER's payload is the host's name, the host's id and a task id, separated by NULs; the last
 * two may be absent. Where the tracker numbers workers, REGISTER, GIVE_UP and ABORT may come from
 * RUCT_NO_RANK.
 *
 * A fence fails if a rank has finished, unless some rank has sent IDLE: it then goes on without
 * those that have.
 *
 * A FAULT may come at any time. After any but RUCT_ERR_NO_SUCH_KEY, the connection is of no
 * further use.
 *
 * A relay (relay.h) carries the connections of a host's ranks over one of its own. It gives each a
 * number, which these frames have in place of a rank.
 *
 *   LINK_OPEN       process id                   From the relay: it exists. This may repeat
 *   LINK_NEXT                                    The next frame is from or for this connection
 *   LINK_SUBSCRIBE                               To the relay: it gets frames for every rank
 *   LINK_CLOSE                  a cause, if any  It has ended, or is to end
 *
 * A launcher's agent that sends ATTACH after HELLO, and waits for DONE, takes its connection out
 * of this protocol; the launcher then owns the socket.
 */
#pragma once

#include "base/byte_queue.h"

#include <stdint.h>

/* What a launcher puts in each rank's environment. */
#define RUCT_ENV_TRACKER "RUCT_TRACKER" /* "@" and an abstract Unix socket, or see network.h. */
#define RUCT_ENV_TOKEN "RUCT_TOKEN"
#define RUCT_ENV_RANK "RUCT_RANK"
#define RUCT_ENV_SIZE "RUCT_SIZE"
#define RUCT_ENV_APPNUM "RUCT_APPNUM"
/* What whoever starts the ranks may put there. */
#define RUCT_ENV_TASK_ID "RUCT_TASK_ID"       /* In place of a rank. */
#define RUCT_ENV_RENDEZVOUS "RUCT_RENDEZVOUS" /* With a job's name, in place of a tracker. */
#define RUCT_ENV_JOB "RUCT_JOB"
/* PyTorch's, which ructrun sets too. */
#define RUCT_ENV_TORCH_RANK "RANK"
#define RUCT_ENV_TORCH_SIZE "WORLD_SIZE"
#define RUCT_ENV_TORCH_HOST "MASTER_ADDR"
#define RUCT_ENV_TORCH_PORT "MASTER_PORT"
/* Only torchrun sets these. The second is "True" if it runs a store on that port. */
#define RUCT_ENV_TORCHRUN_JOB "TORCHELASTIC_RUN_ID"
#define RUCT_ENV_TORCHRUN_STORE "TORCHELASTIC_USE_AGENT_STORE"

enum {
    RUCT_PROTOCOL_VERSION = 1,
    RUCT_FRAME_HEADER = 16,
    RUCT_FRAME_PAYLOAD_MAX = 1 << 20,
    RUCT_TOKEN_LENGTH = 32,
    RUCT_TRACKER_RANKS_MAX = 65535,
    RUCT_EVERY_RANK = -1,
    RUCT_NO_RANK = -2,
};

typedef enum {
    RUCT_FRAME_HELLO = 1,
    RUCT_FRAME_REGISTER,
    RUCT_FRAME_GIVE_UP,
    RUCT_FRAME_PUT,
    RUCT_FRAME_GET,
    RUCT_FRAME_FENCE,
    RUCT_FRAME_LOG,
    RUCT_FRAME_FINISH,
    RUCT_FRAME_ABORT,
    RUCT_FRAME_IDLE,
    RUCT_FRAME_AGREE,
    RUCT_FRAME_REVOKE,
    RUCT_FRAME_BLOCKED,

    RUCT_FRAME_LINK_OPEN = 32,
    RUCT_FRAME_LINK_NEXT,
    RUCT_FRAME_LINK_SUBSCRIBE,
    RUCT_FRAME_LINK_CLOSE,
    RUCT_FRAME_ATTACH,

    RUCT_FRAME_WORLD = 64,
    RUCT_FRAME_TAKEN,
    RUCT_FRAME_VALUE,
    RUCT_FRAME_FENCED,
    RUCT_FRAME_DONE,
    RUCT_FRAME_FAULT,
    RUCT_FRAME_GREETING,
    RUCT_FRAME_GRACE,
    RUCT_FRAME_DIED,
    RUCT_FRAME_NUMBERED,
    RUCT_FRAME_REGISTERED,
    RUCT_FRAME_LEFT,
    RUCT_FRAME_AGREED,
    RUCT_FRAME_REVOKED,
    RUCT_FRAME_ROUND,
} ruct_frame_kind;

/* What a survivor that waits says of itself. */
typedef struct {
    uint8_t balance[4]; /* Big-endian: packets sent to survivors, less those had from them. */
    uint8_t is_stuck;   /* Nothing has happened there since its last BLOCKED. */
} ruct_blocked;

typedef struct {
    int kind; /* A ruct_frame_kind; not validated on decoding. */
    int32_t rank;
    int32_t number;
    const char *payload; /* Borrowed, and not ended by a NUL. */
    size_t length;
} ruct_frame;

/* Appends the frame whole, or not at all. */
RUCT_MUST_USE ruct_error ruct_frame_encode(const ruct_frame *frame, ruct_byte_queue *out);

/* Takes the next frame off `in`; its payload lasts until the next append to `in`. RUCT_PENDING
 * asks for more bytes. A payload over `payload_max` is refused from its header alone. */
RUCT_MUST_USE ruct_error ruct_frame_decode(ruct_byte_queue *in, size_t payload_max,
                                           ruct_frame *frame);

/* After RUCT_PENDING: how many more bytes the header, or else the frame, needs. */
size_t ruct_frame_missing(const ruct_byte_queue *in);

/* Makes a FAULT frame, whose number stands for `error`. The payload borrows this thread's error
 * message. */
ruct_frame ruct_frame_from_fault(ruct_error error);

/* Records a FAULT frame's message, and returns its error. */
RUCT_MUST_USE ruct_error ruct_frame_to_fault(const ruct_frame *frame);

/* The exit status for an ABORT's code: its low byte, or 1 if that would turn a failure into 0. */
static inline int ruct_abort_exit_status(int code)
{
    return code != 0 && (code & 0xff) == 0 ? 1 : code & 0xff;
}
