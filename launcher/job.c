/* A job ends in stages: its processes get a moment to end by themselves, then SIGTERM, then
 * SIGKILL, and last their output is written to its end. */
#include "launcher/job.h"

#include "base/clock.h"
#include "launcher/agents.h"
#include "launcher/descendants.h"
#include "launcher/segments.h"
#include "launcher/verdict.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* For the other ranks to finish a line, such as the usage text before a common abort. */
#define AFTER_FAILURE (10 * RUCT_MILLISECOND)
/* At most, for a rank that has aborted or hung up to exit, and its wrapper to pass that on. */
#define FOR_CULPRIT RUCT_SECOND
/* For work that no longer waits on anyone: what follows MPI_Finalize, or a rank's last filter. */
#define FOR_STRAGGLERS RUCT_SECOND
/* For the ranks' handlers, when the user has asked the job to end. */
#define AFTER_SIGNAL (5 * RUCT_SECOND)
/* Signals this close together are one request: `timeout` sends to a process and then its group. */
#define SAME_REQUEST (200 * RUCT_MILLISECOND)
#define BEFORE_SIGKILL (20 * RUCT_MILLISECOND)

#define NEVER INT64_MAX

typedef struct {
    const ruct_options *options;
    const ruct_front *front;
    ruct_layout *layout;
    ruct_tracker *tracker;
    ruct_crew crew;      /* For a job on this host alone, */
    ruct_agents *agents; /* and for any other. */
    ruct_output output;
    ruct_watch watch;
    ruct_verdict verdict;
    bool *has_exited; /* By rank. */
    int size;         /* 0 until the ranks are started. */
    int running;
    int signals;         /* A signalfd. */
    int never_joined;    /* The first rank that exited with 0 before MPI_Init, or -1. */
    int culprit;         /* The rank that failed first, while it has yet to exit; or -1. */
    bool provisional;    /* The culprit's exit status will say more than the verdict does. */
    bool abandoned;      /* The front is dead. */
    int end_signal;      /* By which the user has asked the job to end, or 0. */
    int64_t failed_at;   /* When the culprit was found. */
    int64_t asked_at;    /* When that came. */
    int64_t term_at;     /* When the processes get SIGTERM. */
    int64_t idle_until;  /* The same, for what the ranks have left behind; NEVER while one runs. */
    int64_t grace_until; /* NEVER until a death has started the grace. */
    int64_t kill_at;     /* NEVER until they have had it. */
} job;

static bool is_being_asked_to_end(const job *j)
{
    return j->end_signal != 0 && ruct_clock_now() < j->asked_at + AFTER_SIGNAL;
}

static void end_within(job *j, int64_t delay)
{
    if (!is_being_asked_to_end(j) && j->term_at == NEVER) {
        j->end_signal = 0; /* The job took that Ctrl-C in its stride. */
    }
    /* One rank's quick death must not cut the others' handlers short. */
    int64_t at = is_being_asked_to_end(j) ? j->asked_at + AFTER_SIGNAL : ruct_clock_now() + delay;
    j->term_at = RUCT_MIN(j->term_at, at);
}

/* The other ranks are told of a death only once all have joined. */
static bool has_grace(const job *j)
{
    return j->options->grace > 0 && j->size > 1 && ruct_tracker_registered(j->tracker) == j->size;
}

static void end_after_death(job *j, int64_t delay)
{
    if (has_grace(j)) {
        delay = j->options->grace * RUCT_SECOND;
        j->grace_until = RUCT_MIN(j->grace_until, ruct_clock_now() + delay);
    }
    end_within(j, delay);
}

static const char *host_of(const job *j, int rank)
{
    return ruct_layout_host_name(j->layout, rank);
}

static void signal_job(const job *j, int signal, pid_t spared)
{
    if (j->agents != NULL) {
        ruct_agents_signal(j->agents, signal);
    } else {
        ruct_crew_signal(&j->crew, signal, spared);
    }
}

static void await_culprit(job *j, int rank)
{
    j->culprit = j->has_exited[rank] ? -1 : rank;
    j->failed_at = ruct_clock_now();
    end_after_death(j, AFTER_FAILURE);
}

static bool culprit_is_on_its_way_out(const job *j)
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
    ruct_output_say(&((job *)context)->output, lines, length);
}

static void on_aborted(void *context, int rank, int code, const char *reason)
{
    job *j = context;
    if (!j->verdict.failed) {
        ruct_verdict_fail(&j->verdict, ruct_abort_exit_status(code), "rank %d on %s: %s", rank,
                          host_of(j, rank), reason);
        await_culprit(j, rank);
    }
}

