/* A job ends in stages: its processes get a moment to end by themselves, then SIGTERM, then
 * SIGKILL, and last their output is written to its end. */
#include "launcher/job.h"

#include "launcher/descendants.h"
#include "launcher/ending.h"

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

static void signal_job(const ruct_keeper *j, int signal, pid_t spared)
{
    if (j->agents != NULL) {
        ruct_agents_signal(j->agents, signal);
    } else {
        ruct_crew_signal(&j->crew, signal, spared);
    }
}

static bool culprit_is_on_its_way_out(const ruct_keeper *j)
{
    if (j->culprit < 0 || ruct_clock_now() >= j->failed_at + FOR_CULPRIT) {
        return false;
    }
    pid_t member = ruct_tracker_pid(j->tracker, j->culprit);
    return j->agents != NULL ? ruct_agents_is_exiting(j->agents, j->culprit, member)
                             : ruct_crew_is_exiting(&j->crew, j->culprit, member);
}

static void on_logged(void *context, int rank, const char *lines, size_t length)
{
    (void)rank;
    ruct_output_say(&((ruct_keeper *)context)->output, lines, length);
}

static void on_attached(void *context, int fd, const ruct_frame *request)
{
    ruct_agents_attach(((ruct_keeper *)context)->agents, fd, request);
}

static void ask_hosts(void *context, int round, bool in_full)
{
    ruct_keeper *j = context;
    if (j->agents != NULL) {
        ruct_agents_ask(j->agents, round, in_full);
        return;
    }
    ruct_byte_queue pages = {0};
    bool held_up = ruct_crew_look(&j->crew, in_full ? &pages : NULL);
    ruct_watch_hear(&j->watch, round, held_up, pages.memory, pages.length);
    ruct_byte_queue_clear(&pages);
}

static void locate_rank(void *context, int rank, ruct_surveyed_rank *seen)
{
    const ruct_keeper *j = context;
    seen->host = ruct_ending_host_of(j, rank);
    seen->has_joined = ruct_tracker_state(j->tracker, rank) != RUCT_MEMBER_ABSENT;
}

static void on_report(void *context, const char *lines, bool fatal)
{
    ruct_keeper *j = context;
    ruct_output_say(&j->output, lines, strlen(lines));
    if (fatal) {
        ruct_verdict_fail(&j->verdict, 1, "%s", "");
        ruct_ending_within(j, 0);
    }
}

static bool asks_to_end(int signal)
{
    return signal == SIGINT || signal == SIGTERM || signal == SIGHUP;
}

static void read_relay(ruct_keeper *j)
{
    ruct_relayed_signal relayed;
    ssize_t got;
    while ((got = read(j->front->relay, &relayed, sizeof relayed)) == sizeof relayed) {
        if (relayed.signal == RUCT_FRONT_ECHO) {
            j->front_has_echoed = true;
            continue;
        }
        if (relayed.signal == SIGQUIT) {
            ruct_watch_request(&j->watch);
            continue;
        }
        signal_job(j, relayed.signal, relayed.from_terminal ? j->front->group : -1);
        if (asks_to_end(relayed.signal)) {
            ruct_ending_on_request(j, relayed);
        }
    }
    j->abandoned = got == 0;
}

/* A signal to the whole process group can kill a rank before the front has had the CPU to say that
 * it got one too. */
static void ask_front_about_verdict(ruct_keeper *j)
{
    if (j->front_has_echoed || j->end_signal != 0 || !j->verdict.failed ||
        !asks_to_end(j->verdict.status - 128) || !ruct_front_ask_for_echo(j->front)) {
        return;
    }
    int64_t deadline = ruct_clock_now() + AFTER_SIGNAL;
    while (!j->front_has_echoed && !j->abandoned && ruct_clock_now() < deadline) {
        poll(&(struct pollfd){j->front->relay, POLLIN, 0}, 1, ruct_clock_timeout(deadline));
        read_relay(j);
    }
    j->front_has_echoed = true;
}

static void read_signals(ruct_keeper *j)
{
    struct signalfd_siginfo info;
    while (read(j->signals, &info, sizeof info) == sizeof info) {
        /* A rank that signals its parent means ructrun. */
        if (info.ssi_signo != SIGCHLD && info.ssi_code == SI_USER && getppid() == j->front->pid) {
            kill(j->front->pid, (int)info.ssi_signo);
        }
    }
    if (j->agents != NULL) {
        ruct_agents_reap(j->agents);
    } else {
        ruct_crew_reap(&j->crew, ruct_ending_on_rank_exit, j);
    }
}

