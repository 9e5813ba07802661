#include "launcher/job/termination.h"

#include "launcher/procs/sysv_segments.h"

#include <sys/wait.h>

/* For the other ranks to finish a line, such as the usage text before a common abort. */
#define AFTER_FAILURE (10 * RUCT_MILLISECOND)
/* For work that no longer waits on anyone: what follows MPI_Finalize, or a rank's last filter. */
#define FOR_STRAGGLERS RUCT_SECOND

static bool is_being_asked_to_end(const ruct_supervisor *j)
{
    return j->end_signal != 0 && ruct_clock_now() < j->asked_at + AFTER_SIGNAL;
}

void ruct_termination_within(ruct_supervisor *j, int64_t delay)
{
    if (!is_being_asked_to_end(j) && j->term_at == NEVER) {
        j->end_signal = 0; /* The job took that Ctrl-C in its stride. */
    }
    /* One rank's quick death must not cut the others' handlers short. */
    int64_t at = is_being_asked_to_end(j) ? j->asked_at + AFTER_SIGNAL : ruct_clock_now() + delay;
    j->term_at = RUCT_MIN(j->term_at, at);
}

/* The other ranks are told of a death only once all have joined. */
static bool has_grace(const ruct_supervisor *j)
{
    return j->options->grace > 0 && j->size > 1 && ruct_tracker_registered(j->tracker) == j->size;
}

static void end_after_death(ruct_supervisor *j, int64_t delay)
{
    if (has_grace(j)) {
        delay = j->options->grace * RUCT_SECOND;
        j->grace_until = RUCT_MIN(j->grace_until, ruct_clock_now() + delay);
    }
    ruct_termination_within(j, delay);
}

const char *ruct_termination_host_of(const ruct_supervisor *j, int rank)
{
    return ruct_layout_host_name(j->layout, rank);
}

static void await_culprit(ruct_supervisor *j, int rank)
{
    j->culprit = j->has_exited[rank] ? -1 : rank;
    j->failed_at = ruct_clock_now();
    end_after_death(j, AFTER_FAILURE);
}

void ruct_termination_on_aborted(void *context, int rank, int code, const char *reason)
{
    ruct_supervisor *j = context;
    if (!j->exit_cause.failed) {
        ruct_exit_cause_set(&j->exit_cause, ruct_abort_exit_status(code), "rank %d on %s: %s", rank,
                            ruct_termination_host_of(j, rank), reason);
        await_culprit(j, rank);
    }
}

void ruct_termination_on_lost(void *context, int rank, const char *cause)
{
    ruct_supervisor *j = context;
    if (j->agents == NULL) {
        ruct_sysv_segments_note_creator(
            ruct_tracker_pid(j->tracker, rank)); /* It may be a wrapper's child. */
    }
    if (cause != NULL) {
        ruct_termination_on_aborted(j, rank, 1, cause);
    } else if (!j->exit_cause.failed && ruct_tracker_is_cut_off(j->tracker, rank)) {
        ruct_exit_cause_set(&j->exit_cause, 1,
                            "lost the agent on %s: it has died, or the network is cut and it has "
                            "given up its ranks",
                            ruct_termination_host_of(j, rank));
        j->provisional = true;
        await_culprit(j, rank);
    } else if (!j->exit_cause.failed && j->size > 1) {
        ruct_exit_cause_set_rank(&j->exit_cause, 1, rank, ruct_termination_host_of(j, rank),
                                 " exited without calling MPI_Finalize");
        j->provisional = true;
        await_culprit(j, rank);
    }
}

static void on_culprit_exit(ruct_supervisor *j, int rank, int wait_status)
{
    bool by_us = j->kill_at != NEVER && WIFSIGNALED(wait_status) &&
                 (WTERMSIG(wait_status) == SIGTERM || WTERMSIG(wait_status) == SIGKILL);
    if (j->provisional && wait_status != 0 && !by_us) {
        j->provisional = false;
        j->exit_cause.failed = false;
        ruct_exit_cause_set_wait_status(&j->exit_cause, rank, ruct_termination_host_of(j, rank),
                                        wait_status);
    }
    j->culprit = -1;
}

