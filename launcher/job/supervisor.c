/* A job ends in stages: its processes get a moment to end by themselves, then SIGTERM, then
 * SIGKILL, and last their output is written to its end. */
#include "launcher/job/supervisor.h"

#include "launcher/job/termination.h"
#include "launcher/procs/descendants.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* At most, for a rank that has aborted or hung up to exit, and its wrapper to pass that on. */
#define FOR_CULPRIT RUCT_SECOND
#define BEFORE_SIGKILL (20 * RUCT_MILLISECOND)

static void signal_job(const ruct_supervisor *j, int signal, pid_t skipped_group)
{
    if (j->agents != NULL) {
        ruct_agents_signal(j->agents, signal);
    } else {
        ruct_local_procs_signal(&j->procs, signal, skipped_group);
    }
}

static bool culprit_is_on_its_way_out(const ruct_supervisor *j)
{
    if (j->culprit < 0 || ruct_clock_now() >= j->failed_at + FOR_CULPRIT) {
        return false;
    }
    pid_t member = ruct_tracker_pid(j->tracker, j->culprit);
    return j->agents != NULL ? ruct_agents_is_exiting(j->agents, j->culprit, member)
                             : ruct_local_procs_is_exiting(&j->procs, j->culprit, member);
}

static void on_logged(void *context, int rank, const char *lines, size_t length)
{
    (void)rank;
    ruct_output_print(&((ruct_supervisor *)context)->output, lines, length);
}

static void on_attached(void *context, int fd, const ruct_frame *request)
{
    ruct_agents_attach(((ruct_supervisor *)context)->agents, fd, request);
}

static void ask_hosts(void *context, int round, bool with_pages)
{
    ruct_supervisor *j = context;
    if (j->agents != NULL) {
        ruct_agents_probe(j->agents, round, with_pages);
        return;
    }
    ruct_byte_queue pages = {0};
    bool blocked = ruct_local_procs_probe(&j->procs, with_pages ? &pages : NULL);
    ruct_watchdog_add_reply(&j->watchdog, round, blocked, pages.memory, pages.length);
    ruct_byte_queue_clear(&pages);
}

static void locate_rank(void *context, int rank, ruct_snapshot_rank *seen)
{
    const ruct_supervisor *j = context;
    seen->host = ruct_termination_host_of(j, rank);
    seen->has_joined = ruct_tracker_state(j->tracker, rank) != RUCT_MEMBER_ABSENT;
}

static void on_report(void *context, const char *lines, bool fatal)
{
    ruct_supervisor *j = context;
    ruct_output_print(&j->output, lines, strlen(lines));
    if (fatal) {
        ruct_exit_cause_set(&j->exit_cause, 1, "%s", "");
        ruct_termination_within(j, 0);
    }
}

static bool asks_to_end(int signal)
{
    return signal == SIGINT || signal == SIGTERM || signal == SIGHUP;
}

static void read_relay(ruct_supervisor *j)
{
    ruct_relayed_signal relayed;
    ssize_t got;
    while ((got = read(j->frontend->relay, &relayed, sizeof relayed)) == sizeof relayed) {
        if (relayed.signal == RUCT_FRONTEND_ECHO) {
            j->frontend_has_echoed = true;
            continue;
        }
        if (relayed.signal == SIGQUIT) {
            ruct_watchdog_request_report(&j->watchdog);
            continue;
        }
        signal_job(j, relayed.signal, relayed.from_terminal ? j->frontend->group : -1);
        if (asks_to_end(relayed.signal)) {
            ruct_termination_on_request(j, relayed);
        }
    }
    j->abandoned = got == 0;
}

/* A signal to the whole process group can kill a rank before the frontend has had the CPU to say
 * that it got one too. */
static void sync_with_frontend(ruct_supervisor *j)
{
    if (j->frontend_has_echoed || j->end_signal != 0 || !j->exit_cause.failed ||
        !asks_to_end(j->exit_cause.status - 128) || !ruct_frontend_ask_for_echo(j->frontend)) {
        return;
    }
    int64_t deadline = ruct_clock_now() + AFTER_SIGNAL;
    while (!j->frontend_has_echoed && !j->abandoned && ruct_clock_now() < deadline) {
        poll(&(struct pollfd){j->frontend->relay, POLLIN, 0}, 1, ruct_clock_timeout(deadline));
        read_relay(j);
    }
    j->frontend_has_echoed = true;
}

