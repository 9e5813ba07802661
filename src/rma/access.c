#include "rma/access.h"

#include "rma/origin.h"
#include "rma/passive.h"
#include "rma/store.h"

#include <inttypes.h>

RUCT_COLD static void record_wrong_epoch(const ruct_win *win, int rank)
{
    if (win->epoch == RUCT_ACCESS_START) {
        ruct_error_record(0, "rank %d is not in the group of MPI_Win_start", rank);
    } else if (win->epoch == RUCT_ACCESS_LOCK) {
        ruct_error_record(0, "rank %d has not been locked", rank);
    } else {
        ruct_error_record(0, "no access epoch is open; call MPI_Win_fence, MPI_Win_start or "
                             "MPI_Win_lock first");
    }
}

RUCT_COLD static void record_out_of_range(const ruct_win *win, int rank, int64_t displacement,
                                          int64_t count, const ruct_type *type)
{
    const ruct_target *target = &win->targets[rank];
    int64_t offset;
    ruct_bounds bounds = {0};
    if (__builtin_mul_overflow(displacement, target->unit, &offset) ||
        !ruct_layout_bounds(type, count, offset, &bounds)) {
        ruct_error_record(0, "target_disp is %" PRId64 ", beyond any memory", displacement);
        return;
    }
    ruct_error_record(0,
                      "the access is to bytes %" PRId64 " to %" PRId64 " (target_disp %" PRId64
                      ", disp_unit %" PRId64 "), but rank %d's window has %" PRId64 " bytes",
                      bounds.low, bounds.high - 1, displacement, target->unit, rank, target->size);
}

/* Gives the view of the target's buffer. Unless the target is mapped, its base is an offset. */
RUCT_INLINE ruct_error locate(ruct_win *win, ruct_target_buffer buffer, ruct_data *view)
{
    const ruct_target *target = &win->targets[buffer.rank];
    if (RUCT_UNLIKELY(!win->all_are_open && !target->is_open)) {
        record_wrong_epoch(win, buffer.rank);
        return RUCT_ERR_RMA_SYNC;
    }
    int64_t offset = 0;
    ruct_bounds bounds = {0};
    if (RUCT_LIKELY(buffer.count > 0 && buffer.type->size > 0) &&
        RUCT_UNLIKELY(
            __builtin_mul_overflow(buffer.displacement, target->unit, &offset) ||
            !ruct_layout_bounds(buffer.type, buffer.count, offset, &bounds) ||
            ((bounds.low < 0 || bounds.high > target->size) && win->flavor != RUCT_WIN_DYNAMIC))) {
        record_out_of_range(win, buffer.rank, buffer.displacement, buffer.count, buffer.type);
        return RUCT_ERR_RMA_RANGE;
    }
    uintptr_t base = RUCT_LIKELY(target->is_mapped) ? (uintptr_t)target->base : 0;
    ruct_data_view(view, (void *)(base + (uintptr_t)offset), buffer.count, buffer.type);
    win->has_issued = true;
    return RUCT_OK;
}

/* As in a message, the side that receives may have room for more. */
RUCT_INLINE ruct_error check_fit(const char *sender, size_t sent, const char *receiver, size_t room)
{
    return RUCT_LIKELY(sent <= room)
               ? RUCT_OK
               : ruct_fail(RUCT_ERR_TRUNCATE, "the %s has %zu bytes, but the %s takes only %zu",
                           sender, sent, receiver, room);
}

RUCT_NOINLINE static void copy_long(void *to, const void *from, size_t size)
{
    if (ruct_arena_outgrows_cache(size)) {
        ruct_copy_streaming(to, from, size);
        ruct_copy_fence();
    } else {
        ruct_copy_long(to, from, size);
    }
}

/* A rank may well access its own window with a buffer that overlaps the target's. */
RUCT_INLINE void copy_bytes(void *to, const void *from, size_t size)
{
    if (ruct_store_word(to, from, size)) {
        return;
    }
    if (size <= 2 * RUCT_KIB || (uintptr_t)to - (uintptr_t)from + size < 2 * size) {
        memmove(to, from, size);
    } else {
        copy_long(to, from, size);
    }
}