static void check_output(ruct_keeper *j)
{
    eventfd_t ignored;
    eventfd_read(j->output.bell, &ignored);
    int error = ruct_output_error(&j->output);
    if (error == EPIPE) {
        ruct_verdict_fail(&j->verdict, 128 + SIGPIPE, "%s", ""); /* As in any pipeline. */
    } else if (error != 0) {
        ruct_verdict_fail(&j->verdict, 1, "cannot write the job's output: %s", strerror(error));
    }
    if (error != 0) {
        ruct_ending_within(j, 0);
    }
}

static void serve_tracker(ruct_keeper *j)
{
    if (ruct_tracker_serve(j->tracker, ruct_clock_now()) != RUCT_OK) {
        ruct_verdict_fail(&j->verdict, 1, "%s", ruct_error_message());
        ruct_ending_within(j, 0);
    }
}

/* Waits for anything, and handles all but the front's signals. Gives true if there are some. */
static bool serve(ruct_keeper *j, int64_t deadline)
{
    struct pollfd polled[] = {
        {j->front->relay, POLLIN, 0},
        {j->tracker != NULL ? ruct_tracker_descriptor(j->tracker) : -1, POLLIN, 0},
        {j->agents != NULL ? ruct_agents_descriptor(j->agents) : -1, POLLIN, 0},
        {j->signals, POLLIN, 0},
        {j->output.bell, POLLIN, 0},
        {ruct_board_descriptor(&j->crew.board), POLLIN, 0}};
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
    if (polled[5].revents != 0 && ruct_board_serve(&j->crew.board)) {
        ruct_watch_hurry(&j->watch);
    }
    return false;
}

static void handle_events(ruct_keeper *j, int64_t deadline)
{
    if (serve(j, RUCT_MIN(deadline, ruct_watch_deadline(&j->watch)))) {
        read_relay(j);
    }
    ask_front_about_verdict(j);
    ruct_ending_check_ranks(j);
    if (j->verdict.failed) {
        ruct_watch_relent(&j->watch);
    }
    ruct_watch_serve(&j->watch, ruct_clock_now());
}

static void terminate(ruct_keeper *j)
{
    if (!j->verdict.failed && j->end_signal != 0 && ruct_ending_any_rank_is_left(j)) {
        ruct_ending_blame_signal(j);
    }
    if (ruct_clock_now() >= j->grace_until && ruct_ending_any_rank_is_left(j)) {
        static const char notice[] = "ructrun: the time that --grace gave has run out\n";
        ruct_output_say(&j->output, notice, strlen(notice));
    }
    signal_job(j, SIGTERM, -1);
    ruct_tracker_announce_failure(j->tracker, j->verdict.cause[0] != '\0' ? j->verdict.cause
                                                                          : "the job has ended");
    j->kill_at = ruct_clock_now() + BEFORE_SIGKILL;
}

static bool is_over(const ruct_keeper *j)
{
    return (j->agents != NULL ? ruct_agents_are_empty(j->agents) : j->crew.childless) &&
           !ruct_ending_any_rank_is_left(j);
}

