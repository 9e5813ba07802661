#include "launcher/job/events.h"

#include "launcher/io/event_loop.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* How long the report at the time limit may take, even if a host is silent. */
#define LAST_REPORT_WAIT (3 * RUCT_SECOND)

enum {
    TIME_LIMIT_STATUS = 110 /* As under Open MPI. */
};

static bool asks_to_end(int signal)
{
    return signal == SIGINT || signal == SIGTERM || signal == SIGHUP;
}

static bool on_frontend_while_running(void *context)
{
    ruct_supervisor *s = context;
    for (ruct_relayed_signal relayed; ruct_frontend_next_signal(s->frontend, &relayed);) {
        if (relayed.signal == SIGQUIT) {
            ruct_watchdog_request_report(&s->watchdog);
            continue;
        }
        ruct_job_procs_signal(&s->procs, relayed.signal,
                              relayed.from_terminal ? s->frontend->group : -1);
        if (asks_to_end(relayed.signal)) {
            bool killed_a_rank = s->failures.exit_cause.status == 128 + relayed.signal;
            ruct_termination_on_user_signal(&s->termination, relayed, killed_a_rank,
                                            ruct_clock_now());
        }
    }
    return false;
}

/* The job's processes are gone, so a signal can only ask us to stop waiting for a slow reader. */
static bool on_frontend_while_draining(void *context)
{
    ruct_supervisor *s = context;
    ruct_relayed_signal relayed;
    if (ruct_frontend_next_signal(s->frontend, &relayed) && asks_to_end(relayed.signal)) {
        s->termination.user_signal = relayed.signal;
        s->drain_deadline = RUCT_MIN(s->drain_deadline, ruct_clock_now() + RUCT_SAME_REQUEST_TIME);
    }
    return false;
}

static bool on_tracker(void *context)
{
    ruct_supervisor *s = context;
    if (ruct_tracker_serve(s->tracker, ruct_clock_now()) != RUCT_OK) {
        ruct_failures_on_fatal(&s->failures, 1, ruct_error_message());
    }
    return true;
}

static bool on_agents(void *context)
{
    ruct_supervisor *s = context;
    ruct_agents_serve(s->procs.agents);
    return true;
}

static bool on_signals(void *context)
{
    ruct_supervisor *s = context;
    struct signalfd_siginfo info;
    while (read(s->signals, &info, sizeof info) == sizeof info) {
        /* A rank that signals its parent means to signal ructrun. */
        if (info.ssi_signo != SIGCHLD && info.ssi_code == SI_USER) {
            ruct_frontend_send_signal(s->frontend, (int)info.ssi_signo);
        }
    }
    /* Judging a rank's exit needs the tracker. Without one, the exit cause is already final. */
    if (s->tracker != NULL) {
        ruct_job_procs_reap(&s->procs, ruct_failures_on_rank_exit, &s->failures);
    }
    return true;
}

void ruct_supervisor_check_output(ruct_supervisor *s)
{
    eventfd_t ignored;
    eventfd_read(s->output.doorbell, &ignored);
    int error = ruct_output_error(&s->output);
    if (error == EPIPE) {
        ruct_failures_on_fatal(&s->failures, 128 + SIGPIPE, ""); /* Silently, as in any pipeline. */
    } else if (error != 0) {
        char message[256];
        snprintf(message, sizeof message, "cannot write the job's output: %s", strerror(error));
        ruct_failures_on_fatal(&s->failures, 1, message);
    }
}

static bool on_output(void *context)
{
    ruct_supervisor_check_output(context);
    return true;
}

static bool on_monitor(void *context)
{
    ruct_supervisor *s = context;
    if (ruct_monitor_serve(&s->procs.local.monitor)) {
        ruct_watchdog_alarm(&s->watchdog);
    }
    return true;
}

/* One pass of the event loop. The frontend comes first, and its handler ends the pass, because a
 * signal from the user explains the deaths that follow it. */
