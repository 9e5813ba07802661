#include "rma/update.h"

#include "base/clock.h"
#include "bootstrap/deaths.h"
#include "progress/helper.h"
#include "progress/progress.h"
#include "rma/store.h"

#include <sched.h>
#include <stdlib.h>

/* In place of RUCT_UPDATE_PIECE, for data that has to be packed, and for a device's. */
#define PACKED_PIECE (8 * RUCT_KIB)
#define DEVICE_PIECE RUCT_MIB

#define SPINS_BEFORE_YIELD 256

typedef struct {
    const ruct_win *win;
    int rank;
} guard_wait;

static void describe(const void *subject, ruct_wait_reason *wait_reason)
{
    const guard_wait *wait = subject;
    ruct_wait_reason_add(wait_reason, " on %s, for another rank to finish an accumulate to rank %d",
                         ruct_win_name(wait->win),
                         ruct_win_member(wait->win, wait->rank)->job_rank);
}

/* This may run inside a poller, so it cannot turn the wait loop. Nor need it: the holder waits for
 * nothing but a CPU, unless it has been stopped or has died. */
RUCT_NOINLINE static ruct_error wait_for_guard(const ruct_win *win, int rank)
{
    ruct_win_control *control = win->targets[rank].control;
    int64_t began = ruct_clock_coarse();
    bool *is_lost = &win->targets[rank].guard_is_lost;
    for (unsigned spins = ruct_progress_yields_at_once() ? SPINS_BEFORE_YIELD : 0;
         /* Relaxed: the load only keeps waiters from taking the cache line from the holder. */
         atomic_load_explicit(&control->guard, memory_order_relaxed) != 0 ||
         !ruct_control_try_guard(control);) {
        if (spins < SPINS_BEFORE_YIELD) {
            spins++;
            ruct_cpu_relax();
        } else if (!*is_lost && ruct_clock_coarse() - began < RUCT_SECOND) {
            sched_yield();
        } else {
            if (ruct_deaths.survivable) {
                ruct_deaths_listen();
                ruct_error error = ruct_win_check_alive(win);
                *is_lost = error != RUCT_OK;
                RUCT_TRY(error);
            }
            if (!ruct_helper_is_self()) {
                ruct_stall_review_wait(describe, &(guard_wait){win, rank});
            }
            nanosleep(&(struct timespec){.tv_nsec = RUCT_MILLISECOND}, NULL);
        }
    }
    return RUCT_OK;
}

RUCT_INLINE ruct_error take_guard(const ruct_win *win, int rank)
{
    return RUCT_LIKELY(ruct_control_try_guard(win->targets[rank].control))
               ? RUCT_OK
               : wait_for_guard(win, rank);
}

RUCT_INLINE void combine(ruct_rma_op op, char *target, const char *origin, size_t size)
{
    if (op.reduction != NULL) {
        /* A 64-bit division takes longer than the rest of a short accumulate on many CPUs. */
        ruct_reduce(op.reduction, target, target, origin,
                    (uint32_t)size / (uint32_t)op.reduction->element_size);
    } else if (!ruct_store_word(target, origin, size)) {
        ruct_copy(target, origin, size);
    }
}

/* One piece, where all three are plain. `origin` and `result` may be NULL. */
RUCT_INLINE ruct_error update_bytes(const ruct_win *win, int rank, ruct_rma_op op, char *target,
                                    size_t size, const char *origin, char *result)
{
    RUCT_TRY(take_guard(win, rank));
    if (result != NULL) {
        ruct_copy(result, target, size);
    }
    if (origin != NULL) {
        combine(op, target, origin, size);
    }
    ruct_control_unguard(win->targets[rank].control);
    return RUCT_OK;
}

/* The same for any target. `scratch` holds a piece. */
static ruct_error update_view(const ruct_win *win, int rank, ruct_rma_op op,
                              const ruct_data *target, const char *origin, char *result,
                              char *scratch)
{
    if (ruct_data_is_plain(target)) {
        return update_bytes(win, rank, op, target->base, target->bytes, origin, result);
    }
    RUCT_TRY(take_guard(win, rank));
    ruct_error error = result != NULL || op.reduction != NULL
                           ? ruct_data_read(target, 0, target->bytes, scratch)
                           : RUCT_OK;
    if (error == RUCT_OK && result != NULL) {
        ruct_copy(result, scratch, target->bytes);
    }
    if (error == RUCT_OK && origin != NULL) {
        combine(op, scratch, origin, target->bytes);
        error = ruct_data_write(target, 0, target->bytes, scratch);
    }
    ruct_control_unguard(win->targets[rank].control);
    return error;
}

