/* A job ends in stages: its processes get a moment to exit by themselves, then SIGTERM, then
 * SIGKILL, and last their remaining output is written. */
#include "launcher/job/supervisor.h"
#include "base/log.h"

#include "launcher/io/event_loop.h"
#include "launcher/job/events.h"
#include "launcher/procs/descendants.h"
#include "launcher/procs/python_env.h"

#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* The tracker's hooks. */

static void on_logged(void *context, int rank, const char *lines, size_t length)
{
    ruct_supervisor *s = context;
    (void)rank;
    ruct_output_print(&s->output, lines, length);
}

static void on_aborted(void *context, int rank, int code, const char *reason)
{
    ruct_supervisor *s = context;
    ruct_failures_on_abort(&s->failures, rank, code, reason);
}

static void on_lost(void *context, int rank, const char *cause)
{
    ruct_supervisor *s = context;
    ruct_job_procs_on_lost(&s->procs, ruct_tracker_pid(s->tracker, rank));
    ruct_failures_on_lost(&s->failures, rank, cause);
}

static void on_attached(void *context, int fd, const ruct_frame *request)
{
    ruct_supervisor *s = context;
    ruct_agents_attach(s->procs.agents, fd, request);
}

static void print_casualty(void *context, const char *line)
{
    ruct_supervisor *s = context;
    ruct_output_print(&s->output, line, strlen(line));
}

/* The watchdog's hooks. */

static void probe_hosts(void *context, int round, bool with_pages)
{
    ruct_supervisor *s = context;
    ruct_job_procs_probe(&s->procs, &s->watchdog, round, with_pages);
}

static void locate_rank(void *context, int rank, ruct_snapshot_rank *seen)
{
    const ruct_supervisor *s = context;
    seen->host = ruct_layout_host_name(s->layout, rank);
    seen->has_joined = ruct_tracker_state(s->tracker, rank) != RUCT_MEMBER_ABSENT;
}

static void on_report(void *context, const char *lines, bool fatal)
{
    ruct_supervisor *s = context;
    ruct_output_print(&s->output, lines, strlen(lines));
    if (fatal) {
        ruct_failures_on_fatal(&s->failures, 1, "");
    }
}

/* Ending the job. */

static void kill_what_is_left(ruct_supervisor *s)
{
    /* Kill the ranks before closing the tracker, or they would report its loss. Closing it frees
     * descriptors for the search of /proc, in case the job is ending because they ran out. */
    ruct_local_procs_signal(&s->procs.local, SIGKILL, -1);
    if (s->tracker != NULL) {
        ruct_tracker_close(s->tracker);
        s->tracker = s->failures.tracker = NULL;
    }
    if (!ruct_descendants_kill()) {
        ruct_exit_cause_set(&s->failures.exit_cause, 1,
                            "the job has left processes that cannot be killed");
    }
}

/* Returns false if the user would not wait for a reader that has stalled. */
static bool await_output(ruct_supervisor *s)
{
    bool was_interrupted = s->termination.user_signal != 0 && s->failures.exit_cause.failed;
    s->drain_deadline =
        was_interrupted ? ruct_clock_now() + RUCT_SIGNAL_HANDLER_TIME : RUCT_NO_DEADLINE;
    while (!ruct_output_is_done(&s->output) ||
           (s->procs.agents != NULL && !ruct_agents_are_gone(s->procs.agents))) {
        if (ruct_clock_now() >= s->drain_deadline) {
            return false;
        }
        ruct_supervisor_handle_drain_events(s);
        if (s->frontend->is_gone) {
            return false;
        }
    }
    return true;
}

static void drain_output(ruct_supervisor *s)
{
    const ruct_exit_cause *cause = &s->failures.exit_cause;
    char final_message[sizeof cause->message + sizeof "ructrun: \n"] = "";
    if (cause->message[0] != '\0') {
        snprintf(final_message, sizeof final_message, "ructrun: %s\n", cause->message);
    }
    ruct_output_finish(&s->output, final_message);
    if (!await_output(s)) {
        ruct_traces_close(&s->trace, true);
        _exit(cause->failed ? cause->status : 128 + s->termination.user_signal);
    }
    /* A failure during the drain comes too late to go through the output. */
    ruct_supervisor_check_output(s);
    if (final_message[0] == '\0' && cause->message[0] != '\0') {
        fprintf(stderr, "ructrun: %s\n", cause->message);
    }
}

/* The frontend has been killed. Nobody waits for the output, but a trace tells what went wrong. */
static void save_traces(ruct_supervisor *s)
{
    ruct_agents *agents = s->expects_traces ? s->procs.agents : NULL;
    int64_t deadline = ruct_clock_now() + RUCT_SIGNAL_HANDLER_TIME;
    while (agents != NULL && s->trace.ranks < s->layout->size && ruct_clock_now() < deadline) {
        ruct_event_wait(ruct_agents_descriptor(agents), POLLIN, deadline);
        ruct_agents_serve(agents);
    }
    ruct_traces_close(&s->trace, true);
}