static void supervise(ruct_keeper *j)
{
    if (ruct_watch_open(j->size, j->agents != NULL ? j->layout->hosts.count : 1,
                        (ruct_watch_hooks){ask_hosts, locate_rank, on_report, j}, ruct_clock_now(),
                        &j->watch) != RUCT_OK) {
        ruct_ending_on_host_failed(j, -1, 1, ruct_error_message());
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
    ruct_watch_close(&j->watch);
    if (j->end_signal != 0 && (j->provisional || j->verdict.status == 128 + j->end_signal)) {
        ruct_ending_blame_signal(j);
    }
}

static void kill_what_is_left(ruct_keeper *j)
{
    /* The ranks go before their tracker, or they would complain of its loss. Closing it then
     * frees descriptors for the search, in case it is for want of those that the job ends. */
    ruct_crew_signal(&j->crew, SIGKILL, -1);
    if (j->tracker != NULL) {
        ruct_tracker_close(j->tracker);
        j->tracker = NULL;
    }
    if (!ruct_descendants_kill()) {
        ruct_verdict_fail(&j->verdict, 1, "the job has left processes that cannot be killed");
    }
}

/* Gives false if the user would not wait for a reader that has stalled. */
static bool await_output(ruct_keeper *j)
{
    int64_t deadline =
        j->end_signal != 0 && j->verdict.failed ? ruct_clock_now() + AFTER_SIGNAL : NEVER;
    while (!ruct_output_is_done(&j->output) ||
           (j->agents != NULL && !ruct_agents_are_gone(j->agents))) {
        ruct_relayed_signal relayed = {0};
        if (ruct_clock_now() >= deadline ||
            (serve(j, deadline) && read(j->front->relay, &relayed, sizeof relayed) == 0)) {
            return false;
        }
        if (asks_to_end(relayed.signal)) {
            j->end_signal = relayed.signal;
            deadline = RUCT_MIN(deadline, ruct_clock_now() + SAME_REQUEST);
        }
    }
    return true;
}

static void finish_output(ruct_keeper *j)
{
    char last_words[sizeof j->verdict.cause + sizeof "ructrun: \n"] = "";
    if (j->verdict.cause[0] != '\0') {
        snprintf(last_words, sizeof last_words, "ructrun: %s\n", j->verdict.cause);
    }
    ruct_output_finish(&j->output, last_words);
    if (!await_output(j)) {
        _exit(j->verdict.failed ? j->verdict.status : 128 + j->end_signal);
    }
    check_output(j);
    if (last_words[0] == '\0' && j->verdict.cause[0] != '\0') {
        fprintf(stderr, "ructrun: %s\n", j->verdict.cause);
    }
}

static ruct_error open_tracker(ruct_keeper *j, int size)
{
    RUCT_TRY(ruct_tracker_open(
        size, (ruct_tracker_hooks){on_logged, ruct_ending_on_aborted, ruct_ending_on_lost, j},
        &j->tracker));
    if (j->options->grace > 0) {
        ruct_tracker_allow_deaths(j->tracker);
    }
    return RUCT_OK;
}

static ruct_error run_here(ruct_keeper *j, const ruct_placement *placement)
{
    ruct_spawner *spawner = &j->crew.spawner;
    RUCT_TRY(ruct_output_open(j->options, placement->size, false, &j->output));
    RUCT_TRY(open_tracker(j, placement->size));
    spawner->options = j->options;
    spawner->placement = placement;
    spawner->tracker = ruct_tracker_address(j->tracker);
    spawner->token = ruct_tracker_token(j->tracker);
    spawner->input = STDIN_FILENO; /* With nothing between, what rank 0 leaves unread stays. */
    RUCT_TRY(ruct_crew_start(&j->crew, &j->output));
    RUCT_TRY(ruct_output_start(&j->output));
    j->size = j->running = placement->size;
    supervise(j);
    kill_what_is_left(j);
    return RUCT_OK;
}

static ruct_error summon_agents(ruct_keeper *j)
{
    int hosts = j->layout->hosts.count;
    ruct_agents_plan plan = {.options = j->options,
                             .heritage = &j->crew.spawner.heritage,
                             .layout = j->layout,
                             .output = &j->output,
                             .watch = &j->watch,
                             .hooks = {ruct_ending_on_rank_exit, ruct_ending_on_host_failed, j}};
    RUCT_TRY(ruct_input_open(&plan.input));
    setpgid(0, 0);
    RUCT_TRY(ruct_output_open(j->options, hosts, true, &j->output));
    RUCT_TRY(open_tracker(j, hosts));
    RUCT_TRY(ruct_tracker_listen(j->tracker, 0, NULL));
    ruct_tracker_on_attach(j->tracker, on_attached);
    plan.tracker = j->tracker;
    RUCT_TRY(ruct_agents_open(&plan, &j->agents));
    while (!ruct_agents_are_ready(j->agents) && !j->verdict.failed && !j->abandoned) {
        handle_events(j, NEVER);
        if (j->end_signal != 0) {
            ruct_ending_blame_signal(j);
        }
    }
    return j->verdict.failed || j->abandoned ? RUCT_OK : ruct_agents_report(j->agents);
}

static ruct_error run_on_hosts(ruct_keeper *j)
{
    RUCT_TRY(summon_agents(j));
    RUCT_TRY(ruct_output_start(&j->output));
    if (!j->verdict.failed && !j->abandoned && !j->options->dry_run) {
        j->size = j->running = j->layout->size;
        ruct_agents_start(j->agents);
        supervise(j);
    }
    ruct_agents_end(j->agents);
    return RUCT_OK;
}

static ruct_error run(ruct_keeper *j, const ruct_placement *placement)
{
    ruct_heritage_save(&j->front->signal_mask, &j->crew.spawner.heritage);
    sigset_t watched = j->front->relayed;
    sigaddset(&watched, SIGCHLD);
    j->signals = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
    j->has_exited = calloc(RUCT_TRACKER_RANKS_MAX, sizeof *j->has_exited);
    if (j->signals < 0 || j->has_exited == NULL) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot watch the ranks");
    }
    return placement != NULL ? run_here(j, placement) : run_on_hosts(j);
}

int ruct_job_run(const ruct_options *options, ruct_layout *layout, const ruct_placement *placement,
                 const ruct_front *front)
{
    ruct_keeper j = {.options = options,
                     .front = front,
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
    ruct_crew_close(&j.crew);
    close(j.signals);
    free(j.has_exited);
    return j.verdict.status;
}
