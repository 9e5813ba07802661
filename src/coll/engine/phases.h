/* Runs an algorithm that is a series of other collectives, on the team or on its subteams. Each
 * phase is a subtask, called a part, which lives in the scratch of the parent task, the whole.
 *
 * A whole that may overlap others (queue.h) runs its parts on subteams of its own, and on its host
 * too with messages. A shm team needs its parts in one order on all members, and no such order lets
 * a task's first phase overtake an earlier task's last: some member may start the later task only
 * when the earlier has ended. */
#pragma once

#include "coll/engine/task.h"

/* Describes the index-th phase in `part`, whose team is NULL if this rank has nothing to run. It is
 * called once, when the phases before it have ended here, and may do local work of its own. */
typedef ruct_error ruct_phase(ruct_task *task, size_t index, ruct_call *part);

/* Gives state.phases.scratch room for `scratch` bytes. */
RUCT_MUST_USE ruct_error ruct_phases_begin(ruct_task *task, size_t count, size_t scratch);

/* The same for phases that come in rounds of `period`. The middle one of each round runs in the
 * background: only the next such phase, and the task's end, wait for it. So it must be on another
 * team than the phases that it overlaps. */
RUCT_MUST_USE ruct_error ruct_phases_begin_overlapping(ruct_task *task, size_t rounds,
                                                       size_t period);

RUCT_MUST_USE ruct_error ruct_phases_step(ruct_task *task, ruct_phase *phase);
void ruct_phases_abandon(ruct_task *task, int cause);

static inline ruct_call ruct_phase_bcast(ruct_team *team, int root, ruct_data data)
{
    return (ruct_call){
        .team = team, .kind = RUCT_COLL_BCAST, .root = root, .bytes = data.bytes, .receive = data};
}

/* With the op of `whole`. `receive` matters only where there is a result; it may be `send`. */
ruct_call ruct_phase_reduction(const ruct_call *whole, ruct_coll_kind kind, ruct_team *team,
                               int root, ruct_data send, ruct_data receive);