RUCT_INLINE ruct_error copy(const ruct_data *to, const ruct_data *from, size_t size)
{
    if (!ruct_data_is_plain(to) || !ruct_data_is_plain(from)) {
        return ruct_data_copy(to, 0, from, 0, size);
    }
    copy_bytes(to->base, from->base, size);
    return RUCT_OK;
}

RUCT_INLINE ruct_error issue(ruct_win *win, int rank, ruct_rma_kind kind, ruct_rma_op op,
                             const ruct_data *target, const ruct_data *payload,
                             const ruct_data *result, ruct_rma_request *request)
{
    ruct_remote_access access = {.kind = kind, .op = op, .request = request};
    ruct_data payload_copy, result_copy; /* So that the caller's can stay in registers. */
    ruct_data_assign(&access.target, target);
    if (payload != NULL) {
        ruct_data_assign(&payload_copy, payload);
        access.payload = &payload_copy;
    }
    if (result != NULL) {
        ruct_data_assign(&result_copy, result);
        result_copy.bytes = target->bytes;
        access.result = &result_copy;
    }
    return ruct_origin_issue(win, rank, &access);
}

ruct_error ruct_rma_put(ruct_win *win, ruct_target_buffer to, const ruct_data *origin,
                        ruct_rma_request *request)
{
    ruct_data target;
    if (RUCT_UNLIKELY(to.rank == RUCT_PROC_NULL)) {
        return RUCT_OK;
    }
    RUCT_TRY(locate(win, to, &target));
    RUCT_TRY(check_fit("origin", origin->bytes, "target", target.bytes));
    target.bytes = origin->bytes;
    if (RUCT_UNLIKELY(target.bytes == 0)) {
        return RUCT_OK;
    }
    return win->targets[to.rank].is_mapped ? copy(&target, origin, target.bytes)
                                           : issue(win, to.rank, RUCT_RMA_PUT, (ruct_rma_op){0},
                                                   &target, origin, NULL, request);
}

ruct_error ruct_rma_get(ruct_win *win, ruct_target_buffer from, const ruct_data *origin,
                        ruct_rma_request *request)
{
    ruct_data target;
    if (RUCT_UNLIKELY(from.rank == RUCT_PROC_NULL)) {
        return RUCT_OK;
    }
    RUCT_TRY(locate(win, from, &target));
    RUCT_TRY(check_fit("target", target.bytes, "origin", origin->bytes));
    if (RUCT_UNLIKELY(target.bytes == 0)) {
        return RUCT_OK;
    }
    if (!win->targets[from.rank].is_mapped) {
        return issue(win, from.rank, RUCT_RMA_GET, (ruct_rma_op){0}, &target, NULL, origin,
                     request);
    }
    RUCT_TRY(copy(origin, &target, target.bytes));
    ruct_passive_note_read(win, target.base);
    return RUCT_OK;
}

/* For a fetching accumulate that changes only the start of its target: fetches all of that, and
 * waits, so that the start can then be fetched again. Only each element need be atomic. */
RUCT_NOINLINE static ruct_error fetch_first(ruct_win *win, ruct_target_buffer from, ruct_rma_op op,
                                            ruct_data result)
{
    RUCT_TRY(ruct_rma_accumulate(win, from, op, NULL, &result, NULL));
    const ruct_target *target = &win->targets[from.rank];
    return target->is_mapped ? RUCT_OK : ruct_origin_flush(target->link, false);
}

