/* Scan and Exscan in shared memory, for few ranks or few bytes: each reads all those below it.
 *
 * Cost: a step for each chunk. A rank writes n bytes, and the last reads (p - 1) n.
 * Order: a serial loop over the ranks.
 * Buffers: a chunk of the input is published before that chunk of the output is written.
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
    return ruct_pipeline_write(shm,
                               ruct_span_at(&task->call.send, ruct_pipeline_chunk(task, step)));
}

static ruct_error consume(ruct_task *task, ruct_shm_team *shm, size_t step)
{
    const ruct_call *call = &task->call;
    ruct_range chunk = ruct_pipeline_chunk(task, step);
    int inputs = shm->rank + (call->kind == RUCT_COLL_SCAN);
    if (inputs == 0 || chunk.size == 0) {
        return RUCT_OK;
    }
    const char *left = ruct_shm_team_payload(shm, 0);
    if (inputs == 1) {
        return ruct_span_write(ruct_span_at(&call->receive, chunk), left);
    }
    char *out = ruct_pipeline_target(task, chunk);
    for (int i = 1; i < inputs; i++, left = out) {
        ruct_reduce(call->reduction, out, left, ruct_shm_team_payload(shm, i),
                    chunk.size / call->reduction->element_size);
    }
    return ruct_pipeline_deliver(task, chunk);
}

static ruct_error step(ruct_task *task)
{
    return ruct_pipeline_run(task, RUCT_ALL_MEMBERS, produce, consume);
}

const ruct_algorithm ruct_scan_shm_direct = {.name = "shm-direct", .begin = begin, .step = step};
