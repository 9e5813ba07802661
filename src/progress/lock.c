/* The biased lock lets the preferred thread in and out with plain stores, since an atomic exchange
 * would wait for the stores of its last message to reach the peer. It sets `preferred_inside` and
 * then reads `biased`; the helper clears `biased` and then reads `preferred_inside`. One of them
 * must see the other's store, which takes a fence on both sides, and the helper pays for both with
 * membarrier. Without the bias, a thread gets in by passing through the mutex, which the helper
 * holds while it works. So do the program's other threads: any of them may ask for its rank.
 */
#include "progress/lock.h"

#include "base/clock.h"
#include "base/socket.h"

#include <linux/membarrier.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

enum ruct_lock_mode ruct_lock_mode;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_int contenders; /* A hint for fairness, so relaxed. */

/* Who is in the library. A thread leaves with a release, which pairs with the helper's acquire in
 * is_anyone_inside. The helper's work is ordered before the next entry by the mutex. */
static atomic_bool preferred_inside;
static atomic_int others_inside;
static _Thread_local bool is_counted; /* Among those others, in the biased lock. */

static pthread_t preferred;
static atomic_bool biased; /* It changes under the mutex, as does `retired`. */
static bool retired;
static atomic_bool bias_is_allowed;

/* Hints for the helper, so relaxed. */
static atomic_uint calls;
static atomic_int signal_fd = -1;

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
    ruct_unlock();
    pthread_mutex_lock(&mutex);
    biased = false;
    ruct_lock_mode = RUCT_LOCK_MUTEX;
    pthread_mutex_unlock(&mutex);
    return RUCT_OK;
}

void ruct_lock_reset(void)
{
    pthread_mutex_init(&mutex, NULL);
    atomic_store_explicit(&contenders, 0, memory_order_relaxed);
    sleepers.watching = false;
    signal_fd = -1;
}

static void take_mutex(void)
{
    if (pthread_mutex_trylock(&mutex) != 0) {
        atomic_fetch_add_explicit(&contenders, 1, memory_order_relaxed);
        pthread_mutex_lock(&mutex);
        atomic_fetch_sub_explicit(&contenders, 1, memory_order_relaxed);
    }
}

static void count_in_mutex(int change)
{
    int inside = atomic_load_explicit(&others_inside, memory_order_relaxed);
    atomic_store_explicit(&others_inside, inside + change, memory_order_relaxed);
}

/* The caller holds the mutex. */
static void enter_biased(void)
{
    if (pthread_equal(pthread_self(), preferred)) {
        preferred_inside = true;
        biased = bias_is_allowed && !retired;
    } else if (!is_counted) {
        is_counted = true;
        others_inside++;
    }
}

RUCT_NOINLINE static void enter_through_mutex(void)
{
    take_mutex();
    if (ruct_lock_is_mutex()) {
        count_in_mutex(1);
        return;
    }
    /* Another thread may be here beside the preferred one, whose next call would skip the mutex. */
    if (retired && pthread_equal(pthread_self(), preferred) && others_inside == 0) {
        preferred_inside = false;
        ruct_lock_mode = RUCT_LOCK_UNUSED;
    } else if (ruct_lock_mode != RUCT_LOCK_UNUSED) { /* It may have ended during the wait. */
        enter_biased();
    }
    pthread_mutex_unlock(&mutex);
}

void ruct_lock_acquire(void)
{
    if (!ruct_lock_is_mutex() && pthread_equal(pthread_self(), preferred)) {
        atomic_store_explicit(&preferred_inside, true, memory_order_relaxed);
        atomic_signal_fence(memory_order_seq_cst);
        if (RUCT_LIKELY(atomic_load_explicit(&biased, memory_order_acquire))) {
            return;
        }
    }
    enter_through_mutex();
}

RUCT_COLD static void signal_helper(void)
{
    int fd = atomic_exchange(&signal_fd, -1);
    if (fd >= 0) {
        eventfd_write(fd, 1);
    }
}

void ruct_lock_release(void)
{
    atomic_store_explicit(&calls, ruct_lock_count_calls() + 1, memory_order_relaxed);
    if (RUCT_UNLIKELY(atomic_load_explicit(&signal_fd, memory_order_relaxed) >= 0)) {
        signal_helper();
    }
    if (ruct_lock_is_mutex()) {
        count_in_mutex(-1);
        ruct_lock_wake_sleepers();
        pthread_mutex_unlock(&mutex);
    } else if (RUCT_LIKELY(pthread_equal(pthread_self(), preferred))) {
        atomic_store_explicit(&preferred_inside, false, memory_order_release);
    } else if (is_counted) {
        is_counted = false;
        others_inside--;
    }
}

void ruct_lock_pass(bool yield)
{
    if (!ruct_lock_is_mutex()) {
        if (yield) {
            sched_yield();
        }
    } else if (yield || atomic_load_explicit(&contenders, memory_order_relaxed) > 0) {
        pthread_mutex_unlock(&mutex);
        sched_yield();
        take_mutex();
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
    if (!ruct_lock_is_mutex() || milliseconds == 0) {
        return poll(fds, count, milliseconds) != 0;
    }
    if (sleepers.watching) {
        return follow(milliseconds);
    }

    fds[count] = (struct pollfd){.fd = sleepers.wake_fd, .events = POLLIN};
    sleepers.watching = true;
    pthread_mutex_unlock(&mutex);
    bool woken = poll(fds, count + 1, milliseconds) != 0;
    take_mutex();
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

void ruct_lock_prefer_this_thread(void)
{
    if (ruct_lock_mode == RUCT_LOCK_UNUSED) {
        preferred = pthread_self();
    }
}

void ruct_lock_share_with_helper(void)
{
    if (ruct_lock_is_mutex()) {
        return;
    }
    pthread_mutex_lock(&mutex);
    retired = false;
    enter_biased();
    ruct_lock_mode = RUCT_LOCK_BIASED;
    pthread_mutex_unlock(&mutex);
}

void ruct_lock_allow_bias(void)
{
    bias_is_allowed = syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0;
}

static bool is_anyone_inside(void)
{
    return atomic_load_explicit(&preferred_inside, memory_order_acquire) ||
           atomic_load_explicit(&others_inside, memory_order_acquire) > 0;
}

bool ruct_lock_borrow(void)
{
    if (is_anyone_inside() || pthread_mutex_trylock(&mutex) != 0) {
        return false;
    }
    if (biased) {
        biased = false;
        syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);
    }
    if (is_anyone_inside()) {
        pthread_mutex_unlock(&mutex);
        return false;
    }
    return true;
}

bool ruct_lock_is_wanted(void)
{
    return atomic_load_explicit(&contenders, memory_order_relaxed) > 0;
}

void ruct_lock_give_back(bool for_good)
{
    retired = for_good;
    pthread_mutex_unlock(&mutex);
}

unsigned ruct_lock_count_calls(void)
{
    return atomic_load_explicit(&calls, memory_order_relaxed);
}

void ruct_lock_signal_next_call(int fd)
{
    atomic_store_explicit(&signal_fd, fd, memory_order_relaxed);
}
