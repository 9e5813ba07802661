/* Put, Get, the accumulates and compare-and-swap. Each checks the epoch and the target's range, and
 * then copies to or from a mapped target, or hands the access to rma/origin.h.
 *
 * `request` may be NULL. The buffers and their types are held until the access is complete.
 */
#pragma once

#include "rma/request.h"
#include "rma/update.h"

/* The target's buffer, as the program names it. */
typedef struct {
    int rank; /* One of the window's, or RUCT_PROC_NULL. */
    int64_t displacement;
    int64_t count;
    const ruct_type *type;
} ruct_target_buffer;

RUCT_MUST_USE ruct_error ruct_rma_put(ruct_win *win, ruct_target_buffer to, const ruct_data *origin,
                                      ruct_rma_request *request);
RUCT_MUST_USE ruct_error ruct_rma_get(ruct_win *win, ruct_target_buffer from,
                                      const ruct_data *origin, ruct_rma_request *request);

/* `origin` is NULL under NO_OP, and `result` is NULL unless it is to get the old data. */
RUCT_MUST_USE ruct_error ruct_rma_accumulate(ruct_win *win, ruct_target_buffer to, ruct_rma_op op,
                                             const ruct_data *origin, const ruct_data *result,
                                             ruct_rma_request *request);

/* For one item of at most RUCT_SWAP_MAX bytes. */
RUCT_MUST_USE ruct_error ruct_rma_swap(ruct_win *win, ruct_target_buffer at,
                                       const ruct_data *origin, const ruct_data *compare,
                                       const ruct_data *result);

/* Shortcuts past the first three, for `size` bytes, at least one, that are plain on both sides.
 * Each gives false if it has done nothing: the target is not mapped, or the access is in error. */
bool ruct_rma_put_at_once(ruct_win *win, int rank, int64_t displacement, const void *origin,
                          size_t size);
bool ruct_rma_get_at_once(ruct_win *win, int rank, int64_t displacement, void *origin, size_t size);
bool ruct_rma_accumulate_at_once(ruct_win *win, int rank, int64_t displacement,
                                 const ruct_reduction *reduction, const void *origin, size_t count);
