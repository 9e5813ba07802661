#include "progress/helper.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/settings.h"
#include "base/socket.h"
#include "base/thread.h"
#include "progress/progress.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* Between two looks at the program. A look takes some microseconds from a rank that shares its CPU,
 * so a program that keeps calling MPI loses a few parts in a thousand. */
#define SHORTEST_NAP (500 * RUCT_MICROSECOND)
#define BUSY_NAP (4 * RUCT_MILLISECOND)
#define LONGEST_NAP (128 * RUCT_MILLISECOND)
#define FOREVER INT64_MAX

/* About what it costs to sleep and be woken. To spin for longer would rob a program that computes
 * on this CPU, and to yield would lose a time slice to it. */
#define LONGEST_SPIN (10 * RUCT_MICROSECOND)

/* The first sleep, if the pollers are armed (see ruct_doorbell_ring) and if they cannot be. */
#define SHORTEST_SLEEP RUCT_MILLISECOND
#define SHORTEST_PAUSE (50 * RUCT_MICROSECOND)

/* It stays on duty this long after the last need: a transport may still owe a peer an answer, and
 * the program's next operation then need not wake it. */
#define LINGER (100 * RUCT_MILLISECOND)

atomic_bool ruct_helper_on_duty;

static struct {
    enum {
        NOT_STARTED,
        RUNNING,
        UNAVAILABLE
    } state;
    pthread_t thread;
    int wake_fd;
    unsigned retained;
    int64_t needed_at;
    /* The thread reads these without the lock. Each change is followed by a wake-up or a mutex. */
    atomic_bool on_call;
    atomic_bool stopping;
    atomic_int forks;
} helper;

/* Held while the thread has the lock, so that a forked child finds no half-made change. */
static pthread_mutex_t at_work = PTHREAD_MUTEX_INITIALIZER;

static _Thread_local bool is_self;

bool ruct_helper_is_self(void)
{
    return is_self;
}

static bool borrow_lock(void)
{
    pthread_mutex_lock(&at_work);
    if (ruct_lock_borrow()) {
        return true;
    }
    pthread_mutex_unlock(&at_work);
    return false;
}

static void give_lock_back(void)
{
    ruct_lock_give_back(!ruct_helper_on_duty && !helper.on_call);
    pthread_mutex_unlock(&at_work);
}

/* Sleeps on `fds`, which has room for one entry more than `count`. True if the program woke it. */
static bool sleep_on(struct pollfd *fds, size_t count, int64_t length)
{
    struct timespec timeout = {.tv_sec = length / RUCT_SECOND, .tv_nsec = length % RUCT_SECOND};
    fds[count] = (struct pollfd){.fd = helper.wake_fd, .events = POLLIN};
    ppoll(fds, count + 1, length != FOREVER ? &timeout : NULL, NULL);
    eventfd_t ignored;
    return fds[count].revents != 0 && eventfd_read(helper.wake_fd, &ignored) == 0;
}

/* Sleeps without the lock until a poller has news. False, and still without the lock, if the
 * program has been in the library meanwhile: it may well be again soon. */
static bool await_news(int64_t length)
{
    struct pollfd fds[RUCT_POLLERS_MAX + 1];
    size_t count = ruct_progress_list_descriptors(fds, true);
    unsigned calls = ruct_lock_count_calls();
    if (length > BUSY_NAP) {
        ruct_lock_signal_next_call(helper.wake_fd);
    }
    give_lock_back();
    sleep_on(fds, count, length);
    if (calls != ruct_lock_count_calls() || !borrow_lock()) {
        return false;
    }
    ruct_progress_read_descriptors(fds, count);
    return true;
}

static bool is_needed(void)
{
    return helper.retained > 0 || ruct_progress_pending > 0;
}

/* After one of `last`, or 0 after progress. Each time-out interrupts a program that computes. */
static int64_t next_sleep(int64_t last, bool armed)
{
    if (!armed) {
        return RUCT_MIN(RUCT_MAX(2 * last, SHORTEST_PAUSE), BUSY_NAP);
    }
    return RUCT_MIN(RUCT_MAX(8 * last, is_needed() ? SHORTEST_SLEEP : BUSY_NAP), LONGEST_NAP);
}

/* False if there is nothing left to serve. */
static bool review_duty(int64_t now)
{
    if (is_needed()) {
        helper.needed_at = now;
    } else if (now - helper.needed_at >= LINGER) {
        ruct_helper_on_duty = false;
    }
    return ruct_helper_on_duty || helper.on_call;
}

static bool poll_once(void)
{
    int rounds = 0;
    return ruct_progress_poll_again(&rounds);
}

