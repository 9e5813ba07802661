#include "coll/engine/slices.h"

#include "coll/engine/algorithms.h"

_Static_assert(2 * RUCT_SHM_SLICES_MAX <= RUCT_SHM_PAYLOAD_MAX,
               "a payload must hold a chunk and its results");

ruct_error ruct_slices_begin(ruct_task *task)
{
    const ruct_call *call = &task->call;
    size_t ranks = (size_t)call->team->size;
    size_t even = ruct_round_up(ruct_divide_up(call->bytes, ranks), call->reduction->element_size);
    ruct_pipeline_begin(task, call->bytes,
                        ranks * ruct_call_piece_size(call, even, RUCT_SHM_SLICES_MAX / ranks));
    task->state.pipeline.count++;
    task->state.pipeline.lag = 1;
    task->state.pipeline.payload = 2 * task->steps.chunk;
    return RUCT_OK;
}

ruct_error ruct_slices_write_input(const ruct_task *task, ruct_shm_team *shm, size_t step,
                                   char **results)
{
    char *outbox;
    RUCT_TRY(ruct_shm_team_outbox(shm, 2 * ruct_chunk_size(task, step), &outbox));
    *results = outbox + ruct_chunk_size(task, step);
    return ruct_pipeline_fill(shm, ruct_span_at(&task->call.send, ruct_pipeline_chunk(task, step)),
                              outbox);
}

ruct_error ruct_slices_collect(const ruct_task *task, const ruct_shm_team *shm, size_t step,
                               size_t offset)
{
    if (step == 0) {
        return RUCT_OK;
    }
    size_t start = ruct_pipeline_chunk(task, step - 1).offset;
    /* Each rank starts with itself, so that they do not all read from one core at once. */
    for (int i = 0; i < shm->size; i++) {
        int member = (shm->rank + i) % shm->size;
        ruct_range slice = ruct_slices_of(task, step, member);
        RUCT_TRY(ruct_data_write(&task->call.receive, start + slice.offset, slice.size,
                                 ruct_shm_team_payload(shm, member) + ruct_chunk_size(task, step) +
                                     offset));
    }
    return RUCT_OK;
}
