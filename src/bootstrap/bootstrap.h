/* How a rank finds its job: who it is, a key-value store, a fence, and a way to end the job.
 *
 * The environment picks the back end: a tracker, PMI-2, PMIx, torchrun, or else a job of one rank.
 * Callers hold the library's lock; only ruct_bootstrap_abort may be called from any thread.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

#define RUCT_BOOTSTRAP_KEY_MAX 32 /* With its NUL. */
#define RUCT_BOOTSTRAP_VALUE_MAX 16384
#define RUCT_JOB_SIZE_MAX 65535 /* A message's tag has 16 bits for its source. */

/* How the job's other hosts reach this one over TCP. */
typedef struct {
    char interfaces[128]; /* Such as "eth0,ib0". Empty on one host, or if none was found. */
    bool ipv6;            /* They do so over IPv6 only. */
} ruct_network;

typedef struct {
    int rank;
    int size;
    int appnum; /* Which of `prog1 : prog2` this rank runs, from 0. */
    int host_count;
    const int *host_of; /* By rank. Hosts are numbered from 0, by their lowest rank. */
    ruct_network network;
    bool can_idle; /* See ruct_bootstrap_set_idle. */
} ruct_job_info;

/* Valid from ruct_bootstrap_init until ruct_bootstrap_finalize; rank and size stay valid. */
extern ruct_job_info ruct_job;

/* Joins the job and waits for the other ranks to do so, for at most RUCT_START_TIMEOUT. From
 * then on ruct_log goes through ructrun, if there is one. The settings must have been loaded. */
RUCT_MUST_USE ruct_error ruct_bootstrap_init(void);

/* The deadline, on ruct_clock_now's clock, for a start-up wait that begins now. */
int64_t ruct_bootstrap_start_deadline(void);

/* The rank to name in a message. It is right before ruct_bootstrap_init too. */
int ruct_bootstrap_rank(void);

/* Other ranks can get the value once a later fence has ended. */
RUCT_MUST_USE ruct_error ruct_bootstrap_put(const char *key, const void *value, size_t size);

/* Reads a value that `rank` has put. That rank takes no part, and a fence may be under way. Ask
 * only for keys that it has put: launchers other than ours wait for a missing key, or crash. */
RUCT_MUST_USE ruct_error ruct_bootstrap_get(int rank, const char *key, void *value, size_t capacity,
                                            size_t *size);

/* A barrier over the whole job, one at a time. It has ended when ruct_bootstrap_fence_ended says
 * so, which only ruct_bootstrap_poll and ruct_bootstrap_get can change. */
RUCT_MUST_USE ruct_error ruct_bootstrap_fence_start(void);
bool ruct_bootstrap_fence_ended(void);

/* Handles whatever has arrived, and never blocks. It fails, now and from now on, when the job
 * has lost a rank or its tracker. */
RUCT_MUST_USE ruct_error ruct_bootstrap_poll(void);

/* ruct_bootstrap_poll after a short wait, for a rank that cannot reach a peer on another host. If
 * that peer has died, the launcher is about to report it, and that is the better message. */
RUCT_MUST_USE ruct_error ruct_bootstrap_await_news(void);

/* Readable when ruct_bootstrap_poll has work; -1 in a job without a launcher. */
int ruct_bootstrap_descriptor(void);

/* A rank that is idle may end in any way, as if it had left the job, and fences then go on without
 * it. Only if ruct_job.can_idle: PMI has no such state, and a tracker in rank 0 ends with it. */
RUCT_MUST_USE ruct_error ruct_bootstrap_set_idle(bool idle);

/* From now until the next fence has ended, no agreement waits for this rank. */
RUCT_MUST_USE ruct_error ruct_bootstrap_begin_leaving(void);

/* Tells the launcher that this rank has finished with MPI, and leaves the job. */
RUCT_MUST_USE ruct_error ruct_bootstrap_finalize(void);

/* Flushes stdio and ends the whole job with `code`. The user sees `reason` after this rank's
 * number and host; under ructrun just once, even if many ranks abort. It works before init and
 * after finalize. */
_Noreturn void ruct_bootstrap_abort(int code, const char *reason);

/* Only in a job that survives deaths: sends BLOCKED (tracker/protocol.h). The answer comes to
 * ruct_deaths.verdict. */
RUCT_MUST_USE ruct_error ruct_bootstrap_report_blocked(int urgency, uint32_t balance,
                                                       bool is_stuck);
