#include "rma/passive.h"

#include "bootstrap/deaths.h"
#include "rma/active.h"
#include "rma/lock.h"
#include "rma/origin.h"

/* So many reads of one place in a row are taken for a spin. */
#define READS_PER_YIELD 16

void ruct_passive_yield_if_spinning(ruct_win *win, const void *address)
{
    win->rereads = address == win->last_read ? win->rereads + 1 : 0;
    win->last_read = address;
    if (win->rereads % READS_PER_YIELD == READS_PER_YIELD - 1) {
        ruct_progress_poll();
        ruct_lock_pass(true);
    }
}

ruct_error ruct_win_check_passive(const ruct_win *win)
{
    return RUCT_LIKELY(win->epoch == RUCT_ACCESS_LOCK_ALL || win->epoch == RUCT_ACCESS_LOCK)
               ? RUCT_OK
               : ruct_fail(RUCT_ERR_RMA_SYNC, "no passive-target epoch is open; call MPI_Win_lock "
                                              "or MPI_Win_lock_all first");
}

static ruct_error fail_not_locked(int rank)
{
    return ruct_fail(RUCT_ERR_RMA_SYNC, "rank %d has not been locked with MPI_Win_lock", rank);
}

/* A program may loop on calls that never wait, until another rank has done something. That rank may
 * need this one to serve it, or to move a message on. May release the lock. */
RUCT_INLINE void keep_moving(const ruct_win *win)
{
    if (win->is_served) {
        ruct_progress_poll();
    } else {
        ruct_progress_poll_if_due();
    }
}

/* Orders this rank's accesses to mapped memory before its later loads too, since a program may
 * write a flag, flush, and read another's. It pairs with the same fence in that rank. */
RUCT_INLINE void order_memory(void)
{
    atomic_thread_fence(memory_order_seq_cst);
}

/* Mapped memory outlives its rank, so nothing else would end a loop that waits for that rank. */
RUCT_NOINLINE static ruct_error check_lives(const ruct_win *win, int rank)
{
    ruct_deaths_listen();
    return rank == RUCT_ANY ? ruct_win_check_alive(win)
                            : ruct_deaths_check(ruct_win_member(win, rank)->job_rank);
}

RUCT_INLINE ruct_error complete(ruct_win *win, int rank, bool remotely)
{
    const ruct_target *target = &win->targets[rank];
    if (!target->is_mapped && target->link != NULL &&
        !ruct_origin_is_settled(target->link, remotely)) {
        return ruct_origin_flush(target->link, remotely);
    }
    if (remotely) {
        order_memory();
    }
    keep_moving(win);
    return RUCT_UNLIKELY(ruct_deaths.survivable) ? check_lives(win, rank) : RUCT_OK;
}

static ruct_error complete_all(ruct_win *win, bool remotely)
{
    RUCT_TRY(ruct_origin_flush_all(win, remotely));
    if (remotely) {
        order_memory();
    }
    keep_moving(win);
    return RUCT_UNLIKELY(ruct_deaths.survivable) ? check_lives(win, RUCT_ANY) : RUCT_OK;
}

ruct_error ruct_win_flush(ruct_win *win, int rank, bool remotely)
{
    if (RUCT_UNLIKELY(win->epoch != RUCT_ACCESS_LOCK_ALL)) {
        RUCT_TRY(ruct_win_check_passive(win));
        RUCT_TRY(win->targets[rank].is_open ? RUCT_OK : fail_not_locked(rank));
    }
    return complete(win, rank, remotely);
}

ruct_error ruct_win_flush_all(ruct_win *win, bool remotely)
{
    RUCT_TRY(ruct_win_check_passive(win));
    return complete_all(win, remotely);
}

ruct_error ruct_win_sync(ruct_win *win)
{
    keep_moving(win);
    ruct_passive_note_read(win, win->last_read);
    order_memory();
    ruct_win_await_device(win);
    return RUCT_UNLIKELY(ruct_deaths.survivable) ? check_lives(win, RUCT_ANY) : RUCT_OK;
}

static ruct_error acquire(ruct_win *win, int rank, ruct_rma_lock_hold hold)
{
    win->targets[rank].hold = (uint8_t)hold;
    ruct_error error = hold != RUCT_HOLD_UNCHECKED ? ruct_rma_lock_take(win, rank, hold) : RUCT_OK;
    win->targets[rank].hold = error == RUCT_OK ? hold : RUCT_HOLD_NONE;
    return error;
}

