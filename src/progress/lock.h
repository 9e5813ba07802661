/* The library's one lock. It costs nothing until a second thread may be in the library.
 *
 * A binding holds it for the whole call, except inside ruct_wait_turn and around a user's
 * callback. Whatever is shared may have changed across either.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

extern enum ruct_lock_mode {
    RUCT_LOCK_UNUSED,
    RUCT_LOCK_BIASED, /* It only keeps the helper thread out, and waits do not release it. */
    RUCT_LOCK_MUTEX,  /* MPI_THREAD_MULTIPLE, or any session. */
} ruct_lock_mode;

/* True if the program's threads may be in the library together. */
static inline bool ruct_lock_is_mutex(void)
{
    return ruct_lock_mode == RUCT_LOCK_MUTEX;
}

/* Makes it a mutex, which the caller does not hold yet. Called once, before any other thread of the
 * program is in the library. */
RUCT_MUST_USE ruct_error ruct_lock_enable(void);

/* For a forked child, in which the threads that held the lock or slept are gone. */
void ruct_lock_reset(void);

RUCT_NOINLINE void ruct_lock_acquire(void);
RUCT_NOINLINE void ruct_lock_release(void);

static inline void ruct_lock(void)
{
    if (RUCT_UNLIKELY(ruct_lock_mode != RUCT_LOCK_UNUSED)) {
        ruct_lock_acquire();
    }
}

/* Also wakes the threads that sleep in a wait, since this one may have done what they wait for. */
static inline void ruct_unlock(void)
{
    if (RUCT_UNLIKELY(ruct_lock_mode != RUCT_LOCK_UNUSED)) {
        ruct_lock_release();
    }
}

/* A local call, such as MPI_Pack, lets go of the lock to work on so many bytes of the host's
 * memory. It does not poll, so a loop of them would otherwise leave peers unserved. */
#define RUCT_UNLOCKED_WORK_MIN (8 * RUCT_KIB)

/* These serve the wait loop, which holds the lock. */

struct pollfd;

/* Lets in the threads that are waiting for the lock, and gives the CPU up too if `yield`. */
void ruct_lock_pass(bool yield);

void ruct_lock_wake_sleepers(void);

/* poll() without the lock, until ruct_lock_wake_sleepers at the latest. `fds` has room for one
 * entry more than `count`. Gives false if the time ran out. */
bool ruct_lock_sleep(struct pollfd *fds, size_t count, int milliseconds);

/* The rest serves the helper thread (helper.h). The first two are called from a binding. */

/* Before the helper starts: names the thread that the biased lock favours. */
void ruct_lock_prefer_this_thread(void);

/* Puts the lock to use, if it is not, held by the caller. */
void ruct_lock_share_with_helper(void);

/* Until this has been called, every thread takes the slow way. It may block for milliseconds. */
void ruct_lock_allow_bias(void);

/* Takes the lock if no thread of the program is in the library. It never waits. */
bool ruct_lock_borrow(void);

/* True if a thread of the program waits for the borrowed lock. */
bool ruct_lock_is_wanted(void);

/* If `for_good`, the lock falls out of use until ruct_lock_share_with_helper. */
void ruct_lock_give_back(bool for_good);

/* Changes whenever a thread leaves the library. */
unsigned ruct_lock_count_calls(void);

/* Has the next thread that leaves write to an eventfd; -1 takes that back. Unless the caller holds
 * the lock, a thread that is leaving just then may miss it. */
void ruct_lock_signal_next_call(int fd);
