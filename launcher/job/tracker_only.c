#include "launcher/job/tracker_only.h"

#include "base/settings.h"
#include "launcher/io/descriptors.h"
#include "launcher/io/event_loop.h"
#include "launcher/job/exit_cause.h"
#include "launcher/procs/signals.h"
#include "tracker/tracker.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* How long to keep serving after a failure, so that workers that are just starting learn of it. */
#define LATE_WORKER_WAIT (250 * RUCT_MILLISECOND)

typedef struct {
    ruct_tracker *tracker;
    ruct_exit_cause exit_cause;
    int size;
    int signals; /* A signalfd. */
} session;

static void on_logged(void *context, int rank, const char *lines, size_t length)
{
    (void)context, (void)rank;
    fwrite(lines, 1, length, stderr);
}

static void on_aborted(void *context, int rank, int code, const char *reason)
{
    session *s = context;
    if (rank == RUCT_NO_RANK) {
        ruct_exit_cause_set(&s->exit_cause, ruct_abort_exit_status(code),
                            "a worker that has no rank yet: %s", reason);
    } else {
        ruct_exit_cause_set_abort(&s->exit_cause, rank, ruct_tracker_host(s->tracker, rank), code,
                                  reason);
    }
    ruct_tracker_announce_failure(s->tracker, s->exit_cause.message);
}

static void on_lost(void *context, int rank, const char *cause)
{
    on_aborted(context, rank, 1, cause != NULL ? cause : RUCT_TRACKER_HUNG_UP);
}

/* No value holds a quote or a backslash, so none needs escapes. */
static ruct_error print_environment(const session *s, bool as_json)
{
    printf(as_json ? "{\"" RUCT_ENV_TRACKER "\": \"%s\", \"" RUCT_ENV_TOKEN "\": \"%s\", "
                     "\"" RUCT_ENV_SIZE "\": \"%d\"}\n"
                   : "export " RUCT_ENV_TRACKER "='%s'\nexport " RUCT_ENV_TOKEN "='%s'\n"
                     "export " RUCT_ENV_SIZE "='%d'\n",
           ruct_tracker_network_address(s->tracker), ruct_tracker_token(s->tracker), s->size);
    if (fflush(stdout) != 0) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot print the workers' environment");
    }
    /* Close it, so that a reader such as a shell's $(...) sees end of file while the job runs. */
    close(STDOUT_FILENO);
    open("/dev/null", O_WRONLY);
    return RUCT_OK;
}

static ruct_error watch_signals(session *s)
{
    static const int stops[] = {SIGINT, SIGTERM, SIGHUP};
    sigset_t watched;
    ruct_signals_not_ignored(stops, RUCT_LENGTH(stops), &watched);
    signal(SIGPIPE, SIG_IGN);
    sigprocmask(SIG_BLOCK, &watched, NULL);
    s->signals = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
    return s->signals >= 0 ? RUCT_OK : ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot watch signals");
}

static ruct_error start(session *s, const ruct_options *options)
{
    ruct_descriptors_raise_limit();
    RUCT_TRY(ruct_settings_load());
    RUCT_TRY(watch_signals(s));
    RUCT_TRY(ruct_tracker_open(s->size, (ruct_tracker_hooks){on_logged, on_aborted, on_lost, s},
                               &s->tracker));
    ruct_tracker_set_numbering(s->tracker,
                               options->number_by_task ? RUCT_NUMBER_BY_TASK : RUCT_NUMBER_BY_HOST);
    RUCT_TRY(ruct_tracker_listen(s->tracker, 0, NULL));
    return print_environment(s, options->json);
}

static bool on_signal(void *context)
{
    session *s = context;
    struct signalfd_siginfo info;
    if (read(s->signals, &info, sizeof info) == sizeof info) {
        ruct_exit_cause_set(&s->exit_cause, 128 + (int)info.ssi_signo,
                            "the tracker was stopped by %s", ruct_signal_name((int)info.ssi_signo));
    }
    return true;
}

static bool on_tracker(void *context)
{
    session *s = context;
    if (ruct_tracker_serve(s->tracker, ruct_clock_now()) != RUCT_OK) {
        ruct_exit_cause_set(&s->exit_cause, 1, "%s", ruct_error_message());
    }
    return true;
}

static void dispatch(session *s, int64_t deadline)
{
    const ruct_event_source sources[] = {
        {s->signals, POLLIN, RUCT_NO_DEADLINE, on_signal},
        {ruct_tracker_descriptor(s->tracker), POLLIN, ruct_tracker_deadline(s->tracker),
         on_tracker},
    };
    ruct_event_dispatch(sources, RUCT_LENGTH(sources), deadline, s);
}

static void serve(session *s)
{
    int seconds = ruct_settings.start_timeout;
    int64_t deadline = seconds == 0 ? RUCT_NO_DEADLINE : ruct_clock_now() + seconds * RUCT_SECOND;
    while (!s->exit_cause.failed && !ruct_tracker_is_over(s->tracker)) {
        dispatch(s, deadline);
        if (ruct_tracker_registered(s->tracker) == s->size) {
            deadline = RUCT_NO_DEADLINE;
        } else if (ruct_clock_now() >= deadline &&
                   ruct_tracker_check_start(s->tracker) != RUCT_OK) {
            ruct_exit_cause_set(&s->exit_cause, 1, "%s", ruct_error_message());
        }
    }
    if (s->exit_cause.failed) {
        ruct_tracker_announce_failure(s->tracker, s->exit_cause.message);
        deadline = ruct_clock_now() + LATE_WORKER_WAIT;
        while (ruct_clock_now() < deadline && !ruct_tracker_is_over(s->tracker)) {
            dispatch(s, deadline);
        }
    }
}

int ruct_tracker_only_run(const ruct_options *options)
{
    session s = {.size = options->programs[0].ranks, .signals = -1};
    if (start(&s, options) == RUCT_OK) {
        serve(&s);
    } else {
        ruct_exit_cause_set(&s.exit_cause, 1, "%s", ruct_error_message());
    }
    if (s.exit_cause.failed) {
        fprintf(stderr, "ructrun: %s\n", s.exit_cause.message);
    }
    if (s.tracker != NULL) {
        ruct_tracker_close(s.tracker);
    }
    if (s.signals >= 0) {
        close(s.signals);
    }
    return s.exit_cause.status;
}
