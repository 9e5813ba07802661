/* Scan and Exscan in shared memory, for long vectors on many ranks; see coll/slices.h. A rank's
 * results are all p prefixes of its slice, one after another.
 *
 * Cost: a rank writes 2n bytes and reads 2n from its peers, whatever p is.
 * Order: a serial loop over the ranks, once for each slice.
 * Buffers: Exscan never writes rank 0's output.
 */
#include "coll/algorithms.h"
#include "coll/slices.h"

static ruct_status offer(ruct_task *task, ruct_circle *circle, size_t step)
{
    const ruct_reduction *reduction = task->call.reduction;
    char *prefix;
    RUCT_TRY(ruct_slices_offer(task, circle, step, &prefix));
    ruct_range slice = ruct_slices_of(task, step, circle->rank);
    if (slice.size == 0) {
        return RUCT_OK;
    }
    size_t stride = ruct_slices_size(task);
    memcpy(prefix, ruct_circle_payload(circle, 0) + slice.offset, slice.size);
    for (int i = 1; i < circle->size; i++, prefix += stride) {
        ruct_reduce(reduction, prefix + stride, prefix,
                    ruct_circle_payload(circle, i) + slice.offset,
                    slice.size / reduction->element_size);
    }
    return RUCT_OK;
}

static ruct_status take(ruct_task *task, ruct_circle *circle, size_t step)
{
    int last = circle->rank - (task->call.kind == RUCT_COLL_EXSCAN);
    if (last < 0) {
        return RUCT_OK;
    }
    return ruct_slices_collect(task, circle, step, (size_t)last * ruct_slices_size(task));
}

static ruct_status step(ruct_task *task)
{
    return ruct_stepper_run(task, RUCT_EVERYONE, offer, take);
}

const ruct_algorithm ruct_scan_shm_slices = {
    .name = "shm-slices", .begin = ruct_slices_begin, .step = step};
