/* Reduce in shared memory, for long vectors on many ranks; see coll/slices.h.
 *
 * Cost: a rank writes n bytes and reads n from its peers, whatever p is; the root reads n more.
 * Order: a serial loop over the ranks, once for each slice.
 * Buffers: a rank other than the root returns once its last slice is published.
 */
#include "coll/algorithms.h"
#include "coll/slices.h"

static ruct_status offer(ruct_task *task, ruct_circle *circle, size_t step)
{
    char *results;
    RUCT_TRY(ruct_slices_offer(task, circle, step, &results));
    ruct_range slice = ruct_slices_of(task, step, circle->rank);
    if (slice.size > 0) {
        const char *own = ruct_circle_payload(circle, circle->rank) + slice.offset;
        ruct_fold(circle, task->call.reduction, results, own, slice.offset, slice.size);
    }
    return RUCT_OK;
}

static ruct_status take(ruct_task *task, ruct_circle *circle, size_t step)
{
    return circle->rank == task->call.root ? ruct_slices_collect(task, circle, step, 0) : RUCT_OK;
}

static ruct_status step(ruct_task *task)
{
    return ruct_stepper_run(task, ruct_stepper_all_to_root(&task->call), offer, take);
}

const ruct_algorithm ruct_reduce_shm_slices = {
    .name = "shm-slices", .begin = ruct_slices_begin, .step = step};