static void read_signals(ruct_supervisor *j)
{
    struct signalfd_siginfo info;
    while (read(j->signals, &info, sizeof info) == sizeof info) {
        /* A rank that signals its parent means ructrun. */
        if (info.ssi_signo != SIGCHLD && info.ssi_code == SI_USER &&
            getppid() == j->frontend->pid) {
            kill(j->frontend->pid, (int)info.ssi_signo);
        }
    }
    if (j->agents != NULL) {
        ruct_agents_reap(j->agents);
    } else {
        ruct_local_procs_reap(&j->procs, ruct_termination_on_rank_exit, j);
    }
}

static void check_output(ruct_supervisor *j)
{
    eventfd_t ignored;
    eventfd_read(j->output.doorbell, &ignored);
    int error = ruct_output_error(&j->output);
    if (error == EPIPE) {
        ruct_exit_cause_set(&j->exit_cause, 128 + SIGPIPE, "%s", ""); /* As in any pipeline. */
    } else if (error != 0) {
        ruct_exit_cause_set(&j->exit_cause, 1, "cannot write the job's output: %s",
                            strerror(error));
    }
    if (error != 0) {
        ruct_termination_within(j, 0);
    }
}

static void serve_tracker(ruct_supervisor *j)
{
    if (ruct_tracker_serve(j->tracker, ruct_clock_now()) != RUCT_OK) {
        ruct_exit_cause_set(&j->exit_cause, 1, "%s", ruct_error_message());
        ruct_termination_within(j, 0);
    }
}

/* Waits for anything, and handles all but the frontend's signals. Gives true if there are some. */
static bool serve(ruct_supervisor *j, int64_t deadline)
{
    struct pollfd polled[] = {
        {j->frontend->relay, POLLIN, 0},
        {j->tracker != NULL ? ruct_tracker_descriptor(j->tracker) : -1, POLLIN, 0},
        {j->agents != NULL ? ruct_agents_descriptor(j->agents) : -1, POLLIN, 0},
        {j->signals, POLLIN, 0},
        {j->output.doorbell, POLLIN, 0},
        {ruct_monitor_descriptor(&j->procs.monitor), POLLIN, 0}};
    int64_t tracker_at = j->tracker != NULL ? ruct_tracker_deadline(j->tracker) : NEVER;
    int64_t agents_at = j->agents != NULL ? ruct_agents_deadline(j->agents) : NEVER;
    deadline = RUCT_MIN(deadline, RUCT_MIN(tracker_at, agents_at));
    poll(polled, RUCT_LENGTH(polled), ruct_clock_timeout(deadline));
    if (polled[0].revents != 0) {
        return true; /* First, since a signal explains the deaths that follow it. */
    }
    if (polled[1].revents != 0 || ruct_clock_now() >= tracker_at) {
        serve_tracker(j);
    }
    if (polled[2].revents != 0 || ruct_clock_now() >= agents_at) {
        ruct_agents_serve(j->agents);
    }
    if (polled[3].revents != 0) {
        read_signals(j);
    }
    if (polled[4].revents != 0) {
        check_output(j);
    }
    if (polled[5].revents != 0 && ruct_monitor_serve(&j->procs.monitor)) {
        ruct_watchdog_alarm(&j->watchdog);
    }
    return false;
}

static void handle_events(ruct_supervisor *j, int64_t deadline)
{
    if (serve(j, RUCT_MIN(deadline, ruct_watchdog_deadline(&j->watchdog)))) {
        read_relay(j);
    }
    sync_with_frontend(j);
    ruct_termination_check_ranks(j);
    if (j->exit_cause.failed) {
        ruct_watchdog_stop_comparing(&j->watchdog);
    }
    ruct_watchdog_serve(&j->watchdog, ruct_clock_now());
}

