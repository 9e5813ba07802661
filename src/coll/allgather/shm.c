/* Allgather and Allgatherv in shared memory: everyone reads everyone.
 *
 * Cost: a step for each chunk of the longest block. A rank writes its block once and reads each
 * other block once.
 * Buffers: no scratch. A chunk of the input is published before that chunk of any block is written.
 */
#include "coll/engine/algorithms.h"
#include "coll/engine/shm_pipeline.h"

static ruct_error begin(ruct_task *task)
{
    ruct_pipeline_begin(task, task->call.receive_blocks.longest, RUCT_PIPELINE_CHUNK);
    return RUCT_OK;
}

static ruct_span input_at(const ruct_task *task, size_t step)
{
    return ruct_chunk_span(task, ruct_span_whole(&task->call.send), step);
}

static ruct_error produce(ruct_task *task, ruct_shm_team *shm, size_t step)
{
    return ruct_pipeline_write(shm, input_at(task, step));
}

static ruct_span output_at(const ruct_task *task, int member, size_t step)
{
    return ruct_chunk_span(task, ruct_call_receive_block(&task->call, member), step);
}

static ruct_error consume(ruct_task *task, ruct_shm_team *shm, size_t step)
{
    if (!task->call.in_place) {
        /* The input is still in this core's cache, while peers contend for its copy. */
        ruct_span input = input_at(task, step);
        RUCT_TRY(ruct_span_write(output_at(task, shm->rank, step),
                                 ruct_data_is_plain(&input.data)
                                     ? ruct_span_bytes(&input)
                                     : ruct_shm_team_payload(shm, shm->rank)));
    }
    /* Each rank starts with another peer, so that they do not all read from one core at once. */
    for (int i = 1; i < shm->size; i++) {
        int peer = (shm->rank + i) % shm->size;
        RUCT_TRY(ruct_span_write(output_at(task, peer, step), ruct_shm_team_payload(shm, peer)));
    }
    return RUCT_OK;
}

static ruct_error step(ruct_task *task)
{
    return ruct_pipeline_run(task, RUCT_ALL_MEMBERS, produce, consume);
}

const ruct_algorithm ruct_allgather_shm = {.name = "shm", .begin = begin, .step = step};
