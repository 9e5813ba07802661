/* Bcast over several hosts: among the hosts' leaders, and then on each host.
 *
 * Cost: the message enters each host once.
 * Buffers: no scratch. A leader passes the message on from where it has arrived.
 */
#include "coll/engine/algorithms.h"
#include "coll/engine/hosts.h"
#include "coll/engine/phases.h"

static ruct_error begin(ruct_task *task)
{
    return ruct_phases_begin(task, 2, 0);
}

static ruct_error phase(ruct_task *task, size_t index, ruct_call *part)
{
    const ruct_call *call = &task->call;
    ruct_hosts *hosts = call->team->hosts;
    *part = index == 0 ? ruct_phase_bcast(ruct_hosts_leaders(call->team, call->root),
                                          hosts->of[call->root].host, call->receive)
                       : ruct_phase_bcast(&hosts->local, ruct_hosts_leader(call->team, call->root),
                                          call->receive);
    return RUCT_OK;
}

static ruct_error step(ruct_task *task)
{
    return ruct_phases_step(task, phase);
}

const ruct_algorithm ruct_bcast_by_host = {
    .name = "by-host", .begin = begin, .step = step, .abandon = ruct_phases_abandon};