static void terminate(ruct_supervisor *j)
{
    if (!j->exit_cause.failed && j->end_signal != 0 && ruct_termination_any_rank_is_left(j)) {
        ruct_termination_blame_signal(j);
    }
    if (ruct_clock_now() >= j->grace_until && ruct_termination_any_rank_is_left(j)) {
        static const char notice[] = "ructrun: the time that --grace gave has run out\n";
        ruct_output_print(&j->output, notice, strlen(notice));
    }
    signal_job(j, SIGTERM, -1);
    ruct_tracker_announce_failure(
        j->tracker, j->exit_cause.message[0] != '\0' ? j->exit_cause.message : "the job has ended");
    j->kill_at = ruct_clock_now() + BEFORE_SIGKILL;
}

static bool is_over(const ruct_supervisor *j)
{
    return (j->agents != NULL ? ruct_agents_are_empty(j->agents) : j->procs.is_empty) &&
           !ruct_termination_any_rank_is_left(j);
}

static void supervise(ruct_supervisor *j)
{
    if (ruct_watchdog_open(j->size, j->agents != NULL ? j->layout->hosts.count : 1,
                           (ruct_watchdog_hooks){ask_hosts, locate_rank, on_report, j},
                           ruct_clock_now(), &j->watchdog) != RUCT_OK) {
        ruct_termination_on_host_failed(j, -1, 1, ruct_error_message());
    }
    while (!j->abandoned && !is_over(j) && ruct_clock_now() < j->kill_at) {
        handle_events(j, j->kill_at != NEVER ? j->kill_at : RUCT_MIN(j->term_at, j->idle_until));
        if (j->kill_at != NEVER || ruct_clock_now() < RUCT_MIN(j->term_at, j->idle_until)) {
            continue;
        }
        if (culprit_is_on_its_way_out(j)) {
            j->term_at = ruct_clock_now() + RUCT_MILLISECOND;
        } else {
            terminate(j);
        }
    }
    ruct_watchdog_close(&j->watchdog);
    if (j->end_signal != 0 && (j->provisional || j->exit_cause.status == 128 + j->end_signal)) {
        ruct_termination_blame_signal(j);
    }
}

static void kill_what_is_left(ruct_supervisor *j)
{
    /* The ranks go before their tracker, or they would complain of its loss. Closing it then
     * frees descriptors for the search, in case it is for want of those that the job ends. */
    ruct_local_procs_signal(&j->procs, SIGKILL, -1);
    if (j->tracker != NULL) {
        ruct_tracker_close(j->tracker);
        j->tracker = NULL;
    }
    if (!ruct_descendants_kill()) {
        ruct_exit_cause_set(&j->exit_cause, 1, "the job has left processes that cannot be killed");
    }
}

/* Gives false if the user would not wait for a reader that has stalled. */
static bool await_output(ruct_supervisor *j)
{
    int64_t deadline =
        j->end_signal != 0 && j->exit_cause.failed ? ruct_clock_now() + AFTER_SIGNAL : NEVER;
    while (!ruct_output_is_done(&j->output) ||
           (j->agents != NULL && !ruct_agents_are_gone(j->agents))) {
        ruct_relayed_signal relayed = {0};
        if (ruct_clock_now() >= deadline ||
            (serve(j, deadline) && read(j->frontend->relay, &relayed, sizeof relayed) == 0)) {
            return false;
        }
        if (asks_to_end(relayed.signal)) {
            j->end_signal = relayed.signal;
            deadline = RUCT_MIN(deadline, ruct_clock_now() + SAME_REQUEST);
        }
    }
    return true;
}

static void finish_output(ruct_supervisor *j)
{
    char final_message[sizeof j->exit_cause.message + sizeof "ructrun: \n"] = "";
    if (j->exit_cause.message[0] != '\0') {
        snprintf(final_message, sizeof final_message, "ructrun: %s\n", j->exit_cause.message);
    }
    ruct_output_finish(&j->output, final_message);
    if (!await_output(j)) {
        _exit(j->exit_cause.failed ? j->exit_cause.status : 128 + j->end_signal);
    }
    check_output(j);
    if (final_message[0] == '\0' && j->exit_cause.message[0] != '\0') {
        fprintf(stderr, "ructrun: %s\n", j->exit_cause.message);
    }
}

static ruct_error open_tracker(ruct_supervisor *j, int size)
{
    RUCT_TRY(ruct_tracker_open(
        size,
        (ruct_tracker_hooks){on_logged, ruct_termination_on_aborted, ruct_termination_on_lost, j},
        &j->tracker));
    if (j->options->grace > 0) {
        ruct_tracker_allow_deaths(j->tracker);
    }
    return RUCT_OK;
}

