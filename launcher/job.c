/* A job ends in stages: its processes get a moment to end by themselves, then SIGTERM, then
 * SIGKILL, and last their output is written to its end. */
#include "launcher/job.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/process.h"
#include "launcher/descendants.h"
#include "launcher/output.h"
#include "launcher/spawn.h"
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
    const ruct_front *front;
    ruct_tracker *tracker;
    ruct_spawner spawner;
    ruct_output output;
    ruct_verdict verdict;
    pid_t *pids; /* By rank; 0 unless it is running. */
    int size;
    int running;
    int signals;        /* A signalfd. */
    int never_joined;   /* The first rank that exited with 0 before MPI_Init, or -1. */
    int culprit;        /* The rank that failed first, while it has yet to exit; or -1. */
    bool provisional;   /* The culprit's exit status will say more than the verdict does. */
    bool childless;     /* Nothing is left of the job. */
    bool abandoned;     /* The front is dead. */
    int end_signal;     /* By which the user has asked the job to end, or 0. */
    int64_t failed_at;  /* When the culprit was found. */
    int64_t asked_at;   /* When that came. */
    int64_t term_at;    /* When the processes get SIGTERM. */
    int64_t idle_until; /* The same, for what the ranks have left behind; NEVER while one runs. */
    int64_t kill_at;    /* NEVER until they have had it. */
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

static void signal_job(const job *j, int signal, pid_t spared)
{
    if (ruct_descendants_signal(signal, spared)) {
        return;
    }
    for (int rank = 0; rank < j->size; rank++) {
        if (j->pids[rank] != 0 && getpgid(j->pids[rank]) != spared) {
            kill(j->pids[rank], signal);
        }
    }
}

static void await_culprit(job *j, int rank)
{
    j->culprit = j->pids[rank] != 0 ? rank : -1;
    j->failed_at = ruct_clock_now();
    end_within(j, AFTER_FAILURE);
}

/* A wrapper that is asleep after its program has gone has moved on to something else. */
static bool culprit_is_on_its_way_out(const job *j)
{
    ruct_process process;
    return j->culprit >= 0 && ruct_clock_now() < j->failed_at + FOR_CULPRIT &&
           (ruct_process_read(ruct_tracker_pid(j->tracker, j->culprit), &process) ||
            !ruct_process_read(j->pids[j->culprit], &process) || process.state != 'S');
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
                          ruct_host_name(), reason);
        await_culprit(j, rank);
    }
}

static void on_lost(void *context, int rank, const char *cause)
{
    job *j = context;
    if (cause != NULL) {
        on_aborted(j, rank, 1, cause);
    } else if (!j->verdict.failed && j->size > 1) {
        ruct_verdict_blame(&j->verdict, 1, rank, " exited without calling MPI_Finalize");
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
        ruct_verdict_blame_exit(&j->verdict, rank, wait_status);
    }
    j->culprit = -1;
}

static void on_rank_exit(job *j, int rank, int wait_status)
{
    ruct_member_state state = ruct_tracker_state(j->tracker, rank);
    const char *complaint = ruct_spawner_complaint(&j->spawner, rank);
    j->pids[rank] = 0;
    j->running--;
    if (rank == j->culprit) {
        on_culprit_exit(j, rank, wait_status);
    } else if (complaint != NULL) {
        ruct_verdict_fail(&j->verdict, WEXITSTATUS(wait_status), "%s", complaint);
        end_within(j, 0);
    } else if (wait_status != 0 && !j->verdict.failed) {
        ruct_verdict_blame_exit(&j->verdict, rank, wait_status);
        end_within(j, state == RUCT_MEMBER_FINISHED ? FOR_STRAGGLERS : AFTER_FAILURE);
    } else if (state == RUCT_MEMBER_ABSENT && j->never_joined < 0) {
        j->never_joined = rank;
    }
}

static void reap(job *j)
{
    int wait_status;
    pid_t pid;
    while ((pid = waitpid(-1, &wait_status, WNOHANG)) > 0) {
        for (int rank = 0; rank < j->size; rank++) {
            if (j->pids[rank] == pid) {
                on_rank_exit(j, rank, wait_status);
            }
        }
    }
    j->childless = pid < 0;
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
        if (killed_one || (j->term_at == NEVER && !request.from_terminal)) {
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
    reap(j);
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
        ruct_verdict_blame(&j->verdict, 1, j->never_joined,
                           " exited without calling MPI_Init, where other ranks wait for it");
        end_within(j, AFTER_FAILURE);
    }
    j->idle_until =
        any_rank_is_left(j) ? NEVER : RUCT_MIN(j->idle_until, ruct_clock_now() + FOR_STRAGGLERS);
}

