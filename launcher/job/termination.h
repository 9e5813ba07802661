/* When a job's processes get SIGTERM and SIGKILL.
 *
 * The supervisor owns one schedule. It reports failures and the user's signals to it, and acts when
 * a deadline passes. Nothing here reads the clock or sends a signal.
 */
#pragma once

#include "launcher/io/event_loop.h"
#include "launcher/procs/frontend.h"

/* How long the ranks' signal handlers may run after the user has asked the job to end. */
#define RUCT_SIGNAL_HANDLER_TIME (5 * RUCT_SECOND)
/* Signals this close together are one request: `timeout` signals a process and then its group. */
#define RUCT_SAME_REQUEST_TIME (200 * RUCT_MILLISECOND)
/* For work that depends on no other rank: what follows MPI_Finalize, or a filter on its output. */
#define RUCT_STRAGGLER_TIME RUCT_SECOND

/* A deadline that is not set is RUCT_NO_DEADLINE. */
typedef struct {
    int user_signal;        /* The signal with which the user asked the job to end, or 0. */
    int64_t user_signal_at; /* When it came. */
    int64_t term_at;        /* SIGTERM, because of a failure or the user's signal. */
    int64_t leftovers_at;   /* SIGTERM for what the ranks left running. Unset while one runs. */
    int64_t grace_ends_at;  /* Set by the first death under --grace. */
    int64_t kill_at;        /* SIGKILL. Set once SIGTERM has been sent. */
} ruct_termination;

void ruct_termination_init(ruct_termination *t);

/* Schedules SIGTERM after `delay`, unless it is due sooner. While the ranks are handling the user's
 * signal, the end of that time applies in place of `delay`. */
void ruct_termination_schedule(ruct_termination *t, int64_t delay, int64_t now);

/* The same, for a death that the other ranks may outlive by `grace`. */
void ruct_termination_start_grace(ruct_termination *t, int64_t grace, int64_t now);

/* For SIGINT, SIGTERM or SIGHUP. `killed_a_rank` says that this signal is already recorded as the
 * cause of a rank's death. */
void ruct_termination_on_user_signal(ruct_termination *t, ruct_relayed_signal request,
                                     bool killed_a_rank, int64_t now);

/* Whether the ranks have been asked to end, by us or lately by the user. */
bool ruct_termination_is_requested(const ruct_termination *t, int64_t now);

/* After every event. Once no rank is left, other processes of the job get RUCT_STRAGGLER_TIME. */
void ruct_termination_track_ranks(ruct_termination *t, bool any_rank_is_left, int64_t now);

/* When SIGTERM is due or, once that has been sent, SIGKILL. */
int64_t ruct_termination_deadline(const ruct_termination *t);

/* When SIGTERM is due, the supervisor either puts it off for a moment or sends it. */
void ruct_termination_postpone(ruct_termination *t, int64_t now);
void ruct_termination_on_sigterm_sent(ruct_termination *t, int64_t now);

static inline bool ruct_termination_has_sent_sigterm(const ruct_termination *t)
{
    return t->kill_at != RUCT_NO_DEADLINE;
}
