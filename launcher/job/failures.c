#include "launcher/job/failures.h"

#include "launcher/procs/signals.h"

#include <stdlib.h>
#include <sys/wait.h>

/* Lets the other ranks finish a line, such as the usage text before they all abort. */
#define FAILURE_DELAY (10 * RUCT_MILLISECOND)
/* How long a rank that has aborted or disconnected may take to exit, with any wrapper around it. */
#define EXIT_STATUS_WAIT RUCT_SECOND

ruct_error ruct_failures_open(ruct_failures *f)
{
    f->failed_rank = f->never_joined = -1;
    RUCT_TRY(ruct_casualties_open(&f->casualties));
    /* The job's size may depend on hardware that the agents have yet to report. */
    f->has_exited = calloc(RUCT_TRACKER_RANKS_MAX, sizeof *f->has_exited);
    return f->has_exited != NULL ? RUCT_OK
                                 : ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot watch the ranks");
}

void ruct_failures_close(ruct_failures *f)
{
    ruct_casualties_close(&f->casualties);
    ruct_exit_codes_close(&f->exit_codes);
    free(f->has_exited);
}

void ruct_failures_on_start(ruct_failures *f, int size)
{
    f->size = f->running = size;
}

static const char *host_of(const ruct_failures *f, int rank)
{
    return ruct_layout_host_name(f->layout, rank);
}

static void mark_exited(ruct_failures *f, int rank)
{
    f->running -= !f->has_exited[rank];
    f->has_exited[rank] = true;
}

static void terminate_after(ruct_failures *f, int64_t delay)
{
    ruct_termination_schedule(f->termination, delay, ruct_clock_now());
}

/* The tracker announces a death only after all ranks have joined. An earlier one ends the job. */
static bool can_outlive_a_death(const ruct_failures *f)
{
    return f->size > 1 && ruct_tracker_registered(f->tracker) == f->size;
}

/* With recovery, what fails the job all the same, such as MPI_Abort, ends it at once. */
static bool has_grace(const ruct_failures *f)
{
    return f->grace > 0 && !f->recovery && can_outlive_a_death(f);
}

/* Whether a death is now a casualty, and no failure of the job. */
static bool recovers(const ruct_failures *f)
{
    return f->recovery && can_outlive_a_death(f) && !f->exit_cause.failed &&
           !ruct_termination_is_requested(f->termination, ruct_clock_now());
}

void ruct_failures_blame_first_death(ruct_failures *f)
{
    ruct_exit_cause_set(&f->exit_cause, RUCT_MAX(f->casualties.first_status, 1), "%s", "");
}

static void check_casualties(ruct_failures *f)
{
    if (f->casualties.reported == f->size) {
        ruct_exit_cause_set(&f->exit_cause, f->casualties.first_status, "no rank has survived");
    } else if (f->grace > 0 && f->casualties.dead > 0) {
        ruct_termination_start_grace(f->termination, f->grace, ruct_clock_now());
    }
}

static void terminate_after_death(ruct_failures *f, int64_t delay)
{
    if (has_grace(f)) {
        ruct_termination_start_grace(f->termination, f->grace, ruct_clock_now());
    } else {
        terminate_after(f, delay);
    }
}

static void await_exit_of(ruct_failures *f, int rank)
{
    f->failed_rank = f->has_exited[rank] ? -1 : rank;
    f->failed_at = ruct_clock_now();
    terminate_after_death(f, FAILURE_DELAY);
}

void ruct_failures_on_fatal(ruct_failures *f, int exit_status, const char *message)
{
    ruct_exit_cause_set(&f->exit_cause, exit_status, "%s", message);
    terminate_after(f, 0);
}

void ruct_failures_on_abort(ruct_failures *f, int rank, int code, const char *reason)
{
    if (!f->exit_cause.failed) {
        ruct_exit_cause_set_abort(&f->exit_cause, rank, host_of(f, rank), code, reason);
        await_exit_of(f, rank);
    }
}

void ruct_failures_on_lost(ruct_failures *f, int rank, const char *cause)
{
    if (cause != NULL) {
        ruct_failures_on_abort(f, rank, 1, cause);
    } else if (recovers(f)) {
        ruct_casualties_on_lost(&f->casualties, rank, f->size);
        check_casualties(f);
    } else if (!f->exit_cause.failed && ruct_tracker_is_cut_off(f->tracker, rank)) {
        ruct_exit_cause_set(&f->exit_cause, 1,
                            "lost the agent on %s: it has died, or the network is cut and it has "
                            "given up its ranks",
                            host_of(f, rank));
        f->is_provisional = true;
        await_exit_of(f, rank);
    } else if (!f->exit_cause.failed && f->size > 1) {
        ruct_exit_cause_set_rank(&f->exit_cause, 1, rank, host_of(f, rank),
                                 " exited without calling MPI_Finalize");
        f->is_provisional = true;
        await_exit_of(f, rank);
    }
}

