/* Scan and Exscan in shared memory, for long vectors on many ranks; see coll/engine/slices.h. A
 * rank's results are all p prefixes of its slice, one after another.
 *
 * Cost: a rank writes 2n bytes and reads 2n from its peers, whatever p is.
 * Order: a serial loop over the ranks, once for each slice.
 * Buffers: Exscan never writes rank 0's output.
 */
#include "coll/engine/algorithms.h"
#include "coll/engine/slices.h"

static ruct_error produce(ruct_task *task, ruct_shm_team *shm, size_t step)
{
    const ruct_reduction *reduction = task->call.reduction;
    char *prefix;
    RUCT_TRY(ruct_slices_write_input(task, shm, step, &prefix));
    ruct_range slice = ruct_slices_of(task, step, shm->rank);
    if (slice.size == 0) {
        return RUCT_OK;
    }
    size_t stride = ruct_slices_size(task, step);
    memcpy(prefix, ruct_shm_team_payload(shm, 0) + slice.offset, slice.size);
    for (int i = 1; i < shm->size; i++, prefix += stride) {
        ruct_reduce(reduction, prefix + stride, prefix,
                    ruct_shm_team_payload(shm, i) + slice.offset,
                    slice.size / reduction->element_size);
    }
    return RUCT_OK;
}

static ruct_error consume(ruct_task *task, ruct_shm_team *shm, size_t step)
{
    int last = shm->rank - (task->call.kind == RUCT_COLL_EXSCAN);
    if (last < 0) {
        return RUCT_OK;
    }
    return ruct_slices_collect(task, shm, step, (size_t)last * ruct_slices_size(task, step));
}

static ruct_error step(ruct_task *task)
{
    return ruct_pipeline_run(task, RUCT_ALL_MEMBERS, produce, consume);
}

const ruct_algorithm ruct_scan_shm_slices = {
    .name = "shm-slices", .begin = ruct_slices_begin, .step = step};
