/* Allreduce over several hosts: the vector is cut into slices. Each slice is reduced to its owner
 * on each host, the owners run an Allreduce across the hosts, and each then broadcasts the result
 * on its host.
 *
 * Slice i belongs to the ranks with local rank i, so that several cores and network cards work at
 * once. There are no more slices than the smallest host has ranks, and a short vector is one slice.
 * A long one is pipelined in waves, each of one slice for every owner, so that the work on the host
 * overlaps the network's.
 *
 * Cost: each of h hosts sends 2n(h - 1)/h bytes, or for a short vector log2 h messages.
 * Order: each host's ranks in order, and then the hosts in the order of the Allreduce among them.
 * Buffers: no scratch of its own. A slice's owner reduces into its output.
 */
#include "coll/engine/algorithms.h"
#include "coll/engine/hosts.h"
#include "coll/engine/phases.h"

#define SLICES_MAX 8
#define SLICE_MIN (256 * RUCT_KIB)

/* Each host's share of a slice keeps the ring's lanes full. */
#define SLICE_MAX_PER_HOST (512 * RUCT_KIB)
#define NONBLOCKING_SLICE_MAX_PER_HOST (4 * RUCT_MIB)

static size_t slice_count(const ruct_call *call)
{
    size_t most = (size_t)RUCT_MIN(call->team->hosts->fewest, SLICES_MAX);
    return RUCT_MAX(RUCT_MIN(call->bytes / SLICE_MIN, most), (size_t)1);
}

static size_t wave_count(const ruct_call *call, bool nonblocking)
{
    size_t per_host = nonblocking ? NONBLOCKING_SLICE_MAX_PER_HOST : SLICE_MAX_PER_HOST;
    size_t hosts = (size_t)call->team->hosts->count;
    return ruct_piece_count(call->bytes, slice_count(call) * hosts * per_host);
}

bool ruct_allreduce_by_host_waves_differ(const ruct_call *call)
{
    return wave_count(call, true) != wave_count(call, false);
}

static ruct_error begin(ruct_task *task)
{
    const ruct_call *call = &task->call;
    size_t slices = slice_count(call);
    size_t waves = wave_count(call, call->nonblocking);
    task->state.phases.piece =
        ruct_round_up(ruct_divide_up(call->bytes, waves * slices), call->reduction->element_size);
    return ruct_phases_begin_overlapping(task, waves + 1, 2 * slices + 1);
}

static ruct_data slice_of(const ruct_task *task, const ruct_data *data, size_t wave, int slice)
{
    size_t index = wave * (task->state.phases.period / 2) + (size_t)slice;
    ruct_range range = ruct_range_piece(task->call.bytes, task->state.phases.piece, index);
    return ruct_data_part(data, range.offset, range.size);
}

/* Round w reduces wave w on the host, and runs its Allreduce across the hosts while it broadcasts
 * wave w - 1 on the host. */
static ruct_error phase(ruct_task *task, size_t index, ruct_call *part)
{
    const ruct_call *call = &task->call;
    ruct_team *local = &call->team->hosts->local;
    size_t period = task->state.phases.period;
    size_t wave = index / period;
    bool has_input = wave + 1 < task->state.phases.count / period;
    int slices = (int)period / 2;
    int turn = (int)(index % period);
    if (turn < slices && has_input) {
        *part = ruct_phase_reduction(call, RUCT_COLL_REDUCE, local, turn,
                                     slice_of(task, &call->send, wave, turn),
                                     slice_of(task, &call->receive, wave, turn));
    } else if (turn == slices && has_input && local->rank < slices) {
        ruct_data own = slice_of(task, &call->receive, wave, local->rank);
        *part = ruct_phase_reduction(call, RUCT_COLL_ALLREDUCE,
                                     ruct_hosts_across(call->team, local->rank), 0, own, own);
    } else if (turn > slices && wave > 0) {
        turn -= slices + 1;
        *part = ruct_phase_bcast(local, turn, slice_of(task, &call->receive, wave - 1, turn));
    }
    return RUCT_OK;
}

static ruct_error step(ruct_task *task)
{
    return ruct_phases_step(task, phase);
}

const ruct_algorithm ruct_allreduce_by_host = {
    .name = "by-host", .begin = begin, .step = step, .abandon = ruct_phases_abandon};
