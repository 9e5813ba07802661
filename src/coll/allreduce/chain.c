/* Allreduce for RUCT_REPRODUCIBLE: a Reduce to the last rank, and a Bcast from there. Under that
 * setting the Reduce is the one of reduce/chain.c, unless the ranks share memory.
 *
 * Cost: the vector crosses each link of the chain, and then each edge of the Bcast's tree.
 * Order: a serial loop over the ranks.
 * Buffers: no scratch of its own. The last rank reduces into its output, and the others' are
 * written only by the Bcast.
 */
#include "coll/engine/algorithms.h"
#include "coll/engine/phases.h"

static ruct_error begin(ruct_task *task)
{
    return ruct_phases_begin(task, 2, 0);
}

static ruct_error phase(ruct_task *task, size_t index, ruct_call *part)
{
    const ruct_call *call = &task->call;
    int last = call->team->size - 1;
    *part = index == 0 ? ruct_phase_reduction(call, RUCT_COLL_REDUCE, call->team, last, call->send,
                                              call->receive)
                       : ruct_phase_bcast(call->team, last, call->receive);
    return RUCT_OK;
}

static ruct_error step(ruct_task *task)
{
    return ruct_phases_step(task, phase);
}

const ruct_algorithm ruct_allreduce_chain = {
    .name = "chain", .begin = begin, .step = step, .abandon = ruct_phases_abandon};