void ruct_termination_on_rank_exit(void *context, int rank, int wait_status,
                                   const char *start_error)
{
    ruct_supervisor *j = context;
    ruct_member_state state = ruct_tracker_state(j->tracker, rank);
    j->running -= !j->has_exited[rank];
    j->has_exited[rank] = true;
    if (rank == j->culprit) {
        on_culprit_exit(j, rank, wait_status);
    } else if (start_error != NULL) {
        ruct_exit_cause_set(&j->exit_cause, WEXITSTATUS(wait_status), "%s", start_error);
        ruct_termination_within(j, 0);
    } else if (wait_status != 0 && !j->exit_cause.failed) {
        ruct_exit_cause_set_wait_status(&j->exit_cause, rank, ruct_termination_host_of(j, rank),
                                        wait_status);
        end_after_death(j, state == RUCT_MEMBER_FINISHED ? FOR_STRAGGLERS : AFTER_FAILURE);
    } else if (state == RUCT_MEMBER_ABSENT && j->never_joined < 0) {
        j->never_joined = rank;
    }
}

void ruct_termination_on_host_failed(void *context, int host, int exit_status, const char *cause)
{
    ruct_supervisor *j = context;
    /* The loss of the agent's ranks may have been heard first. */
    if (j->culprit >= 0 && j->layout->host_of[j->culprit] == host) {
        j->exit_cause.failed = !j->provisional;
        j->provisional = false;
        j->culprit = -1;
    }
    ruct_exit_cause_set(&j->exit_cause, exit_status, "%s", cause);
    if (host < 0) {
        ruct_termination_within(j, 0);
        return;
    }
    end_after_death(j, 0);
    for (int rank = 0; has_grace(j) && rank < j->size; rank++) {
        if (j->layout->host_of[rank] == host) {
            j->running -= !j->has_exited[rank];
            j->has_exited[rank] = true;
            ruct_tracker_presume_dead(j->tracker, rank);
        }
    }
}

void ruct_termination_on_request(ruct_supervisor *j, ruct_relayed_signal request)
{
    int64_t now = ruct_clock_now();
    if (!is_being_asked_to_end(j)) {
        j->end_signal = request.signal;
        j->asked_at = now;
        /* Ctrl-C sets no time limit by itself: a debugger or an interpreter takes it and goes on.
         * A rank that it killed may have been seen first, and have set too early a one. */
        bool killed_one = j->exit_cause.status == 128 + request.signal;
        if (killed_one || (j->term_at > now + AFTER_SIGNAL && !request.from_terminal)) {
            j->term_at = now + AFTER_SIGNAL;
        }
    } else if (now > j->asked_at + SAME_REQUEST) {
        j->term_at = now;
    }
}

bool ruct_termination_any_rank_is_left(const ruct_supervisor *j)
{
    bool found = j->running > 0;
    for (int rank = 0; rank < j->size && !found; rank++) {
        found = ruct_tracker_state(j->tracker, rank) == RUCT_MEMBER_ACTIVE;
    }
    return found;
}

void ruct_termination_check_ranks(ruct_supervisor *j)
{
    if (j->never_joined >= 0 && !j->exit_cause.failed && ruct_tracker_registered(j->tracker) > 0 &&
        ruct_tracker_state(j->tracker, j->never_joined) == RUCT_MEMBER_ABSENT) {
        ruct_exit_cause_set_rank(&j->exit_cause, 1, j->never_joined,
                                 ruct_termination_host_of(j, j->never_joined),
                                 " exited without calling MPI_Init, where other ranks wait for it");
        ruct_termination_within(j, AFTER_FAILURE);
    }
    j->idle_until = ruct_termination_any_rank_is_left(j)
                        ? NEVER
                        : RUCT_MIN(j->idle_until, ruct_clock_now() + FOR_STRAGGLERS);
}

void ruct_termination_blame_signal(ruct_supervisor *j)
{
    j->exit_cause.failed = false;
    ruct_exit_cause_set(&j->exit_cause, 128 + j->end_signal, "the job was ended by %s",
                        ruct_exit_cause_name_signal(j->end_signal));
}
