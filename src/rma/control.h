/* The control block of one rank's part of a window: its two locks, in memory that the window's
 * ranks on that host share. They take the locks themselves; the target does it for the ranks of
 * other hosts. All zeros is an unlocked block. tests/interleavings explores this file.
 *
 * The lock of MPI_Win_lock is a ticket lock for readers and writers. It is granted in the order of
 * the requests, so ranks that poll a window under the lock cannot starve one that would change it.
 *
 * That order alone would deadlock two ranks that each hold a shared lock and ask for the other's,
 * with an exclusive request waiting at both. So the shared request of a rank that holds a lock
 * already takes no ticket: it passes the queue, through the gate. An exclusive request whose turn
 * has come closes the gate, at the first moment when no such rank is inside.
 *
 * The guard is a spin lock, held for a bounded piece of an accumulate. Every accumulate takes it,
 * whatever its type, size and origin, which makes them atomic with respect to each other.
 */
#pragma once

#include "shm/arena.h"

typedef enum {
    RUCT_HOLD_NONE,
    RUCT_HOLD_UNCHECKED, /* Under MPI_MODE_NOCHECK, which takes no lock. */
    RUCT_HOLD_SHARED,
    RUCT_HOLD_PASSING, /* Shared, and taken past the queue. */
    RUCT_HOLD_EXCLUSIVE,
} ruct_rma_lock_hold;

/* Below these bits, the gate counts the passing ranks that are inside, or wait for it to open. */
#define RUCT_GATE_CLOSING (UINT32_C(1) << 30)
#define RUCT_GATE_CLOSED (UINT32_C(1) << 31)

/* A bit for each of 64 ranks of the window. */
typedef struct {
    _Atomic uint64_t holders; /* Only for reports, so relaxed. */
    _Atomic uint64_t waiters; /* Those that may be asleep. */
} ruct_rma_lock_marks;

typedef struct {
    alignas(RUCT_SHM_ALIGN) _Atomic uint32_t guard;
    /* Both count shared:32 | exclusive:32. The lower half carries into the upper at the same
     * request in both, and only exclusive requests look at the upper half. */
    alignas(RUCT_SHM_ALIGN) _Atomic uint64_t requests;
    _Atomic uint64_t releases;
    _Atomic uint32_t gate; /* Every access to it is sequentially consistent. */
    ruct_rma_lock_marks marks[];
} ruct_win_control;

static inline size_t ruct_control_size(int ranks)
{
    return ruct_round_up(offsetof(ruct_win_control, marks) +
                             ruct_divide_up((size_t)ranks, 64) * sizeof(ruct_rma_lock_marks),
                         RUCT_SHM_ALIGN);
}

/* A rank's place in the queue for the lock. */
typedef struct {
    uint64_t ahead; /* The requests that came before it. */
    ruct_rma_lock_hold hold;
} ruct_rma_lock_ticket;

static inline uint64_t ruct_rma_lock_weight(ruct_rma_lock_hold hold)
{
    return hold == RUCT_HOLD_EXCLUSIVE ? 1 : UINT64_C(1) << 32;
}

static inline uint64_t ruct_rma_lock_bit(int rank)
{
    return UINT64_C(1) << (unsigned)rank % 64;
}

static inline ruct_rma_lock_ticket ruct_control_request(ruct_win_control *control,
                                                        ruct_rma_lock_hold hold)
{
    if (hold == RUCT_HOLD_PASSING) {
        atomic_fetch_add_explicit(&control->gate, 1, memory_order_seq_cst);
        return (ruct_rma_lock_ticket){.hold = hold};
    }
    /* Relaxed: it only fixes the order. The data is handed over through `releases`. */
    uint64_t ahead = atomic_fetch_add_explicit(&control->requests, ruct_rma_lock_weight(hold),
                                               memory_order_relaxed);
    return (ruct_rma_lock_ticket){ahead, hold};
}