static void on_failed_rank_exit(ruct_failures *f, int rank, int wait_status)
{
    bool killed_by_us = ruct_termination_has_sent_sigterm(f->termination) &&
                        WIFSIGNALED(wait_status) &&
                        (WTERMSIG(wait_status) == SIGTERM || WTERMSIG(wait_status) == SIGKILL);
    if (f->is_provisional && wait_status != 0 && !killed_by_us) {
        f->is_provisional = false;
        f->exit_cause.failed = false;
        ruct_exit_cause_set_wait_status(&f->exit_cause, rank, host_of(f, rank), wait_status);
    }
    f->failed_rank = -1;
}

void ruct_failures_on_rank_exit(void *context, int rank, int wait_status, const char *start_error)
{
    ruct_failures *f = context;
    ruct_member_state state = ruct_tracker_state(f->tracker, rank);
    mark_exited(f, rank);
    ruct_exit_codes_record(&f->exit_codes, rank, wait_status);
    if (rank == f->failed_rank) {
        on_failed_rank_exit(f, rank, wait_status);
    } else if (start_error != NULL) {
        ruct_failures_on_fatal(f, WEXITSTATUS(wait_status), start_error);
    } else if (ruct_casualties_include(&f->casualties, rank) ||
               (state == RUCT_MEMBER_ACTIVE && recovers(f))) {
        ruct_casualties_on_exit(&f->casualties, rank, wait_status, f->size);
        check_casualties(f);
    } else if (wait_status != 0 && !f->exit_cause.failed) {
        ruct_exit_cause_set_wait_status(&f->exit_cause, rank, host_of(f, rank), wait_status);
        terminate_after_death(f,
                              state == RUCT_MEMBER_FINISHED ? RUCT_STRAGGLER_TIME : FAILURE_DELAY);
    } else if (state == RUCT_MEMBER_ABSENT && f->never_joined < 0) {
        f->never_joined = rank;
    }
}

static void give_up_ranks_of(ruct_failures *f, int host)
{
    for (int rank = 0; rank < f->size; rank++) {
        if (f->layout->host_of[rank] == host) {
            mark_exited(f, rank);
            ruct_tracker_presume_dead(f->tracker, rank);
        }
    }
}

void ruct_failures_on_host_failed(void *context, int host, int exit_status, const char *cause)
{
    ruct_failures *f = context;
    if (host < 0) {
        ruct_failures_on_fatal(f, exit_status, cause);
        return;
    }
    if (recovers(f)) {
        give_up_ranks_of(f, host);
        ruct_casualties_on_host_failed(&f->casualties, host, exit_status, cause, f->size);
        check_casualties(f);
        return;
    }
    /* The tracker may have lost this host's ranks first. The host's loss is the better cause. */
    if (f->failed_rank >= 0 && f->layout->host_of[f->failed_rank] == host) {
        f->exit_cause.failed = !f->is_provisional;
        f->is_provisional = false;
        f->failed_rank = -1;
    }
    ruct_exit_cause_set(&f->exit_cause, exit_status, "%s", cause);
    terminate_after_death(f, 0);
    if (has_grace(f)) {
        give_up_ranks_of(f, host);
    }
}

void ruct_failures_check_never_joined(ruct_failures *f)
{
    int rank = f->never_joined;
    if (rank >= 0 && !f->exit_cause.failed && ruct_tracker_registered(f->tracker) > 0 &&
        ruct_tracker_state(f->tracker, rank) == RUCT_MEMBER_ABSENT) {
        ruct_exit_cause_set_rank(&f->exit_cause, 1, rank, host_of(f, rank),
                                 " exited without calling MPI_Init, where other ranks wait for it");
        terminate_after(f, FAILURE_DELAY);
    }
}

void ruct_failures_blame_user_signal(ruct_failures *f)
{
    int signal = f->termination->user_signal;
    f->exit_cause.failed = false;
    ruct_exit_cause_set(&f->exit_cause, 128 + signal, "the job was ended by %s",
                        ruct_signal_name(signal));
}

bool ruct_failures_any_rank_is_left(const ruct_failures *f)
{
    bool found = f->running > 0;
    for (int rank = 0; rank < f->size && !found; rank++) {
        found = ruct_tracker_state(f->tracker, rank) == RUCT_MEMBER_ACTIVE;
    }
    return found;
}

int ruct_failures_awaited_rank(const ruct_failures *f)
{
    return ruct_clock_now() < f->failed_at + EXIT_STATUS_WAIT ? f->failed_rank : -1;
}
