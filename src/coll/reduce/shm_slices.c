/* Reduce in shared memory, for long vectors on many ranks; see coll/engine/slices.h.
 *
 * Cost: a rank writes n bytes and reads n from its peers, whatever p is; the root reads n more.
 * Order: a serial loop over the ranks, once for each slice.
 * Buffers: a rank other than the root returns once its last slice is published.
 */
#include "coll/engine/algorithms.h"
#include "coll/engine/slices.h"

static ruct_error produce(ruct_task *task, ruct_shm_team *shm, size_t step)
{
    char *results;
    RUCT_TRY(ruct_slices_write_input(task, shm, step, &results));
    ruct_range slice = ruct_slices_of(task, step, shm->rank);
    if (slice.size > 0) {
        const char *own = ruct_shm_team_payload(shm, shm->rank) + slice.offset;
        ruct_fold(shm, task->call.reduction, results, own, slice.offset, slice.size);
    }
    return RUCT_OK;
}

static ruct_error consume(ruct_task *task, ruct_shm_team *shm, size_t step)
{
    return shm->rank == task->call.root ? ruct_slices_collect(task, shm, step, 0) : RUCT_OK;
}

static ruct_error step(ruct_task *task)
{
    return ruct_pipeline_run(task, ruct_pipeline_all_to_root(&task->call), produce, consume);
}

const ruct_algorithm ruct_reduce_shm_slices = {
    .name = "shm-slices", .begin = ruct_slices_begin, .step = step};