static void dispatch(ruct_supervisor *s, ruct_event_handler on_frontend, int64_t deadline)
{
    const ruct_tracker *tracker = s->tracker;
    const ruct_agents *agents = s->procs.agents;
    const ruct_event_source sources[] = {
        {s->frontend->relay, POLLIN, RUCT_NO_DEADLINE, on_frontend},
        {tracker != NULL ? ruct_tracker_descriptor(tracker) : -1, POLLIN,
         tracker != NULL ? ruct_tracker_deadline(tracker) : RUCT_NO_DEADLINE, on_tracker},
        {agents != NULL ? ruct_agents_descriptor(agents) : -1, POLLIN,
         agents != NULL ? ruct_agents_deadline(agents) : RUCT_NO_DEADLINE, on_agents},
        {s->signals, POLLIN, RUCT_NO_DEADLINE, on_signals},
        {s->output.doorbell, POLLIN, RUCT_NO_DEADLINE, on_output},
        {ruct_monitor_descriptor(&s->procs.local.monitor), POLLIN, RUCT_NO_DEADLINE, on_monitor},
    };
    ruct_event_dispatch(sources, RUCT_LENGTH(sources), deadline, s);
}

/* A signal to the whole process group can kill a rank before the frontend has run and relayed its
 * own copy. So before such a death counts as the rank's failure, wait for the frontend to catch
 * up. This happens at most once. */
static void sync_with_frontend(ruct_supervisor *s)
{
    ruct_frontend *frontend = s->frontend;
    const ruct_exit_cause *cause = &s->failures.exit_cause;
    if (frontend->has_echoed || s->termination.user_signal != 0 || !cause->failed ||
        !asks_to_end(cause->status - 128) || !ruct_frontend_ask_for_echo(frontend)) {
        return;
    }
    int64_t deadline = ruct_clock_now() + RUCT_SIGNAL_HANDLER_TIME;
    while (!frontend->has_echoed && !frontend->is_gone && ruct_clock_now() < deadline) {
        ruct_event_wait(frontend->relay, POLLIN, deadline);
        on_frontend_while_running(s);
    }
    frontend->has_echoed = true;
}

/* The watchdog's report ends the job. Before the ranks start there is none: the launch fails. */
static void check_time_limit(ruct_supervisor *s)
{
    int64_t now = ruct_clock_now();
    if (now < s->time_limit_at) {
        return;
    }
    s->time_limit_at = RUCT_NO_DEADLINE;
    if (s->failures.size == 0 || ruct_failures_any_rank_is_left(&s->failures)) {
        ruct_exit_cause_set(
            &s->failures.exit_cause, TIME_LIMIT_STATUS,
            "the job has reached its time limit of %d s (--timeout, MPIEXEC_TIMEOUT)",
            s->options->time_limit);
        ruct_termination_schedule(&s->termination, LAST_REPORT_WAIT, now);
        ruct_watchdog_request_last_report(&s->watchdog);
    }
}

void ruct_supervisor_handle_events(ruct_supervisor *s, int64_t deadline)
{
    deadline = RUCT_MIN(deadline, s->time_limit_at);
    dispatch(s, on_frontend_while_running,
             RUCT_MIN(deadline, ruct_watchdog_deadline(&s->watchdog)));
    sync_with_frontend(s);
    check_time_limit(s);
    ruct_failures_check_never_joined(&s->failures);
    ruct_termination_track_ranks(&s->termination, ruct_failures_any_rank_is_left(&s->failures),
                                 ruct_clock_now());
    if (ruct_failures_any(&s->failures)) {
        ruct_watchdog_stop_comparing(&s->watchdog);
    }
    ruct_watchdog_serve(&s->watchdog, ruct_clock_now());
}

void ruct_supervisor_handle_drain_events(ruct_supervisor *s)
{
    dispatch(s, on_frontend_while_draining, s->drain_deadline);
}
