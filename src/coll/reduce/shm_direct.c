/* Reduce in shared memory, for few ranks or few bytes: the root reads everyone.
 *
 * Cost: a step for each chunk. The root reads (p - 1) n bytes, and each other rank writes n.
 * Order: a serial loop over the ranks.
 * Buffers: a rank other than the root returns once its last chunk is published.
 */
#include "coll/engine/algorithms.h"
#include "coll/engine/shm_pipeline.h"

static ruct_error begin(ruct_task *task)
{
    const ruct_call *call = &task->call;
    ruct_pipeline_begin(task, call->bytes,
                        ruct_call_piece_size(call, call->bytes, RUCT_PIPELINE_CHUNK));
    return ruct_pipeline_prepare_target(task);
}

static ruct_error produce(ruct_task *task, ruct_shm_team *shm, size_t step)
{
    const ruct_call *call = &task->call;
    if (shm->rank == call->root && ruct_pipeline_input_is_readable(call)) {
        return RUCT_OK;
    }
    return ruct_pipeline_write(shm, ruct_span_at(&call->send, ruct_pipeline_chunk(task, step)));
}

static ruct_error consume(ruct_task *task, ruct_shm_team *shm, size_t step)
{
    const ruct_call *call = &task->call;
    ruct_range chunk = ruct_pipeline_chunk(task, step);
    if (shm->rank != call->root || chunk.size == 0) {
        return RUCT_OK;
    }
    const char *own = ruct_pipeline_input_is_readable(call) ? call->send.base + chunk.offset
                                                            : ruct_shm_team_payload(shm, shm->rank);
    ruct_fold(shm, call->reduction, ruct_pipeline_target(task, chunk), own, 0, chunk.size);
    return ruct_pipeline_deliver(task, chunk);
}

static ruct_error step(ruct_task *task)
{
    return ruct_pipeline_run(task, ruct_pipeline_all_to_root(&task->call), produce, consume);
}

const ruct_algorithm ruct_reduce_shm_direct = {.name = "shm-direct", .begin = begin, .step = step};