/* An unlock has three steps: this for a lock on another host, the flush, and the next function. */
static ruct_error release_remote(const ruct_target *target)
{
    return target->control == NULL && target->hold >= RUCT_HOLD_SHARED
               ? ruct_origin_send_unlock(target->link, target->hold)
               : RUCT_OK;
}

static void release(ruct_win *win, int rank)
{
    ruct_target *target = &win->targets[rank];
    if (target->control != NULL && target->hold >= RUCT_HOLD_SHARED) {
        ruct_rma_lock_give_back(win, rank, win->rank, target->hold);
    }
    target->hold = RUCT_HOLD_NONE;
}

static void count_unlocked(ruct_win *win)
{
    win->epoch = --win->locked > 0 ? RUCT_ACCESS_LOCK : RUCT_ACCESS_NONE;
}

ruct_error ruct_win_lock(ruct_win *win, int rank, bool exclusive, bool unchecked)
{
    RUCT_TRY(win->epoch == RUCT_ACCESS_LOCK ? RUCT_OK : ruct_win_check_no_access(win));
    if (win->targets[rank].hold != RUCT_HOLD_NONE) {
        return ruct_fail(RUCT_ERR_RMA_SYNC, "this process has locked rank %d already", rank);
    }
    win->epoch = RUCT_ACCESS_LOCK;
    win->all_are_open = false;
    win->locked++;
    ruct_rma_lock_hold shared = win->locked > 1 ? RUCT_HOLD_PASSING : RUCT_HOLD_SHARED;
    ruct_error error = acquire(win, rank,
                               unchecked   ? RUCT_HOLD_UNCHECKED
                               : exclusive ? RUCT_HOLD_EXCLUSIVE
                                           : shared);
    win->targets[rank].is_open = error == RUCT_OK;
    if (error != RUCT_OK) {
        count_unlocked(win);
    }
    return error;
}

ruct_error ruct_win_unlock(ruct_win *win, int rank)
{
    ruct_target *target = &win->targets[rank];
    if (win->epoch != RUCT_ACCESS_LOCK || !target->is_open) {
        return fail_not_locked(rank);
    }
    target->is_open = false;
    if (rank == win->rank) {
        ruct_win_await_device(win);
    }
    ruct_error error = release_remote(target);
    error = error == RUCT_OK ? complete(win, rank, true) : error;
    release(win, rank);
    count_unlocked(win);
    return error;
}

static ruct_error release_all(ruct_win *win)
{
    ruct_win_await_device(win);
    ruct_error error = RUCT_OK;
    for (int rank = 0; rank < win->size && error == RUCT_OK; rank++) {
        error = release_remote(&win->targets[rank]);
    }
    error = error == RUCT_OK ? complete_all(win, true) : error;
    for (int rank = 0; rank < win->size; rank++) {
        release(win, rank);
    }
    win->epoch = RUCT_ACCESS_NONE;
    return error;
}

/* One rank after another. Locks are granted in the order of their requests, so two such calls that
 * asked in any other order could each wait behind an exclusive request that waits for the other.
 * They do not pass the queues: ranks that poll under this call would starve such a request. */
ruct_error ruct_win_lock_all(ruct_win *win, bool unchecked)
{
    RUCT_TRY(ruct_win_check_no_access(win));
    win->epoch = RUCT_ACCESS_LOCK_ALL;
    win->all_are_open = false;
    for (int rank = 0; rank < win->size && !unchecked; rank++) {
        ruct_error error = acquire(win, rank, RUCT_HOLD_SHARED);
        if (error != RUCT_OK) {
            RUCT_TRY(release_all(win));
            return error;
        }
    }
    win->all_are_open = true;
    return RUCT_OK;
}

ruct_error ruct_win_unlock_all(ruct_win *win)
{
    if (win->epoch != RUCT_ACCESS_LOCK_ALL || !win->all_are_open) {
        return ruct_fail(RUCT_ERR_RMA_SYNC, "no epoch of MPI_Win_lock_all is open");
    }
    win->all_are_open = false;
    return release_all(win);
}
