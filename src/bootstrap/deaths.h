/* The ranks that have died, in a job that goes on without them: one under ructrun --grace.
 *
 * In any other job a death ends all ranks, and the list stays empty until this rank stops.
 * Callers hold the library's lock.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>

typedef struct {
    bool survivable; /* Fixed once ruct_bootstrap_init has returned. */
    int count;
    int first; /* The first rank that died; valid if count > 0. */
} ruct_dead_ranks;

#define RUCT_NONE_DEAD (-1)

/* How long the report of a death may take. The kernel frees a dying process's memory before it
 * closes its sockets. */
#define RUCT_SECONDS_TO_DIE 2

extern ruct_dead_ranks ruct_deaths;

/* Called by the back end. It cancels nothing: operations that need the rank check for
 * themselves. */
void ruct_deaths_note(int rank);

/* An idle rank (bootstrap.h) may leave without stopping. What it has sent stays valid, so that is
 * no death, except while this rank is stopping: it must then not wait for an answer. The back end
 * reports only the first rank to leave. */
void ruct_deaths_note_departure(int rank);
void ruct_deaths_count_departures(bool count);

bool ruct_deaths_include(int rank);

/* RUCT_ERR_PEER_LOST if this rank of the job has died. */
RUCT_MUST_USE ruct_error ruct_deaths_check(int rank);

/* Records and returns that error, for a rank that is known to be dead. */
RUCT_MUST_USE static inline ruct_error ruct_deaths_blame(int rank)
{
    return ruct_fail(RUCT_ERR_PEER_LOST, "rank %d of MPI_COMM_WORLD has died", rank);
}

/* Polls the launcher, for calls that may complete without waiting and so would never learn of a
 * death. It polls at most once for each tick of the coarse clock, and otherwise costs a few
 * nanoseconds. */
void ruct_deaths_listen(void);

/* Called when the connection to another rank has failed. That rank is probably dying, and the
 * launcher should report it and not this one. So the first call waits up to RUCT_SECONDS_TO_DIE for
 * the launcher to end the job. In a job that survives deaths it returns at once. */
void ruct_deaths_await_news(void);
