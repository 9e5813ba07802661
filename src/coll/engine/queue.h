/* Begins a team's collectives in the order in which they were started.
 *
 * A blocking call waits for the queue to empty and then steps its own task, which is never queued.
 * A nonblocking one is queued, and a poller steps the tasks at the front of each queue: several, if
 * they use only messages, and otherwise one. Ranks need not agree on how many, since the oldest
 * task always runs and never waits for a later one. The queue only links tasks; they belong to
 * their callers (task.h).
 *
 * If a task fails on one rank, the others would wait for ever or take wrong data. So a failure ends
 * the job, with its cause, unless the team has one member or the error is RUCT_ERR_AGREED. Each
 * rank abandons the tasks of a team that has lost a member or been revoked (ruct_team_failure), as
 * soon as it learns of that.
 */
#pragma once

#include "base/error.h"
#include "coll/engine/subsequences.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

/* A task begins only when those this many places before it, or more, have ended on this rank. */
#define RUCT_OVERLAP_MAX 16

struct ruct_task;
struct ruct_team;

/* It starts as zero. */
typedef struct {
    struct ruct_task *first; /* The oldest that has not ended; NULL if the queue is empty. */
    struct ruct_task *last;
    struct ruct_team *next_busy; /* In the poller's list of teams with tasks. */
    TAILQ_ENTRY(ruct_team) parked_link;
    bool parked;      /* Off that list, until a message of one of its tasks ends. */
    bool woken;       /* Since the last pass over its tasks began. */
    uint64_t history; /* A hash of the signatures of all the tasks begun. */
    /* For persistent.h. */
    ruct_subsequences subsequences; /* Those that are taken from this team. */
    ruct_subsequence subsequence;   /* The one that this team is; otherwise its number is 0. */
    uint64_t starts;                /* Of that subsequence. */
} ruct_task_queue;

/* Call it once the job has been joined, before any team is made, and again at a revocation. */
void ruct_coll_init(void);

/* True if each collective must first check for deaths (--grace). */
bool ruct_coll_has_preamble(void);

/* Runs the task to its end. Only its `call` need be set. */
RUCT_MUST_USE ruct_error ruct_coll_run(struct ruct_task *task);

/* Starts the task, which may end at once; every wait and poll then moves it on. */
void ruct_coll_start(struct ruct_task *task);

/* The same, but neither it nor a later task of its team begins before the program's kernels have
 * reached this mark, which the task takes over. So no algorithm need wait for them. */
struct ruct_gpu_mark;
void ruct_coll_start_after(struct ruct_task *task, struct ruct_gpu_mark *kernels);

/* Polls such a mark. It is dropped if a member has died, for whom the kernels may be waiting. */
bool ruct_coll_is_past(const struct ruct_team *team, struct ruct_gpu_mark **kernels);

/* Has the next poll step the team's tasks. Call it when a transfer of a nonblocking one ends. */
void ruct_coll_wake(struct ruct_team *team);

/* Runs a blocking task to its end, if it has been recorded and begun outside the queue. */
RUCT_MUST_USE ruct_error ruct_coll_resume(struct ruct_task *task);