static void on_lost(void *context, int rank, const char *cause)
{
    job *j = context;
    if (j->agents == NULL) {
        ruct_segments_suspect(
            ruct_tracker_pid(j->tracker, rank)); /* It may be a wrapper's child. */
    }
    if (cause != NULL) {
        on_aborted(j, rank, 1, cause);
    } else if (!j->verdict.failed && j->size > 1) {
        ruct_verdict_blame(&j->verdict, 1, rank, host_of(j, rank),
                           " exited without calling MPI_Finalize");
        j->provisional = true;
        await_culprit(j, rank);
    }
}

static void on_culprit_exit(job *j, int rank, int wait_status)
{
    bool by_us = j->kill_at != NEVER && WIFSIGNALED(wait_status) &&
                 (WTERMSIG(wait_status) == SIGTERM || WTERMSIG(wait_status) == SIGKILL);
    if (j->provisional && wait_status != 0 && !by_us) {
        j->provisional = false;
        j->verdict.failed = false;
        ruct_verdict_blame_exit(&j->verdict, rank, host_of(j, rank), wait_status);
    }
    j->culprit = -1;
}

static void on_rank_exit(void *context, int rank, int wait_status, const char *complaint)
{
    job *j = context;
    ruct_member_state state = ruct_tracker_state(j->tracker, rank);
    j->running -= !j->has_exited[rank];
    j->has_exited[rank] = true;
    if (rank == j->culprit) {
        on_culprit_exit(j, rank, wait_status);
    } else if (complaint != NULL) {
        ruct_verdict_fail(&j->verdict, WEXITSTATUS(wait_status), "%s", complaint);
        end_within(j, 0);
    } else if (wait_status != 0 && !j->verdict.failed) {
        ruct_verdict_blame_exit(&j->verdict, rank, host_of(j, rank), wait_status);
        end_after_death(j, state == RUCT_MEMBER_FINISHED ? FOR_STRAGGLERS : AFTER_FAILURE);
    } else if (state == RUCT_MEMBER_ABSENT && j->never_joined < 0) {
        j->never_joined = rank;
    }
}

static void on_host_failed(void *context, int host, int exit_status, const char *cause)
{
    job *j = context;
    /* The ranks of an agent that dies seem to hang up, and that may be heard first. */
    if (j->culprit >= 0 && j->layout->host_of[j->culprit] == host) {
        j->verdict.failed = !j->provisional;
        j->provisional = false;
        j->culprit = -1;
    }
    ruct_verdict_fail(&j->verdict, exit_status, "%s", cause);
    if (host < 0) {
        end_within(j, 0);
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

static void on_attached(void *context, int fd, const ruct_frame *request)
{
    ruct_agents_attach(((job *)context)->agents, fd, request);
}

static void ask_hosts(void *context, int round, bool in_full)
{
    job *j = context;
    if (j->agents != NULL) {
        ruct_agents_ask(j->agents, round, in_full);
        return;
    }
    ruct_queue pages = {0};
    bool held_up = ruct_crew_look(&j->crew, in_full ? &pages : NULL);
    ruct_watch_hear(&j->watch, round, held_up, pages.memory, pages.length);
    ruct_queue_clear(&pages);
}

static void locate_rank(void *context, int rank, ruct_surveyed_rank *seen)
{
    const job *j = context;
    seen->host = host_of(j, rank);
    seen->has_joined = ruct_tracker_state(j->tracker, rank) != RUCT_MEMBER_ABSENT;
}

static void on_report(void *context, const char *lines, bool fatal)
{
    job *j = context;
    ruct_output_say(&j->output, lines, strlen(lines));
    if (fatal) {
        ruct_verdict_fail(&j->verdict, 1, "%s", "");
        end_within(j, 0);
    }
}

static void on_request_to_end(job *j, ruct_relayed_signal request)
{
    int64_t now = ruct_clock_now();
    if (!is_being_asked_to_end(j)) {
        j->end_signal = request.signal;
        j->asked_at = now;
        /* Ctrl-C sets no time limit by itself: a debugger or an interpreter takes it and goes on.
         * A rank that it killed may have been seen first, and have set too early a one. */
        bool killed_one = j->verdict.status == 128 + request.signal;
        if (killed_one || (j->term_at > now + AFTER_SIGNAL && !request.from_terminal)) {
            j->term_at = now + AFTER_SIGNAL;
        }
    } else if (now > j->asked_at + SAME_REQUEST) {
        j->term_at = now;
    }
}

static bool asks_to_end(int signal)
{
    return signal == SIGINT || signal == SIGTERM || signal == SIGHUP;
}

static void read_relay(job *j)
{
    ruct_relayed_signal relayed;
    ssize_t got;
    while ((got = read(j->front->relay, &relayed, sizeof relayed)) == sizeof relayed) {
        if (relayed.signal == SIGQUIT) {
            ruct_watch_request(&j->watch);
            continue;
        }
        signal_job(j, relayed.signal, relayed.from_terminal ? j->front->group : -1);
        if (asks_to_end(relayed.signal)) {
            on_request_to_end(j, relayed);
        }
    }
    j->abandoned = got == 0;
}

static void read_signals(job *j)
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
        ruct_crew_reap(&j->crew, on_rank_exit, j);
    }
}

