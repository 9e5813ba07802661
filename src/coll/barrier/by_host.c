/* Barrier over several hosts: on each host, then among the hosts' leaders, then on each host again.
 *
 * Cost: ceil(log2 h) messages for each of h hosts.
 */
#include "coll/engine/algorithms.h"
#include "coll/engine/hosts.h"
#include "coll/engine/phases.h"

static ruct_error begin(ruct_task *task)
{
    return ruct_phases_begin(task, 3, 0);
}

static ruct_error phase(ruct_task *task, size_t index, ruct_call *part)
{
    const ruct_team *team = task->call.team;
    *part = (ruct_call){.team = index == 1 ? ruct_hosts_across(team, 0) : &team->hosts->local,
                        .kind = RUCT_COLL_BARRIER};
    return RUCT_OK;
}

static ruct_error step(ruct_task *task)
{
    return ruct_phases_step(task, phase);
}

const ruct_algorithm ruct_barrier_by_host = {
    .name = "by-host", .begin = begin, .step = step, .abandon = ruct_phases_abandon};