static ruct_error run_here(ruct_supervisor *j, const ruct_placement *placement)
{
    ruct_spawner *spawner = &j->procs.spawner;
    RUCT_TRY(ruct_output_open(j->options, placement->size, false, &j->output));
    RUCT_TRY(open_tracker(j, placement->size));
    spawner->options = j->options;
    spawner->placement = placement;
    spawner->tracker = ruct_tracker_address(j->tracker);
    spawner->token = ruct_tracker_token(j->tracker);
    spawner->input = STDIN_FILENO; /* With nothing between, what rank 0 leaves unread stays. */
    RUCT_TRY(ruct_local_procs_start(&j->procs, &j->output));
    RUCT_TRY(ruct_output_start(&j->output));
    j->size = j->running = placement->size;
    supervise(j);
    kill_what_is_left(j);
    return RUCT_OK;
}

static ruct_error summon_agents(ruct_supervisor *j)
{
    int hosts = j->layout->hosts.count;
    ruct_agents_config config = {
        .options = j->options,
        .inherited = &j->procs.spawner.inherited,
        .layout = j->layout,
        .output = &j->output,
        .watchdog = &j->watchdog,
        .hooks = {ruct_termination_on_rank_exit, ruct_termination_on_host_failed, j}};
    RUCT_TRY(ruct_stdin_source_open(&config.input));
    setpgid(0, 0);
    RUCT_TRY(ruct_output_open(j->options, hosts, true, &j->output));
    RUCT_TRY(open_tracker(j, hosts));
    RUCT_TRY(ruct_tracker_listen(j->tracker, 0, NULL));
    ruct_tracker_on_attach(j->tracker, on_attached);
    config.tracker = j->tracker;
    RUCT_TRY(ruct_agents_open(&config, &j->agents));
    while (!ruct_agents_are_ready(j->agents) && !j->exit_cause.failed && !j->abandoned) {
        handle_events(j, NEVER);
        if (j->end_signal != 0) {
            ruct_termination_blame_signal(j);
        }
    }
    return j->exit_cause.failed || j->abandoned ? RUCT_OK : ruct_agents_report(j->agents);
}

static ruct_error run_on_hosts(ruct_supervisor *j)
{
    RUCT_TRY(summon_agents(j));
    RUCT_TRY(ruct_output_start(&j->output));
    if (!j->exit_cause.failed && !j->abandoned && !j->options->dry_run) {
        j->size = j->running = j->layout->size;
        ruct_agents_start(j->agents);
        supervise(j);
    }
    ruct_agents_end(j->agents);
    return RUCT_OK;
}

static ruct_error run(ruct_supervisor *j, const ruct_placement *placement)
{
    ruct_inherited_state_save(&j->frontend->signal_mask, &j->procs.spawner.inherited);
    sigset_t watched = j->frontend->relayed;
    sigaddset(&watched, SIGCHLD);
    j->signals = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
    j->has_exited = calloc(RUCT_TRACKER_RANKS_MAX, sizeof *j->has_exited);
    if (j->signals < 0 || j->has_exited == NULL) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot watch the ranks");
    }
    return placement != NULL ? run_here(j, placement) : run_on_hosts(j);
}

int ruct_supervisor_run(const ruct_options *options, ruct_layout *layout,
                        const ruct_placement *placement, const ruct_frontend *frontend)
{
    ruct_supervisor j = {.options = options,
                         .frontend = frontend,
                         .layout = layout,
                         .never_joined = -1,
                         .culprit = -1,
                         .term_at = NEVER,
                         .idle_until = NEVER,
                         .grace_until = NEVER,
                         .kill_at = NEVER};
    bool started = run(&j, placement) == RUCT_OK;
    if (!started) {
        fprintf(stderr, "ructrun: %s\n", ruct_error_message());
    }
    if (!started || j.abandoned) {
        kill_what_is_left(&j);
        _exit(1);
    }
    finish_output(&j);
    ruct_output_close(&j.output);
    if (j.agents != NULL) {
        ruct_agents_close(j.agents);
        kill_what_is_left(&j);
    }
    ruct_local_procs_close(&j.procs);
    close(j.signals);
    free(j.has_exited);
    return j.exit_cause.status;
}
