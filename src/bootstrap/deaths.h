/* The ranks that have died, in a job that goes on without them: one under ructrun --grace.
 *
 * In any other job a death ends all ranks, and the list stays empty. Callers hold the library's
 * lock.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>

typedef struct {
    bool survivable; /* Fixed once ruct_bootstrap_init has returned. */
    int count;
    int first; /* To have died, if any has. */
} ruct_death_toll;

#define RUCT_NONE_DEAD (-1)

/* A process gives up its memory before it closes its sockets, and that may take a while. */
#define RUCT_SECONDS_TO_DIE 2

extern ruct_death_toll ruct_deaths;

/* For the back end. It only records: whoever waits on the rank looks for itself. */
void ruct_deaths_note(int rank);

bool ruct_deaths_include(int rank);

/* RUCT_ERR_PEER_LOST if this rank of the job has died. */
RUCT_MUST_USE ruct_error ruct_deaths_check(int rank);

/* That failure, for a rank that is known to be dead. */
RUCT_MUST_USE static inline ruct_error ruct_deaths_blame(int rank)
{
    return ruct_fail(RUCT_ERR_PEER_LOST, "rank %d of MPI_COMM_WORLD has died", rank);
}

/* For calls that might not wait, and so would never hear the launcher. It asks once in a tick of
 * the kernel's clock, and otherwise costs a few nanoseconds. */
void ruct_deaths_listen(void);

/* For a rank whose connection to another has failed. Most likely that one is dying, and this one
 * must not be blamed in its place. So the first call gives the launcher a moment to end the job. */
void ruct_deaths_await_news(void);
