/* Which ranks have exited, and which failure gets the blame for the end of the job.
 *
 * A failure can be reported three times, in any order: the tracker loses the rank's connection, the
 * rank's process exits, and its host's agent is lost. These rules keep the first failure, replace
 * its message when a later report says more, and schedule the job's termination. The supervisor
 * owns the structure and passes the events in.
 */
#pragma once

#include "launcher/job/casualties.h"
#include "launcher/job/exit_cause.h"
#include "launcher/job/exit_codes.h"
#include "launcher/job/termination.h"
#include "launcher/resources/layout.h"
#include "tracker/tracker.h"

/* The owner sets the first six fields, of which the pointers are borrowed, and zeroes the rest. */
typedef struct {
    const ruct_layout *layout;
    ruct_tracker *tracker;
    ruct_termination *termination;
    int64_t grace;              /* --grace, in nanoseconds. */
    bool recovery;              /* --with-ft ulfm. */
    ruct_casualties casualties; /* The deaths that it lets the job outlive. */

    ruct_exit_cause exit_cause;
    ruct_exit_codes exit_codes; /* The owner opens it, if it is wanted. */
    bool is_provisional; /* The failed rank's exit status, once known, may replace the cause. */
    int failed_rank;     /* The rank that failed first, until its process exits; or -1. */
    int64_t failed_at;
    int never_joined; /* The first rank that exited with 0 before MPI_Init, or -1. */
    bool *has_exited; /* By rank. */
    int size;         /* 0 until the ranks are started. */
    int running;
} ruct_failures;

/* The owner closes it, even after an error. */
RUCT_MUST_USE ruct_error ruct_failures_open(ruct_failures *f);
void ruct_failures_close(ruct_failures *f);

void ruct_failures_on_start(ruct_failures *f, int size);

/* A failure other than the death of a rank or host, such as a program that cannot be started. It
 * ends the job at once, even under --grace. */
void ruct_failures_on_fatal(ruct_failures *f, int exit_status, const char *message);

/* As the tracker's hooks `aborted` and `lost`. */
void ruct_failures_on_abort(ruct_failures *f, int rank, int code, const char *reason);
void ruct_failures_on_lost(ruct_failures *f, int rank, const char *cause);

/* These two have the types of ruct_agents_hooks, with a ruct_failures as their context. */
void ruct_failures_on_rank_exit(void *context, int rank, int wait_status, const char *start_error);
void ruct_failures_on_host_failed(void *context, int host, int exit_status, const char *cause);

/* After every event. Fails the job if a rank has exited without MPI_Init while others call it. */
void ruct_failures_check_never_joined(ruct_failures *f);

/* When the time that --grace gave has run out. */
void ruct_failures_blame_first_death(ruct_failures *f);

/* Whether any rank has failed, even if the job goes on. */
static inline bool ruct_failures_any(const ruct_failures *f)
{
    return f->exit_cause.failed || f->casualties.dead > 0;
}

/* Makes the user's signal the cause, in place of any other. */
void ruct_failures_blame_user_signal(ruct_failures *f);

/* Whether any rank is still running. One whose wrapper script has exited counts, as long as the
 * process that called MPI_Init is connected to the tracker. */
bool ruct_failures_any_rank_is_left(const ruct_failures *f);

/* The failed rank whose exit status is still worth waiting for, or -1. */
int ruct_failures_awaited_rank(const ruct_failures *f);
