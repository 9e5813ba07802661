/* The tracker: where a job's ranks register, share values, fence, agree, log, and report failures.
 *
 * It starts no thread and never blocks. Its owner, ructrun or rank 0, polls one descriptor, calls
 * ruct_tracker_serve, and decides what a failure means for the job. One thread uses a tracker at a
 * time.
 */
#pragma once

#include "tracker/pending.h"

/* The cause to report for a lost rank whose exit status is unknown. */
#define RUCT_TRACKER_HUNG_UP "it died, or exited without calling MPI_Finalize"

typedef struct ruct_tracker ruct_tracker;

typedef enum {
    RUCT_MEMBER_ABSENT,
    RUCT_MEMBER_ACTIVE,
    RUCT_MEMBER_FINISHED,
    RUCT_MEMBER_LOST, /* Its connection ended while it was active. */
} ruct_member_state;

/* Called from ruct_tracker_serve; the text is lent for the call. */
typedef struct {
    void (*logged)(void *context, int rank, const char *lines, size_t length);
    void (*aborted)(void *context, int rank, int code, const char *reason);
    /* `cause` is NULL if the rank hung up, and else says which rule it broke. */
    void (*lost)(void *context, int rank, const char *cause);
    void *context;
} ruct_tracker_hooks;

/* Takes ownership of a nonblocking connection that has sent ATTACH. */
typedef void (*ruct_tracker_attach_hook)(void *context, int fd, const ruct_frame *request);

/* Listens on an abstract Unix socket with a random name, for `size` ranks. */
RUCT_MUST_USE ruct_error ruct_tracker_open(int size, ruct_tracker_hooks hooks,
                                           ruct_tracker **tracker);
void ruct_tracker_close(ruct_tracker *tracker);

/* Listens on TCP as well, for a job that spans hosts. Port 0 is any. A `token`, of
 * RUCT_TOKEN_LENGTH characters, replaces the random one; NULL keeps that. */
RUCT_MUST_USE ruct_error ruct_tracker_listen(ruct_tracker *tracker, int port, const char *token);

/* Admits workers that bring no rank. Once all have come, they get the ranks that are left. */
void ruct_tracker_set_numbering(ruct_tracker *tracker, ruct_numbering numbering);

/* Sets the hook for ATTACH, which is otherwise refused. It gets the other hooks' context. */
void ruct_tracker_on_attach(ruct_tracker *tracker, ruct_tracker_attach_hook hook);

/* For a launcher that learns the size from its agents. Only before any rank has connected. */
RUCT_MUST_USE ruct_error ruct_tracker_resize(ruct_tracker *tracker, int size);

/* The values for RUCT_ENV_TRACKER, on this host and on others, and for RUCT_ENV_TOKEN. */
const char *ruct_tracker_address(const ruct_tracker *tracker);
const char *ruct_tracker_network_address(const ruct_tracker *tracker);
const char *ruct_tracker_token(const ruct_tracker *tracker);

/* Serve when the descriptor is readable, or ruct_clock_now reaches the deadline (or INT64_MAX). */
int ruct_tracker_descriptor(const ruct_tracker *tracker);
int64_t ruct_tracker_deadline(const ruct_tracker *tracker);

/* Does a bounded amount of work. It fails only if the tracker itself cannot go on. */
RUCT_MUST_USE ruct_error ruct_tracker_serve(ruct_tracker *tracker, int64_t now);

/* A rank that is idle (protocol.h) shows as finished, though it may become active again. */
ruct_member_state ruct_tracker_state(const ruct_tracker *tracker, int rank);

/* True if the rank was lost only because the connection of its host's relay ended. */
bool ruct_tracker_is_cut_off(const ruct_tracker *tracker, int rank);

/* The process id that `rank` reported when it registered, or 0. */
int ruct_tracker_pid(const ruct_tracker *tracker, int rank);

/* How many ranks have ever registered. */
int ruct_tracker_registered(const ruct_tracker *tracker);

/* The name that a rank gave for its host, or "an unknown host". */
const char *ruct_tracker_host(const ruct_tracker *tracker, int rank);

/* Gives RUCT_ERR_START_TIMEOUT, and says who is late, unless every rank has registered. */
RUCT_MUST_USE ruct_error ruct_tracker_check_start(const ruct_tracker *tracker);

/* True once every rank has finished or been lost. */
bool ruct_tracker_is_over(const ruct_tracker *tracker);

/* Once all ranks have registered, one that is lost will be announced to the others, who go on
 * without it. Call it before the first ruct_tracker_serve. */
void ruct_tracker_allow_deaths(ruct_tracker *tracker);

/* The same, and the ranks raise ULFM's error classes. */
void ruct_tracker_enable_recovery(ruct_tracker *tracker);

/* Makes the tracker acknowledge each REGISTER that it accepts. If the connection then closes, a
 * rank knows that its own job's tracker died, not that a previous job's left the same address. */
void ruct_tracker_acknowledge_registrations(ruct_tracker *tracker);

/* Declares an active rank lost without waiting for its connection to close, which may never happen
 * if its host is unreachable. */
void ruct_tracker_presume_dead(ruct_tracker *tracker, int rank);

/* Sends RUCT_ERR_PEER_LOST to every rank, now or when it registers. Only the first cause is
 * kept. */
void ruct_tracker_announce_failure(ruct_tracker *tracker, const char *cause);