static void handle_events(job *j, int64_t deadline)
{
    struct pollfd polled[] = {{.fd = j->front->relay, .events = POLLIN},
                              {.fd = ruct_tracker_descriptor(j->tracker), .events = POLLIN},
                              {.fd = j->signals, .events = POLLIN},
                              {.fd = j->output.bell, .events = POLLIN}};
    int64_t tracker_deadline = ruct_tracker_deadline(j->tracker);
    poll(polled, RUCT_LENGTH(polled), ruct_clock_timeout(RUCT_MIN(deadline, tracker_deadline)));
    if (polled[0].revents != 0) {
        read_relay(j);
    }
    if (polled[1].revents != 0 || ruct_clock_now() >= tracker_deadline) {
        serve_tracker(j);
    }
    if (polled[2].revents != 0) {
        read_signals(j);
    }
    if (polled[3].revents != 0) {
        check_output(j);
    }
    check_ranks(j);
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
    signal_job(j, SIGTERM, -1);
    ruct_tracker_announce_failure(j->tracker, j->verdict.cause[0] != '\0' ? j->verdict.cause
                                                                          : "the job has ended");
    j->kill_at = ruct_clock_now() + BEFORE_SIGKILL;
}

static void supervise(job *j)
{
    while (!j->abandoned && !(j->childless && !any_rank_is_left(j)) &&
           ruct_clock_now() < j->kill_at) {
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
    if (j->end_signal != 0 && (j->provisional || j->verdict.status == 128 + j->end_signal)) {
        blame_signal(j);
    }
}

static void kill_what_is_left(job *j)
{
    /* The ranks go before their tracker, or they would complain of its loss. Closing it then
     * frees descriptors for the search, in case it is for want of those that the job ends. */
    if (j->pids != NULL && !j->childless) {
        signal_job(j, SIGKILL, -1);
    }
    if (j->tracker != NULL) {
        ruct_tracker_close(j->tracker);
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
    while (!ruct_output_is_done(&j->output)) {
        struct pollfd polled[] = {{.fd = j->front->relay, .events = POLLIN},
                                  {.fd = j->output.bell, .events = POLLIN}};
        ruct_relayed_signal relayed = {0};
        if (poll(polled, RUCT_LENGTH(polled), ruct_clock_timeout(deadline)) == 0 ||
            read(j->front->relay, &relayed, sizeof relayed) == 0) {
            return false;
        }
        if (asks_to_end(relayed.signal)) {
            j->end_signal = relayed.signal;
            deadline = RUCT_MIN(deadline, ruct_clock_now() + SAME_REQUEST);
        }
        check_output(j);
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

static ruct_status start_rank(job *j, int rank)
{
    int streams[2];
    ruct_status status = ruct_output_connect(&j->output, rank, streams);
    if (status == RUCT_OK) {
        status = ruct_spawner_start(&j->spawner, rank, streams, &j->pids[rank]);
    }
    for (size_t i = 0; i < RUCT_LENGTH(streams); i++) {
        if (streams[i] >= 0) {
            close(streams[i]);
        }
    }
    j->running += status == RUCT_OK;
    return status;
}

static ruct_status start(job *j)
{
    /* Each rank costs three descriptors here, so take all that the hard limit allows. */
    struct rlimit *limit = &j->spawner.open_files;
    getrlimit(RLIMIT_NOFILE, limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit->rlim_max, limit->rlim_max});

    RUCT_TRY(ruct_output_open(j->spawner.options, j->size, &j->output));
    RUCT_TRY(ruct_tracker_open(j->size, (ruct_tracker_hooks){on_logged, on_aborted, on_lost, j},
                               &j->tracker));
    j->spawner.tracker = j->tracker;
    RUCT_TRY(ruct_spawner_open(&j->spawner));
    sigset_t watched = j->front->relayed;
    sigaddset(&watched, SIGCHLD);
    j->signals = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
    j->pids = calloc((size_t)j->size, sizeof *j->pids);
    if (j->signals < 0 || j->pids == NULL) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot watch the ranks");
    }
    for (int rank = 0; rank < j->size; rank++) {
        RUCT_TRY(start_rank(j, rank));
    }
    /* The ranks have inherited the front's group. Out of it, we outlive a SIGKILL sent to it. */
    setpgid(0, 0);
    return ruct_output_start(&j->output);
}

int ruct_job_run(const ruct_options *options, const ruct_placement *placement,
                 const ruct_front *front)
{
    job j = {.front = front,
             .spawner = {options, placement, .signal_mask = front->signal_mask},
             .size = placement->size,
             .never_joined = -1,
             .culprit = -1,
             .term_at = NEVER,
             .idle_until = NEVER,
             .kill_at = NEVER};
    bool started = start(&j) == RUCT_OK;
    if (started) {
        supervise(&j);
    } else {
        fprintf(stderr, "ructrun: %s\n", ruct_status_message());
    }
    kill_what_is_left(&j);
    if (!started || j.abandoned) {
        _exit(1);
    }
    finish_output(&j);
    ruct_output_close(&j.output);
    ruct_spawner_close(&j.spawner);
    close(j.signals);
    free(j.pids);
    return j.verdict.status;
}
