/* The library's one lock. It is taken only at MPI_THREAD_MULTIPLE.
 *
 * A binding holds it for the whole call, except inside ruct_wait_turn and around a user's
 * callback. Whatever is shared may have changed across either.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

extern bool ruct_lock_enabled;

/* Called once, before any other thread is in the library, and without the lock. */
RUCT_MUST_USE ruct_error ruct_lock_enable(void);

/* For a forked child, in which the threads that held the lock or slept are gone. */
void ruct_lock_reset(void);

RUCT_NOINLINE void ruct_lock_acquire(void);
RUCT_NOINLINE void ruct_lock_release(void);

static inline void ruct_lock(void)
{
    if (RUCT_UNLIKELY(ruct_lock_enabled)) {
        ruct_lock_acquire();
    }
}

/* Also wakes the threads that sleep in a wait, since this one may have done what they wait for. */
static inline void ruct_unlock(void)
{
    if (RUCT_UNLIKELY(ruct_lock_enabled)) {
        ruct_lock_release();
    }
}

/* The rest serves the wait loop, which holds the lock. */

struct pollfd;

/* Lets in the threads that are waiting for the lock, and gives the CPU up too if `yield`. */
void ruct_lock_pass(bool yield);

void ruct_lock_wake_sleepers(void);

/* poll() without the lock, until ruct_lock_wake_sleepers at the latest. `fds` has room for one
 * entry more than `count`. Gives false if the time ran out. */
bool ruct_lock_sleep(struct pollfd *fds, size_t count, int milliseconds);
