/* The ranks that have died, in a job that goes on without them: one under ructrun --grace.
 *
 * In any other job a death ends all ranks, and the list stays empty until this rank stops.
 *
 * An operation that can no longer end is abandoned, for a cause: the job's rank that has died, or
 * one of the negative values below. Each layer looks at what it has pending when `events` changes.
 * Callers hold the library's lock.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>

typedef struct {
    bool survivable; /* Fixed once ruct_bootstrap_init has returned. */
    bool recovery;   /* So is this: it is under --with-ft ulfm, and so survivable too. */
    int count;
    int first; /* The first rank that died; valid if count > 0. */
    /* Counts the news that may doom an operation: deaths, revocations, and after a death the ranks
     * that finalize and the waits that are given up. While it is 0, no call need check for any. */
    unsigned events;
    void (*on_event)(void); /* May be NULL. It only arranges for a later review. */
    int told;               /* `count` when this rank last had an operation fail. */
    /* The urgency of the waits that are to be given up (core/deadlock.h), or 0 for none. */
    int verdict;
} ruct_dead_ranks;

#define RUCT_VERDICT_PENDING (-1)

enum {
    RUCT_NONE_DEAD = -1, /* No cause. */
    RUCT_CAUSE_REVOKED = -2,
    RUCT_CAUSE_DEADLOCK = -3, /* The survivors all wait for each other. */
    RUCT_CAUSE_DIVERGED = -4, /* They make different collective calls. */
    RUCT_CAUSE_FINALIZED = -5,
};

/* How long the report of a death may take. The kernel frees a dying process's memory before it
 * closes its sockets. */
#define RUCT_SECONDS_TO_DIE 2

extern ruct_dead_ranks ruct_deaths;

/* Called by the back end. It cancels nothing: operations that need the rank check for
 * themselves. */
void ruct_deaths_note(int rank);

/* For any other news that `events` counts. */
void ruct_deaths_note_event(void);

/* An idle rank (bootstrap.h) may leave without stopping. What it has sent stays valid, so that is
 * no death, except while this rank is stopping: it must then not wait for an answer. The back end
 * reports only the first rank to leave. */
void ruct_deaths_note_departure(int rank);
void ruct_deaths_count_departures(bool count);

bool ruct_deaths_include(int rank);

/* RUCT_ERR_PEER_LOST if this rank of the job has died. */
RUCT_MUST_USE ruct_error ruct_deaths_check(int rank);

static inline ruct_error ruct_deaths_error_for(int cause)
{
    return cause == RUCT_CAUSE_REVOKED ? RUCT_ERR_REVOKED : RUCT_ERR_PEER_LOST;
}

RUCT_COLD void ruct_deaths_record(int cause);

/* Records and returns the error of an operation that was abandoned. */
RUCT_MUST_USE static inline ruct_error ruct_deaths_blame(int cause)
{
    ruct_deaths_record(cause);
    return ruct_deaths_error_for(cause);
}

/* True for such an error, after which the job goes on. */
static inline bool ruct_deaths_explain(ruct_error error)
{
    return error == RUCT_ERR_REVOKED || (error == RUCT_ERR_PEER_LOST && ruct_deaths.survivable);
}

/* Polls the launcher, for calls that may complete without waiting and so would never learn of a
 * death. It polls at most once for each tick of the coarse clock, and otherwise costs a few
 * nanoseconds. */
void ruct_deaths_listen(void);

/* Waits for an answer from the launcher, and so hears of every death that another rank knows of. */
void ruct_deaths_catch_up(void);

/* Called when the connection to another rank has failed. That rank is probably dying, and the
 * launcher should report it and not this one. So the first call waits up to RUCT_SECONDS_TO_DIE for
 * the launcher to end the job. In a job that survives deaths it returns at once. */
void ruct_deaths_await_news(void);