static void send_sigterm(ruct_supervisor *s)
{
    const ruct_exit_cause *cause = &s->failures.exit_cause;
    bool any_rank_is_left = ruct_failures_any_rank_is_left(&s->failures);
    if (any_rank_is_left && !cause->failed && s->termination.user_signal != 0) {
        ruct_failures_blame_user_signal(&s->failures);
    }
    if (any_rank_is_left && ruct_clock_now() >= s->termination.grace_ends_at) {
        static const char notice[] = "ructrun: the time that --grace gave has run out\n";
        ruct_output_print(&s->output, notice, strlen(notice));
        ruct_failures_blame_first_death(&s->failures);
    }
    ruct_job_procs_signal(&s->procs, SIGTERM, -1);
    ruct_tracker_announce_failure(s->tracker,
                                  cause->message[0] != '\0' ? cause->message : "the job has ended");
    ruct_termination_on_sigterm_sent(&s->termination, ruct_clock_now());
}

/* SIGTERM waits for such a rank, so as not to replace the exit status that explains the failure. */
static bool failed_rank_is_exiting(ruct_supervisor *s)
{
    int rank = ruct_failures_awaited_rank(&s->failures);
    return rank >= 0 &&
           ruct_job_procs_is_exiting(&s->procs, rank, ruct_tracker_pid(s->tracker, rank));
}

static bool is_over(const ruct_supervisor *s)
{
    return ruct_job_procs_are_gone(&s->procs) && !ruct_failures_any_rank_is_left(&s->failures);
}

/* Returns when the job's processes are gone, SIGKILL is due, or the frontend has died. */
static void supervise(ruct_supervisor *s, int size, int hosts)
{
    ruct_termination *t = &s->termination;
    ruct_failures_on_start(&s->failures, size);
    ruct_watchdog_hooks hooks = {probe_hosts, locate_rank, on_report, s};
    if (ruct_watchdog_open(size, hosts, hooks, ruct_clock_now(), &s->watchdog) != RUCT_OK) {
        ruct_failures_on_fatal(&s->failures, 1, ruct_error_message());
    }
    while (!s->frontend->is_gone && !is_over(s) && ruct_clock_now() < t->kill_at) {
        ruct_supervisor_handle_events(s, ruct_termination_deadline(t));
        if (ruct_termination_has_sent_sigterm(t) ||
            ruct_clock_now() < ruct_termination_deadline(t)) {
            continue;
        }
        if (failed_rank_is_exiting(s)) {
            ruct_termination_postpone(t, ruct_clock_now());
        } else {
            send_sigterm(s);
        }
    }
    ruct_watchdog_close(&s->watchdog);
    /* A rank that died of the user's signal, or dropped out after it, is not to blame. */
    if (t->user_signal != 0 &&
        (s->failures.is_provisional || s->failures.exit_cause.status == 128 + t->user_signal)) {
        ruct_failures_blame_user_signal(&s->failures);
    }
}

/* Starting the job. */

static ruct_error open_tracker(ruct_supervisor *s, int size)
{
    ruct_tracker_hooks hooks = {on_logged, on_aborted, on_lost, s};
    RUCT_TRY(ruct_tracker_open(size, hooks, &s->tracker));
    s->failures.tracker = s->tracker;
    if (s->options->recovery) {
        ruct_tracker_enable_recovery(s->tracker);
    } else if (s->options->grace > 0) {
        ruct_tracker_allow_deaths(s->tracker);
    }
    return RUCT_OK;
}

static ruct_error run_locally(ruct_supervisor *s, const ruct_placement *placement)
{
    RUCT_TRY(ruct_output_open(s->options, placement->size, false, &s->output));
    RUCT_TRY(open_tracker(s, placement->size));
    /* A rank gets our own stdin, so what it does not read stays there for the next command. */
    s->procs.local.spawner = (ruct_spawner){.options = s->options,
                                            .placement = placement,
                                            .tracker = ruct_tracker_address(s->tracker),
                                            .token = ruct_tracker_token(s->tracker),
                                            .inherited = s->inherited};
    RUCT_TRY(ruct_local_procs_start(&s->procs.local, &s->output));
    RUCT_TRY(ruct_output_start(&s->output));
    supervise(s, placement->size, 1);
    kill_what_is_left(s);
    ruct_local_procs_take_traces(&s->procs.local, ruct_traces_to_file, &s->trace);
    return RUCT_OK;
}

static bool launch_has_failed(const ruct_supervisor *s)
{
    return s->failures.exit_cause.failed || s->frontend->is_gone;
}

