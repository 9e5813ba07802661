/* Reduce over several hosts: to each host's leader, and then among the leaders.
 *
 * Cost: the vector leaves each host once.
 * Order: each host's ranks in order, and then the hosts in order.
 * Buffers: a leader holds one piece of its host's sum at a time, in scratch. Only the root writes
 * its output.
 */
#include "coll/engine/algorithms.h"
#include "coll/engine/hosts.h"
#include "coll/engine/phases.h"

#define PIECE (4 * RUCT_MIB)

static ruct_error begin(ruct_task *task)
{
    const ruct_call *call = &task->call;
    size_t piece = task->state.phases.piece = ruct_call_piece_size(call, call->bytes, PIECE);
    bool leads = call->team->hosts->local.rank == ruct_hosts_leader(call->team, call->root);
    return ruct_phases_begin(task, 2 * ruct_piece_count(call->bytes, piece), leads ? piece : 0);
}

static ruct_error phase(ruct_task *task, size_t index, ruct_call *part)
{
    const ruct_call *call = &task->call;
    ruct_hosts *hosts = call->team->hosts;
    ruct_range piece = ruct_range_piece(call->bytes, task->state.phases.piece, index / 2);
    ruct_data sum = ruct_data_of_bytes(task->state.phases.scratch, piece.size);
    if (index % 2 == 0) {
        *part = ruct_phase_reduction(call, RUCT_COLL_REDUCE, &hosts->local,
                                     ruct_hosts_leader(call->team, call->root),
                                     ruct_data_part(&call->send, piece.offset, piece.size), sum);
    } else {
        *part =
            ruct_phase_reduction(call, RUCT_COLL_REDUCE, ruct_hosts_leaders(call->team, call->root),
                                 hosts->of[call->root].host, sum,
                                 ruct_data_part(&call->receive, piece.offset, piece.size));
    }
    return RUCT_OK;
}

static ruct_error step(ruct_task *task)
{
    return ruct_phases_step(task, phase);
}

const ruct_algorithm ruct_reduce_by_host = {
    .name = "by-host", .begin = begin, .step = step, .abandon = ruct_phases_abandon};
