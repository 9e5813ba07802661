/* Long waits: they are published on the status page, reported, and ended by RUCT_TIMEOUT.
 *
 * A wait here is all the waiting of one MPI call. Nothing is written down until the wait loop has
 * turned for a while, so a call that ends soon pays one store and one load.
 */
#pragma once

#include "diag/status_page.h"
#include "progress/lock.h"

/* Adds to `wait_reason`, whose text is the MPI function's name, what `subject` waits for. */
typedef void ruct_describer(const void *subject, ruct_wait_reason *wait_reason);

RUCT_PRINTF(2, 3) void ruct_wait_reason_add(ruct_wait_reason *wait_reason, const char *format, ...);

/* What may still end a long wait, as far as its describer knows. core/deadlock.h acts on it. It is
 * zero before each describer runs: the wait needs other ranks, and cannot be given up. */
typedef struct {
    /* Makes the wait end with the error for `cause` (bootstrap/deaths.h). May be NULL. */
    void (*give_up)(void *subject, int cause);
    void *subject;
    bool has_dead_member;    /* Of its communicator, window or file. */
    bool regroups;           /* It makes a communicator of some ranks, as survivors do. */
    bool is_harmless_to_end; /* It then succeeds, and nothing is lost. */
    bool is_local;           /* It may end with no help from another rank. */
    bool is_futile;          /* It is for a message, and all that could send one have finalized. */
    int sender;              /* Then that rank of the job, or RUCT_PAGE_ANY. */
    bool threads_may_end;    /* Another thread could cancel it, or send that message. */
} ruct_wait_prospect;

extern ruct_wait_prospect ruct_stall_prospect;

typedef struct {
    void (*on_long_wait)(const ruct_page_wait *wait); /* Each time that one is published. */
    void (*end_job)(int code, const char *reason);    /* It does not return. */
} ruct_stall_hooks;

/* Until this is called, with the page open, no wait is watched. */
void ruct_stall_start(int rank, ruct_stall_hooks hooks);

/* The frame of every binding (mpi/common/binding.h) calls ruct_stall_enter with the lock, and at
 * its end ruct_stall_end_wait unless there are no waiters. These four serve only that: the MPI
 * function in progress, below MPI_THREAD_MULTIPLE; the number of threads whose waits are being
 * timed; and the slow paths. */
extern const char *ruct_stall_current_call;
extern unsigned ruct_stall_waiters;
RUCT_NOINLINE void ruct_stall_enter_thread(const char *function);
RUCT_COLD void ruct_stall_end_wait(void);

RUCT_INLINE void ruct_stall_enter(const char *function)
{
    if (RUCT_UNLIKELY(ruct_lock_is_mutex())) {
        ruct_stall_enter_thread(function);
    } else {
        ruct_stall_current_call = function;
    }
}

/* The MPI function that this thread is in. */
const char *ruct_stall_call(void);

/* These add to the time waited, and publish or report the wait when that is due. The wait loop
 * calls the first now and then, and the second after each test that finds nothing. `describe` may
 * be NULL. */
void ruct_stall_review_wait(ruct_describer *describe, const void *subject);
void ruct_stall_review_test(ruct_describer *describe, const void *subject);
