/* Gather in shared memory: the root reads everyone.
 *
 * Cost: a step for each chunk of a block. The root reads (p - 1) n bytes, for blocks of n.
 * Buffers: a rank other than the root returns once its last chunk is published.
 */
#include "coll/engine/algorithms.h"
#include "coll/engine/shm_pipeline.h"

static ruct_error begin(ruct_task *task)
{
    ruct_pipeline_begin(task, task->call.bytes, RUCT_PIPELINE_CHUNK);
    return task->call.team->rank == task->call.root ? ruct_call_copy_own_block(&task->call)
                                                    : RUCT_OK;
}

static ruct_error produce(ruct_task *task, ruct_shm_team *shm, size_t step)
{
    if (shm->rank == task->call.root) {
        return RUCT_OK;
    }
    return ruct_pipeline_write(shm,
                               ruct_span_at(&task->call.send, ruct_pipeline_chunk(task, step)));
}

static ruct_error consume(ruct_task *task, ruct_shm_team *shm, size_t step)
{
    if (shm->rank != task->call.root) {
        return RUCT_OK;
    }
    for (int i = 1; i < shm->size; i++) {
        int peer = (shm->rank + i) % shm->size;
        ruct_span block = ruct_call_receive_block(&task->call, peer);
        RUCT_TRY(
            ruct_span_write(ruct_chunk_span(task, block, step), ruct_shm_team_payload(shm, peer)));
    }
    return RUCT_OK;
}

static ruct_error step(ruct_task *task)
{
    return ruct_pipeline_run(task, ruct_pipeline_all_to_root(&task->call), produce, consume);
}

const ruct_algorithm ruct_gather_shm = {.name = "shm", .begin = begin, .step = step};