static bool overlap(const ruct_data *a, const ruct_data *b)
{
    return (uintptr_t)a->base < (uintptr_t)b->base + b->bytes &&
           (uintptr_t)b->base < (uintptr_t)a->base + a->bytes;
}

/* `buffers` holds three pieces. */
static ruct_error update_in_pieces(const ruct_win *win, int rank, ruct_rma_op op,
                                   const ruct_data *target, const ruct_data *origin,
                                   const ruct_data *result, size_t piece, char *buffers)
{
    bool packs_origin = origin != NULL && !ruct_data_is_plain(origin);
    bool packs_result = result != NULL && !ruct_data_is_plain(result);
    for (size_t done = 0; done < target->bytes; done += piece) {
        ruct_data part = ruct_data_part(target, done, RUCT_MIN(piece, target->bytes - done));
        char *from = packs_origin ? buffers + piece : origin != NULL ? origin->base + done : NULL;
        char *to = packs_result ? buffers + 2 * piece : result != NULL ? result->base + done : NULL;
        RUCT_TRY(packs_origin ? ruct_data_read(origin, done, part.bytes, from) : RUCT_OK);
        RUCT_TRY(update_view(win, rank, op, &part, from, to, buffers));
        RUCT_TRY(packs_result ? ruct_data_write(result, done, part.bytes, to) : RUCT_OK);
    }
    return RUCT_OK;
}

static bool is_plain(const ruct_data *data)
{
    return data == NULL || ruct_data_is_plain(data);
}

static bool is_on_device(const ruct_data *data)
{
    return data != NULL && data->memory != NULL;
}

RUCT_NOINLINE static ruct_error update_any(const ruct_win *win, int rank, ruct_rma_op op,
                                           const ruct_data *target, const ruct_data *origin,
                                           const ruct_data *result)
{
    bool plain = is_plain(target) && is_plain(origin) && is_plain(result);
    bool device = is_on_device(target) || is_on_device(origin) || is_on_device(result);
    size_t piece = plain ? RUCT_UPDATE_PIECE : device ? DEVICE_PIECE : PACKED_PIECE;
    piece = RUCT_MIN(piece - piece % ruct_rma_op_unit(op), target->bytes);
    if (plain || piece <= PACKED_PIECE) {
        char buffers[3 * PACKED_PIECE];
        return update_in_pieces(win, rank, op, target, origin, result, piece, buffers);
    }
    char *buffers = malloc(3 * piece);
    if (buffers == NULL) {
        return ruct_fail_no_memory("an accumulate of device data");
    }
    ruct_error error = update_in_pieces(win, rank, op, target, origin, result, piece, buffers);
    free(buffers);
    return error;
}

ruct_error ruct_update(const ruct_win *win, int rank, ruct_rma_op op, const ruct_data *target,
                       const ruct_data *origin, const ruct_data *result)
{
    if (RUCT_UNLIKELY(target->bytes > RUCT_UPDATE_PIECE || !is_plain(target) || !is_plain(origin) ||
                      !is_plain(result))) {
        return update_any(win, rank, op, target, origin, result);
    }
    const char *from = origin != NULL ? origin->base : NULL;
    /* The standard forbids it, but programs do fetch into the variable that they add. */
    char copy[RUCT_SWAP_MAX];
    if (result != NULL && origin != NULL && target->bytes <= sizeof copy &&
        overlap(origin, result)) {
        from = memcpy(copy, from, target->bytes);
    }
    return update_bytes(win, rank, op, target->base, target->bytes, from,
                        result != NULL ? result->base : NULL);
}

ruct_error ruct_update_swap(const ruct_win *win, int rank, const ruct_data *target,
                            const char *operands, char *before)
{
    size_t size = target->bytes;
    RUCT_TRY(take_guard(win, rank));
    ruct_error error = ruct_data_read(target, 0, size, before);
    if (error == RUCT_OK && memcmp(before, operands + size, size) == 0) {
        error = ruct_store(target, 0, size, operands);
    }
    ruct_control_unguard(win->targets[rank].control);
    return error;
}