/* Returns once every agent has placed its ranks, or the launch has failed. */
static ruct_error start_agents(ruct_supervisor *s)
{
    int hosts = s->layout->hosts.count;
    ruct_agents_config config = {
        .options = s->options,
        .inherited = &s->inherited,
        .layout = s->layout,
        .output = &s->output,
        .watchdog = &s->watchdog,
        .trace = &s->trace,
        .hooks = {ruct_failures_on_rank_exit, ruct_failures_on_host_failed, &s->failures}};
    /* The process that reads a terminal must stay in the frontend's group, which we then leave. */
    if (s->options->stdin_rank != RUCT_STDIN_NONE) {
        RUCT_TRY(ruct_stdin_source_open(&config.input));
    }
    setpgid(0, 0);
    RUCT_TRY(ruct_output_open(s->options, hosts, true, &s->output));
    RUCT_TRY(open_tracker(s, hosts));
    RUCT_TRY(ruct_tracker_listen(s->tracker, 0, NULL));
    ruct_tracker_on_attach(s->tracker, on_attached);
    config.tracker = s->tracker;
    RUCT_TRY(ruct_agents_open(&config, &s->procs.agents));
    while (!ruct_agents_are_ready(s->procs.agents) && !launch_has_failed(s)) {
        ruct_supervisor_handle_events(s, RUCT_NO_DEADLINE);
        if (s->termination.user_signal != 0) {
            ruct_failures_blame_user_signal(&s->failures);
        }
    }
    return launch_has_failed(s) ? RUCT_OK : ruct_agents_report(s->procs.agents);
}

static ruct_error run_on_hosts(ruct_supervisor *s)
{
    RUCT_TRY(start_agents(s));
    RUCT_TRY(ruct_output_start(&s->output));
    if (!launch_has_failed(s) && !s->options->dry_run) {
        ruct_agents_start(s->procs.agents);
        supervise(s, s->layout->size, s->layout->hosts.count);
    }
    ruct_agents_end(s->procs.agents);
    return RUCT_OK;
}

/* The name by which every rank can reach rank 0's host. */
static const char *host_of_rank_0(const ruct_layout *layout)
{
    if (layout->hosts.count <= 1) {
        return "127.0.0.1";
    }
    const ruct_host *host = &layout->hosts.list[layout->host_of != NULL ? layout->host_of[0] : 0];
    const char *after_user = strchr(host->name, '@');
    return host->is_local ? ruct_host_name() : after_user != NULL ? after_user + 1 : host->name;
}

static ruct_error run(ruct_supervisor *s, const ruct_placement *placement)
{
    ruct_inherited_state_save(&s->frontend->signal_mask, &s->inherited);
    RUCT_TRY(ruct_python_env_choose_master(host_of_rank_0(s->layout)));
    sigset_t watched = s->frontend->relayed;
    sigaddset(&watched, SIGCHLD);
    s->signals = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
    if (s->signals < 0) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot watch the ranks");
    }
    RUCT_TRY(
        ruct_traces_prepare(ruct_options_getenv(s->options, 0, "RUCT_TRACE"), &s->expects_traces));
    RUCT_TRY(ruct_failures_open(&s->failures));
    RUCT_TRY(s->options->print_exit_codes ? ruct_exit_codes_open(&s->failures.exit_codes)
                                          : RUCT_OK);
    int seconds = s->options->time_limit;
    s->time_limit_at = seconds > 0 ? ruct_clock_now() + seconds * RUCT_SECOND : RUCT_NO_DEADLINE;
    return placement != NULL ? run_locally(s, placement) : run_on_hosts(s);
}

int ruct_supervisor_run(const ruct_options *options, ruct_layout *layout,
                        const ruct_placement *placement, ruct_frontend *frontend)
{
    ruct_supervisor s = {.options = options, .layout = layout, .frontend = frontend};
    ruct_termination_init(&s.termination);
    s.failures =
        (ruct_failures){.layout = layout,
                        .termination = &s.termination,
                        .grace = options->grace * RUCT_SECOND,
                        .recovery = options->recovery,
                        .casualties = {.layout = layout, .print = print_casualty, .context = &s}};
    bool started = run(&s, placement) == RUCT_OK;
    if (!started) {
        fprintf(stderr, "ructrun: %s\n", ruct_error_message());
    }
    if (!started || frontend->is_gone) {
        if (started) {
            save_traces(&s);
        }
        kill_what_is_left(&s);
        _exit(1);
    }
    drain_output(&s);
    ruct_output_close(&s.output);
    ruct_traces_close(&s.trace, false);
    ruct_exit_codes_print(&s.failures.exit_codes, s.failures.size);
    if (s.procs.agents != NULL) {
        ruct_agents_close(s.procs.agents);
        kill_what_is_left(&s);
    }
    ruct_local_procs_close(&s.procs.local);
    ruct_failures_close(&s.failures);
    close(s.signals);
    return s.failures.exit_cause.status;
}
