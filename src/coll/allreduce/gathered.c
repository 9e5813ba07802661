/* Allreduce of few bytes for RUCT_REPRODUCIBLE: an Allgather, after which every rank reduces all
 * the inputs itself.
 *
 * Cost: that of the Allgather, whose rounds grow with log p.
 * Order: a serial loop over the ranks.
 * Buffers: pn bytes of scratch. The output is written last.
 */
#include "coll/engine/algorithms.h"
#include "coll/engine/phases.h"

static ruct_error begin(ruct_task *task)
{
    return ruct_phases_begin(task, 2, (size_t)task->call.team->size * task->call.bytes);
}

static ruct_error phase(ruct_task *task, size_t index, ruct_call *part)
{
    const ruct_call *call = &task->call;
    size_t ranks = (size_t)call->team->size;
    char *inputs = task->state.phases.scratch;
    if (index == 0) {
        *part = ruct_call_allgather(call->team, RUCT_COLL_ALLGATHER, call->send, inputs);
        return RUCT_OK;
    }
    for (size_t rank = 1; rank < ranks && call->bytes > 0; rank++) {
        ruct_reduce(call->reduction, inputs, inputs, inputs + rank * call->bytes,
                    call->bytes / call->reduction->element_size);
    }
    return ruct_data_write(&call->receive, 0, call->bytes, inputs);
}

static ruct_error step(ruct_task *task)
{
    return ruct_phases_step(task, phase);
}

const ruct_algorithm ruct_allreduce_gathered = {
    .name = "gathered", .begin = begin, .step = step, .abandon = ruct_phases_abandon};