ruct_error ruct_rma_accumulate(ruct_win *win, ruct_target_buffer to, ruct_rma_op op,
                               const ruct_data *origin, const ruct_data *result,
                               ruct_rma_request *request)
{
    ruct_data target;
    if (RUCT_UNLIKELY(to.rank == RUCT_PROC_NULL)) {
        return RUCT_OK;
    }
    RUCT_TRY(locate(win, to, &target));
    size_t changed = origin != NULL ? origin->bytes : 0;
    RUCT_TRY(check_fit("origin", changed, "target", target.bytes));
    if (result == NULL) {
        target.bytes = changed;
    } else if (RUCT_UNLIKELY(changed > 0 && changed < target.bytes)) {
        RUCT_TRY(fetch_first(win, to, op, *result));
        target.bytes = changed;
    } else {
        RUCT_TRY(check_fit("target", target.bytes, "result", result->bytes));
        if (changed == 0) {
            op.op = RUCT_RMA_NO_OP;
            origin = NULL;
        }
    }
    if (RUCT_UNLIKELY(target.bytes == 0)) {
        return RUCT_OK;
    }
    if (win->targets[to.rank].is_mapped) {
        RUCT_TRY(ruct_update(win, to.rank, op, &target, origin, result));
        if (result != NULL) {
            ruct_passive_note_read(win, target.base);
        }
        return RUCT_OK;
    }
    return issue(win, to.rank, result != NULL ? RUCT_RMA_FETCH : RUCT_RMA_ACCUMULATE, op, &target,
                 origin, result, request);
}

ruct_error ruct_rma_swap(ruct_win *win, ruct_target_buffer at, const ruct_data *origin,
                         const ruct_data *compare, const ruct_data *result)
{
    ruct_data target;
    if (RUCT_UNLIKELY(at.rank == RUCT_PROC_NULL)) {
        return RUCT_OK;
    }
    RUCT_TRY(locate(win, at, &target));
    size_t size = target.bytes;
    char operands[2 * RUCT_SWAP_MAX];
    RUCT_TRY(ruct_data_read(origin, 0, size, operands));
    RUCT_TRY(ruct_data_read(compare, 0, size, operands + size));
    if (!win->targets[at.rank].is_mapped) {
        ruct_data payload = ruct_data_of_bytes(operands, 2 * size);
        return issue(win, at.rank, RUCT_RMA_SWAP, (ruct_rma_op){0}, &target, &payload, result,
                     NULL);
    }
    char before[RUCT_SWAP_MAX];
    RUCT_TRY(ruct_update_swap(win, at.rank, &target, operands, before));
    RUCT_TRY(ruct_data_write(result, 0, size, before));
    ruct_passive_note_read(win, target.base);
    return RUCT_OK;
}

/* The address of bytes of a mapped target, or NULL. */
RUCT_INLINE char *reach(ruct_win *win, int rank, int64_t displacement, size_t size)
{
    const ruct_target *target = &win->targets[rank];
    int64_t offset;
    if (RUCT_UNLIKELY(!target->is_mapped || (!win->all_are_open && !target->is_open) ||
                      __builtin_mul_overflow(displacement, target->unit, &offset) || offset < 0 ||
                      (int64_t)size > target->size - offset)) {
        return NULL;
    }
    win->has_issued = true;
    return target->base + offset;
}

bool ruct_rma_put_at_once(ruct_win *win, int rank, int64_t displacement, const void *origin,
                          size_t size)
{
    char *target = reach(win, rank, displacement, size);
    if (target != NULL) {
        copy_bytes(target, origin, size);
    }
    return target != NULL;
}

bool ruct_rma_get_at_once(ruct_win *win, int rank, int64_t displacement, void *origin, size_t size)
{
    const char *target = reach(win, rank, displacement, size);
    if (target != NULL) {
        copy_bytes(origin, target, size);
        ruct_passive_note_read(win, target);
    }
    return target != NULL;
}

bool ruct_rma_accumulate_at_once(ruct_win *win, int rank, int64_t displacement,
                                 const ruct_reduction *reduction, const void *origin, size_t count)
{
    size_t size = count * reduction->element_size;
    char *target = size <= RUCT_UPDATE_PIECE ? reach(win, rank, displacement, size) : NULL;
    if (target == NULL || !ruct_control_try_guard(win->targets[rank].control)) {
        return false;
    }
    ruct_reduce(reduction, target, target, origin, count);
    ruct_control_unguard(win->targets[rank].control);
    return true;
}
