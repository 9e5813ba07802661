#include "progress/lock.h"

#include "base/clock.h"
#include "base/socket.h"

#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/eventfd.h>

bool ruct_lock_enabled;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_int contenders; /* A hint for fairness, so relaxed. */

/* One sleeping thread watches the descriptors, and the others follow it on a condition. */
static struct {
    pthread_cond_t followers;
    int wake_fd;
    bool watching;
    bool wake_sent;
    bool watcher_was_woken; /* Otherwise sleepers would take each other's time-outs for news. */
} sleepers;

ruct_error ruct_lock_enable(void)
{
    sleepers.wake_fd = ruct_descriptor_lift(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    if (sleepers.wake_fd < 0) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot make an eventfd");
    }
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&sleepers.followers, &attributes);
    pthread_condattr_destroy(&attributes);
    ruct_lock_enabled = true;
    return RUCT_OK;
}

void ruct_lock_reset(void)
{
    pthread_mutex_init(&mutex, NULL);
    atomic_store_explicit(&contenders, 0, memory_order_relaxed);
    sleepers.watching = false;
}

void ruct_lock_acquire(void)
{
    if (pthread_mutex_trylock(&mutex) != 0) {
        atomic_fetch_add_explicit(&contenders, 1, memory_order_relaxed);
        pthread_mutex_lock(&mutex);
        atomic_fetch_sub_explicit(&contenders, 1, memory_order_relaxed);
    }
}

void ruct_lock_release(void)
{
    ruct_lock_wake_sleepers();
    pthread_mutex_unlock(&mutex);
}

void ruct_lock_pass(bool yield)
{
    if (!ruct_lock_enabled) {
        if (yield) {
            sched_yield();
        }
    } else if (yield || atomic_load_explicit(&contenders, memory_order_relaxed) > 0) {
        pthread_mutex_unlock(&mutex);
        sched_yield();
        ruct_lock_acquire();
    }
}

void ruct_lock_wake_sleepers(void)
{
    if (sleepers.watching && !sleepers.wake_sent) {
        sleepers.wake_sent = true;
        eventfd_write(sleepers.wake_fd, 1);
    }
}

static bool follow(int milliseconds)
{
    int64_t end = ruct_clock_now() + milliseconds * RUCT_MILLISECOND;
    struct timespec deadline = {.tv_sec = end / RUCT_SECOND, .tv_nsec = end % RUCT_SECOND};
    return pthread_cond_timedwait(&sleepers.followers, &mutex, &deadline) == 0 &&
           sleepers.watcher_was_woken;
}

bool ruct_lock_sleep(struct pollfd *fds, size_t count, int milliseconds)
{
    if (!ruct_lock_enabled || milliseconds == 0) {
        return poll(fds, count, milliseconds) != 0;
    }
    if (sleepers.watching) {
        return follow(milliseconds);
    }

    fds[count] = (struct pollfd){.fd = sleepers.wake_fd, .events = POLLIN};
    sleepers.watching = true;
    pthread_mutex_unlock(&mutex);
    bool woken = poll(fds, count + 1, milliseconds) != 0;
    ruct_lock_acquire();
    sleepers.watching = false;
    sleepers.watcher_was_woken = woken;

    if (sleepers.wake_sent) {
        eventfd_t ignored;
        eventfd_read(sleepers.wake_fd, &ignored);
        sleepers.wake_sent = false;
    }
    pthread_cond_broadcast(&sleepers.followers);
    return woken;
}
