/* A team is what a collective knows of a communicator: who is in it, and how to reach them.
 *
 * Each rank picks its own context for a team, and tells the others. Senders stamp a message with
 * the receiver's context, and a rank's context also names its lines in shared memory.
 */
#pragma once

#include "base/error.h"
#include "diag/journal.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    int job_rank;
    uint16_t context;
    uint32_t serial; /* Tells this use of the context from all others. */
} ruct_member;

typedef struct ruct_team {
    int rank;
    int size;
    ruct_member *members;
    ruct_journal *journal;     /* The parts of a team borrow it. */
    struct ruct_shm_team *shm; /* NULL unless all members share an arena. */
    struct ruct_hosts *hosts;  /* NULL unless they are on several hosts, and some share one. */
    size_t fast_path_max; /* The longest Allreduce that may take the way of allreduce/quick.h. */
    bool has_no_gpu;      /* Its members have found that none of their hosts has a CUDA driver. */
    unsigned calls_without_cuda; /* Large Allreduces since a member was seen to have loaded it. */
    uint64_t history;            /* A hash of the signatures of all the collectives begun. */

    /* Tasks that have been started and have not ended, of which the first is running. */
    struct ruct_task *first;
    struct ruct_task *last;
    struct ruct_team *next_busy;
} ruct_team;

/* Every context is below this bit, which cursors the messages that some of a team's ranks exchange
 * outside its sequence of collectives. */
#define RUCT_CONTEXT_ASIDE 0x8000

/* The first two calls give every rank 0 and 1. It may poll, so no poller may call it. */
RUCT_MUST_USE ruct_error ruct_context_reserve(uint16_t *context);

/* For the member that has just reserved a context. */
uint32_t ruct_context_serial(void);

/* For a context that no team has taken over. */
void ruct_context_release(uint16_t context);

/* Takes over `members`, which malloc gave, and this rank's context in it, even if it fails.
 * It does not communicate. */
RUCT_MUST_USE ruct_error ruct_team_init(ruct_team *team, int rank, int size, ruct_member *members);

/* No task may be left. It does not wait for the other members. */
void ruct_team_destroy(ruct_team *team);

/* The job rank of a member that has died, or RUCT_NONE_DEAD. */
int ruct_team_find_dead(const ruct_team *team);

static inline uint16_t ruct_team_context(const ruct_team *team)
{
    return team->members[team->rank].context;
}