static inline bool ruct_control_is_closed(ruct_win_control *control)
{
    return atomic_load_explicit(&control->gate, memory_order_seq_cst) & RUCT_GATE_CLOSED;
}

/* Closes the gate if it has the value `expected`. Gives the value that it had. */
static inline uint32_t ruct_control_close_if(ruct_win_control *control, uint32_t expected)
{
    atomic_compare_exchange_strong(&control->gate, &expected, RUCT_GATE_CLOSED);
    return expected;
}

/* For the exclusive request whose turn it is, until it gives true. If ranks are inside, the last to
 * leave closes the gate, so one that polls cannot slip in again while the requester has no CPU. */
static inline bool ruct_control_try_close(ruct_win_control *control)
{
    uint32_t gate = ruct_control_close_if(control, 0);
    if (gate != 0 && gate < RUCT_GATE_CLOSING) {
        atomic_fetch_or(&control->gate, RUCT_GATE_CLOSING);
        ruct_control_close_if(control, RUCT_GATE_CLOSING);
        return ruct_control_is_closed(control);
    }
    return gate == 0 || gate & RUCT_GATE_CLOSED;
}

/* Acquires what ruct_control_release has released. Once true, it stays so until that release. */
static inline bool ruct_control_is_granted(ruct_win_control *control, ruct_rma_lock_ticket ticket)
{
    if (ticket.hold == RUCT_HOLD_PASSING) {
        return !ruct_control_is_closed(control);
    }
    uint64_t released = atomic_load_explicit(&control->releases, memory_order_acquire);
    return ticket.hold == RUCT_HOLD_EXCLUSIVE
               ? released == ticket.ahead && ruct_control_try_close(control)
               : (uint32_t)released == (uint32_t)ticket.ahead;
}

/* Before a wait that may sleep. The fence in ruct_doorbell_arm puts this before the last look. */
static inline void ruct_control_begin_waiting(ruct_win_control *control, int rank)
{
    atomic_fetch_or(&control->marks[rank / 64].waiters, ruct_rma_lock_bit(rank));
}

static inline void ruct_control_end_waiting(ruct_win_control *control, int rank)
{
    atomic_fetch_and(&control->marks[rank / 64].waiters, ~ruct_rma_lock_bit(rank));
}

static inline void ruct_control_mark_holder(ruct_win_control *control, int rank)
{
    atomic_fetch_or_explicit(&control->marks[rank / 64].holders, ruct_rma_lock_bit(rank),
                             memory_order_relaxed);
}

/* The caller then wakes the ranks that ruct_control_waiters gives. Both are sequentially
 * consistent, so either that sees a waiter's mark, or the waiter's last look sees this release. */
static inline void ruct_control_release(ruct_win_control *control, int rank,
                                        ruct_rma_lock_hold hold)
{
    atomic_fetch_sub_explicit(&control->marks[rank / 64].holders, ruct_rma_lock_bit(rank),
                              memory_order_relaxed);
    if (hold == RUCT_HOLD_PASSING) {
        atomic_fetch_sub_explicit(&control->gate, 1, memory_order_seq_cst);
        ruct_control_close_if(control, RUCT_GATE_CLOSING);
        return;
    }
    if (hold == RUCT_HOLD_EXCLUSIVE) {
        atomic_fetch_and(&control->gate, ~RUCT_GATE_CLOSED);
    }
    atomic_fetch_add_explicit(&control->releases, ruct_rma_lock_weight(hold), memory_order_seq_cst);
}

static inline uint64_t ruct_control_waiters(ruct_win_control *control, int word)
{
    return atomic_load_explicit(&control->marks[word].waiters, memory_order_seq_cst);
}

/* Acquires what ruct_control_unguard has released. */
static inline bool ruct_control_try_guard(ruct_win_control *control)
{
    return atomic_exchange_explicit(&control->guard, 1, memory_order_acquire) == 0;
}

static inline void ruct_control_unguard(ruct_win_control *control)
{
    atomic_store_explicit(&control->guard, 0, memory_order_release);
}
