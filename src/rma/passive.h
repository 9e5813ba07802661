/* Passive-target synchronisation: locks and flushes.
 *
 * A lock is held when its call returns. An unlock closes the epoch even if it fails, unless it was
 * the wrong call to make. `unchecked` is MPI_MODE_NOCHECK.
 */
#pragma once

#include "progress/progress.h"
#include "rma/win.h"

RUCT_MUST_USE ruct_error ruct_win_lock(ruct_win *win, int rank, bool exclusive, bool unchecked);
RUCT_MUST_USE ruct_error ruct_win_unlock(ruct_win *win, int rank);
RUCT_MUST_USE ruct_error ruct_win_lock_all(ruct_win *win, bool unchecked);
RUCT_MUST_USE ruct_error ruct_win_unlock_all(ruct_win *win);

/* Without `remotely`, these wait only until the origin's buffers are free. */
RUCT_MUST_USE ruct_error ruct_win_flush(ruct_win *win, int rank, bool remotely);
RUCT_MUST_USE ruct_error ruct_win_flush_all(ruct_win *win, bool remotely);

RUCT_MUST_USE ruct_error ruct_win_sync(ruct_win *win);

/* RUCT_ERR_RMA_SYNC unless such an epoch is open. */
RUCT_MUST_USE ruct_error ruct_win_check_passive(const ruct_win *win);

RUCT_NOINLINE void ruct_passive_yield_if_spinning(ruct_win *win, const void *address);

/* After a read of mapped memory. A program that spins on a word, waiting for a rank that has no
 * CPU, must give up its own. May release the lock. */
static inline void ruct_passive_note_read(ruct_win *win, const void *address)
{
    /* The read may be of a flag, and MPI_Win_flush_local or a request's wait may complete it. Later
     * reads must see what its writer flushed first. This pairs with the fence of that flush. */
    atomic_thread_fence(memory_order_acquire);
    if (RUCT_UNLIKELY(ruct_progress_yields_at_once())) {
        ruct_passive_yield_if_spinning(win, address);
    }
}
