#include "coll/allreduce/fast_path.h"

#include "coll/engine/algorithms.h"

ruct_error ruct_fast_path_resume(ruct_fast_path_call call, size_t published)
{
    ruct_task task;
    task.call = (ruct_call){.team = call.team,
                            .kind = RUCT_COLL_ALLREDUCE,
                            .bytes = call.bytes,
                            .send = ruct_data_of_bytes(call.input, call.bytes),
                            .receive = ruct_data_of_bytes(call.output, call.bytes),
                            .reduction = call.reduction,
                            .type = call.type};
    task.signature = ruct_call_compared(ruct_call_signature(&task.call));
    /* Relaxed, as only this rank writes it. */
    task.number = atomic_load_explicit(&call.team->journal->calls, memory_order_relaxed);
    task.history = call.team->queue.history;
    RUCT_TRY(ruct_task_init(&task, &ruct_allreduce_shm_direct));
    task.steps.published = published;
    return ruct_coll_resume(&task);
}
