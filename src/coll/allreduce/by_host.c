/* Allreduce over several hosts: reduce-scatter on each host, an Allreduce across the hosts for each
 * slice, and allgather on each host.
 *
 * Slice i belongs to the ranks at place i, so that several cores and network cards work at once.
 * There are no more slices than the smallest host has ranks, and a short vector is one slice.
 *
 * Cost: each of h hosts sends 2n(h - 1)/h bytes, or for a short vector log2 h messages.
 * Order: each host's ranks in order, and then the hosts as the Allreduce between them has it.
 * Buffers: no scratch of its own. A slice's owner reduces into its output.
 */
#include "coll/algorithms.h"
#include "coll/hosts.h"
#include "coll/phases.h"

#define SLICES_MAX 8
#define SLICE_MIN (256 * RUCT_KIB)

static ruct_status begin(ruct_task *task)
{
    const ruct_call *call = &task->call;
    size_t most = (size_t)RUCT_MIN(call->team->hosts->fewest, SLICES_MAX);
    size_t slices = RUCT_MAX(RUCT_MIN(call->bytes / SLICE_MIN, most), (size_t)1);
    size_t slice =
        ruct_round_up(ruct_divide_up(call->bytes, slices), call->reduction->element_size);
    task->state.phases.piece = slice;
    return ruct_phases_begin(task, 2 * ruct_piece_count(call->bytes, slice) + 1, 0);
}

static ruct_data slice_of(const ruct_task *task, const ruct_data *data, int place)
{
    ruct_range slice = ruct_range_piece(task->call.bytes, task->state.phases.piece, (size_t)place);
    return ruct_data_part(data, slice.offset, slice.size);
}

static ruct_status phase(ruct_task *task, size_t index, ruct_call *part)
{
    const ruct_call *call = &task->call;
    ruct_team *local = &call->team->hosts->local;
    int slices = (int)task->state.phases.count / 2;
    int place = (int)index;
    if (place < slices) {
        *part = ruct_phase_reduction(call, RUCT_COLL_REDUCE, local, place,
                                     slice_of(task, &call->send, place),
                                     slice_of(task, &call->receive, place));
    } else if (place > slices) {
        place -= slices + 1;
        *part = ruct_phase_bcast(local, place, slice_of(task, &call->receive, place));
    } else if (local->rank < slices) {
        ruct_data own = slice_of(task, &call->receive, local->rank);
        *part = ruct_phase_reduction(call, RUCT_COLL_ALLREDUCE,
                                     ruct_hosts_across(call->team, local->rank), 0, own, own);
    }
    return RUCT_OK;
}

static ruct_status step(ruct_task *task)
{
    return ruct_phases_step(task, phase);
}

const ruct_algorithm ruct_allreduce_by_host = {
    .name = "by-host", .begin = begin, .step = step, .abandon = ruct_phases_abandon};
