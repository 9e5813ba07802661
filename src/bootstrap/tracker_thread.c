#include "bootstrap/tracker_thread.h"

#include "base/clock.h"
#include "base/socket.h"
#include "base/thread.h"
#include "tracker/tracker.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

static ruct_tracker *tracker;
static pthread_t thread;
static int stop_event = -1;

/* Held while the tracker is served, so that a forked child inherits it in a consistent state. */
static pthread_mutex_t serving = PTHREAD_MUTEX_INITIALIZER;

/* Ranks with no launcher write to their own stderr. */
static void on_logged(void *context, int rank, const char *lines, size_t length)
{
    (void)context, (void)rank, (void)lines, (void)length;
}

static void on_aborted(void *context, int rank, int code, const char *reason)
{
    (void)context, (void)code;
    char cause[RUCT_ERROR_MESSAGE_MAX];
    snprintf(cause, sizeof cause, "rank %d on %s: %s", rank, ruct_tracker_host(tracker, rank),
             reason);
    ruct_tracker_announce_failure(tracker, cause);
}

static void on_lost(void *context, int rank, const char *cause)
{
    on_aborted(context, rank, 1, cause != NULL ? cause : RUCT_TRACKER_HUNG_UP);
}

static void *serve(void *unused)
{
    struct pollfd polled[] = {{.fd = ruct_tracker_descriptor(tracker), .events = POLLIN},
                              {.fd = stop_event, .events = POLLIN}};
    ruct_error error = RUCT_OK;
    while (error == RUCT_OK && polled[1].revents == 0 && !ruct_tracker_is_over(tracker)) {
        poll(polled, RUCT_LENGTH(polled), ruct_clock_timeout(ruct_tracker_deadline(tracker)));
        pthread_mutex_lock(&serving);
        error = ruct_tracker_serve(tracker, ruct_clock_now());
        if (error != RUCT_OK) {
            ruct_tracker_announce_failure(tracker, ruct_error_message());
        }
        pthread_mutex_unlock(&serving);
    }
    return unused;
}

static void release(void)
{
    ruct_tracker_close(tracker);
    tracker = NULL;
    if (stop_event >= 0) {
        close(stop_event);
    }
}

static void before_fork(void)
{
    pthread_mutex_lock(&serving);
}

static void after_fork(void)
{
    pthread_mutex_unlock(&serving);
}

/* A child that kept the sockets open would hide rank 0's death from the other ranks. */
static void leave_in_forked_child(void)
{
    if (tracker != NULL) {
        /* First, or closing the rest would take them out of the parent's epoll set. */
        close(ruct_tracker_descriptor(tracker));
        release();
    }
    after_fork();
}

/* The ranks' connections must not use up the descriptors that the program counts on. */
static void raise_file_limit(int size)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0 && files.rlim_cur < 4 * (rlim_t)size) {
        files.rlim_cur = RUCT_MIN(files.rlim_cur + (rlim_t)size, files.rlim_max);
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

static ruct_error start_thread(void)
{
    stop_event = ruct_descriptor_lift(eventfd(0, EFD_CLOEXEC));
    if (stop_event >= 0) {
        errno = ruct_thread_start(&thread, serve, NULL);
    }
    return stop_event >= 0 && errno == 0
               ? RUCT_OK
               : ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot start the tracker's thread");
}

ruct_error ruct_tracker_thread_start(int size, int port, const char *token,
                                     char address[RUCT_ADDRESS_MAX])
{
    raise_file_limit(size);
    RUCT_TRY(ruct_tracker_open(size, (ruct_tracker_hooks){on_logged, on_aborted, on_lost, NULL},
                               &tracker));
    ruct_tracker_acknowledge_registrations(tracker);
    ruct_error error = ruct_tracker_listen(tracker, port, token);
    if (error == RUCT_OK) {
        snprintf(address, RUCT_ADDRESS_MAX, "%s", ruct_tracker_network_address(tracker));
        error = start_thread();
    }
    if (error != RUCT_OK) {
        release();
        return error;
    }
    pthread_atfork(before_fork, after_fork, leave_in_forked_child);
    return RUCT_OK;
}

void ruct_tracker_thread_stop(bool wait_for_ranks)
{
    if (tracker == NULL) {
        return;
    }
    if (!wait_for_ranks) {
        eventfd_write(stop_event, 1);
    }
    pthread_join(thread, NULL);
    pthread_mutex_lock(&serving);
    release();
    pthread_mutex_unlock(&serving);
}