/* Turns the pollers until the program returns. It begins with the lock and ends without. */
static void serve(void)
{
    int64_t spin = ruct_progress_is_oversubscribed() ? 0 : LONGEST_SPIN;
    int64_t spin_until = 0;
    int64_t sleep = 0;
    while (review_duty(ruct_clock_now()) && !helper.stopping && helper.forks == 0) {
        bool moved = poll_once(); /* In any case, for a program that is never out for long. */
        if (ruct_lock_is_wanted()) {
            break;
        }
        if (moved) {
            spin_until = ruct_clock_now() + spin;
            sleep = 0;
        } else if (ruct_clock_now() >= spin_until) {
            bool armed = ruct_progress_arm();
            if (poll_once()) { /* What came before the arming signals no descriptor. */
                sleep = 0;
                continue;
            }
            sleep = next_sleep(sleep, armed);
            if (!await_news(sleep)) {
                return;
            }
        }
    }
    give_lock_back();
}

/* Serves if the program is outside MPI. Gives the length of the next nap. */
static int64_t look(int64_t nap, bool no_call_ended)
{
    int64_t began = ruct_clock_now();
    if (borrow_lock()) {
        serve();
        /* A program that has been away for long is likely to leave again. */
        return ruct_clock_now() - began >= BUSY_NAP ? SHORTEST_NAP : RUCT_MIN(2 * nap, BUSY_NAP);
    }
    if (no_call_ended && nap >= BUSY_NAP && ruct_helper_on_duty) {
        ruct_lock_signal_next_call(helper.wake_fd);
        return RUCT_MIN(2 * nap, LONGEST_NAP);
    }
    return RUCT_MIN(2 * nap, BUSY_NAP);
}

static void *run(void *unused)
{
    (void)unused;
    is_self = true;
    bool lock_is_tuned = false;
    for (int64_t nap = SHORTEST_NAP; !helper.stopping;) {
        /* This takes milliseconds, so it waits for a time at which there is nothing to serve. */
        if (!lock_is_tuned && (nap >= BUSY_NAP || (helper.on_call && !ruct_helper_on_duty))) {
            ruct_lock_allow_bias();
            lock_is_tuned = true;
        }
        struct pollfd fds[1];
        unsigned calls = ruct_lock_count_calls();
        int64_t length = ruct_helper_on_duty ? nap : helper.on_call ? LONGEST_NAP : FOREVER;
        if (sleep_on(fds, 0, length) || length == FOREVER) {
            nap = SHORTEST_NAP;
        } else {
            nap = look(nap, calls == ruct_lock_count_calls());
        }
    }
    return NULL;
}

static void before_fork(void)
{
    if (!is_self) {
        helper.forks++;
        pthread_mutex_lock(&at_work);
        helper.forks--;
    }
}

static void after_fork(void)
{
    if (!is_self) {
        pthread_mutex_unlock(&at_work);
    }
}

static void in_forked_child(void)
{
    after_fork();
    helper.state = UNAVAILABLE;
}

static void end_thread(void)
{
    if (helper.state == RUNNING && !is_self) {
        helper.stopping = true;
        eventfd_write(helper.wake_fd, 1);
        pthread_join(helper.thread, NULL);
        helper.state = UNAVAILABLE;
    }
}

static void install_handlers(void)
{
    pthread_atfork(before_fork, after_fork, in_forked_child);
    atexit(end_thread); /* Without MPI_Finalize, it would go on among the destructors. */
}

/* Gives an errno value. */
static int start_thread(void)
{
    helper.wake_fd = ruct_descriptor_lift(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    if (helper.wake_fd < 0) {
        return errno;
    }
    int error = ruct_thread_start(&helper.thread, run, NULL);
    if (error != 0) {
        close(helper.wake_fd);
        return error;
    }
    pthread_setname_np(helper.thread, "ructmpi-helper");
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handlers);
    return 0;
}

/* Sets `reason`, which is a flag that the thread acts on, once the lock protects the caller. */
static void summon(atomic_bool *reason)
{
    if (helper.state == NOT_STARTED && ruct_settings.progress == RUCT_PROGRESS_AUTO) {
        ruct_lock_prefer_this_thread();
        int error = start_thread();
        helper.state = error == 0 ? RUNNING : UNAVAILABLE;
        if (error != 0) {
            ruct_log("cannot start the helper thread on %s (%s), so operations move only in MPI "
                     "calls; RUCT_PROGRESS=off asks for that",
                     ruct_host_name(), strerror(error));
        }
    }
    if (helper.state == RUNNING && !is_self) {
        ruct_lock_share_with_helper();
    }
    *reason = true;
    if (helper.state == RUNNING) {
        eventfd_write(helper.wake_fd, 1);
    }
}

void ruct_helper_call_to_duty(void)
{
    helper.needed_at = ruct_clock_now();
    summon(&ruct_helper_on_duty);
}

void ruct_helper_retain(void)
{
    helper.retained++;
    ruct_helper_engage();
}

void ruct_helper_release(void)
{
    helper.retained--;
}

void ruct_helper_keep_on_call(void)
{
    summon(&helper.on_call);
}

void ruct_helper_stop(void)
{
    if (helper.state == RUNNING) {
        end_thread();
        ruct_lock_signal_next_call(-1);
        close(helper.wake_fd);
        helper.state = NOT_STARTED;
    }
    helper.stopping = helper.on_call = ruct_helper_on_duty = false;
}