static void check_output(job *j)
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
        end_within(j, 0);
    }
}

static void serve_tracker(job *j)
{
    if (ruct_tracker_serve(j->tracker, ruct_clock_now()) != RUCT_OK) {
        ruct_verdict_fail(&j->verdict, 1, "%s", ruct_status_message());
        end_within(j, 0);
    }
}

/* A wrapper may exit and leave the process that joined the job running. */
static bool any_rank_is_left(const job *j)
{
    bool found = j->running > 0;
    for (int rank = 0; rank < j->size && !found; rank++) {
        found = ruct_tracker_state(j->tracker, rank) == RUCT_MEMBER_ACTIVE;
    }
    return found;
}

static void check_ranks(job *j)
{
    if (j->never_joined >= 0 && !j->verdict.failed && ruct_tracker_registered(j->tracker) > 0 &&
        ruct_tracker_state(j->tracker, j->never_joined) == RUCT_MEMBER_ABSENT) {
        ruct_verdict_blame(&j->verdict, 1, j->never_joined, host_of(j, j->never_joined),
                           " exited without calling MPI_Init, where other ranks wait for it");
        end_within(j, AFTER_FAILURE);
    }
    j->idle_until =
        any_rank_is_left(j) ? NEVER : RUCT_MIN(j->idle_until, ruct_clock_now() + FOR_STRAGGLERS);
}

/* Waits for anything, and handles all but the front's signals. Gives true if there are some. */
static bool serve(job *j, int64_t deadline)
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

static void handle_events(job *j, int64_t deadline)
{
    if (serve(j, RUCT_MIN(deadline, ruct_watch_deadline(&j->watch)))) {
        read_relay(j);
    }
    check_ranks(j);
    if (j->verdict.failed) {
        ruct_watch_relent(&j->watch);
    }
    ruct_watch_serve(&j->watch, ruct_clock_now());
}

static void blame_signal(job *j)
{
    j->verdict.failed = false;
    ruct_verdict_fail(&j->verdict, 128 + j->end_signal, "the job was ended by %s",
                      ruct_verdict_name_signal(j->end_signal));
}

static void terminate(job *j)
{
    if (!j->verdict.failed && j->end_signal != 0 && any_rank_is_left(j)) {
        blame_signal(j);
    }
    if (ruct_clock_now() >= j->grace_until && any_rank_is_left(j)) {
        static const char notice[] = "ructrun: the time that --grace gave has run out\n";
        ruct_output_say(&j->output, notice, strlen(notice));
    }
    signal_job(j, SIGTERM, -1);
    ruct_tracker_announce_failure(j->tracker, j->verdict.cause[0] != '\0' ? j->verdict.cause
                                                                          : "the job has ended");
    j->kill_at = ruct_clock_now() + BEFORE_SIGKILL;
}

static bool is_over(const job *j)
{
    return (j->agents != NULL ? ruct_agents_are_empty(j->agents) : j->crew.childless) &&
           !any_rank_is_left(j);
}

static void supervise(job *j)
{
    if (ruct_watch_open(j->size, j->agents != NULL ? j->layout->hosts.count : 1,
                        (ruct_watch_hooks){ask_hosts, locate_rank, on_report, j}, ruct_clock_now(),
                        &j->watch) != RUCT_OK) {
        on_host_failed(j, -1, 1, ruct_status_message());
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
        blame_signal(j);
    }
}

static void kill_what_is_left(job *j)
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
static bool await_output(job *j)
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

static void finish_output(job *j)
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

static ruct_status open_tracker(job *j, int size)
{
    RUCT_TRY(ruct_tracker_open(size, (ruct_tracker_hooks){on_logged, on_aborted, on_lost, j},
                               &j->tracker));
    if (j->options->grace > 0) {
        ruct_tracker_allow_deaths(j->tracker);
    }
    return RUCT_OK;
}

static ruct_status run_here(job *j, const ruct_placement *placement)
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

static ruct_status summon_agents(job *j)
{
    int hosts = j->layout->hosts.count;
    ruct_agents_plan plan = {.options = j->options,
                             .heritage = &j->crew.spawner.heritage,
                             .layout = j->layout,
                             .output = &j->output,
                             .watch = &j->watch,
                             .hooks = {on_rank_exit, on_host_failed, j}};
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
            blame_signal(j);
        }
    }
    return j->verdict.failed || j->abandoned ? RUCT_OK : ruct_agents_report(j->agents);
}

static ruct_status run_on_hosts(job *j)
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

static ruct_status run(job *j, const ruct_placement *placement)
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
    job j = {.options = options,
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
        fprintf(stderr, "ructrun: %s\n", ruct_status_message());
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
