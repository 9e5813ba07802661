#include "coll/phases.h"

#include "coll/failure.h"

ruct_status ruct_phases_begin(ruct_task *task, size_t count, size_t scratch)
{
    char *memory;
    RUCT_TRY(ruct_task_scratch(task, sizeof(ruct_task) + scratch, &memory));
    task->state.phases.part = (ruct_task *)(void *)memory;
    task->state.phases.scratch = memory + sizeof(ruct_task);
    task->state.phases.next = 0;
    task->state.phases.count = count;
    task->state.phases.running = false;
    return RUCT_OK;
}

ruct_status ruct_phases_step(ruct_task *task, ruct_phase *phase)
{
    ruct_task *part = task->state.phases.part;
    for (;;) {
        if (task->state.phases.running) {
            ruct_status status = ruct_task_step(part);
            if (status == RUCT_PENDING) {
                return status;
            }
            if (status != RUCT_OK) {
                ruct_coll_fail(part, status); /* Only the part's team knows who disagreed. */
            }
        }
        if (task->state.phases.next == task->state.phases.count) {
            return RUCT_OK;
        }
        part->call.team = NULL;
        RUCT_TRY(phase(task, task->state.phases.next++, &part->call));
        task->state.phases.running = part->call.team != NULL;
        if (task->state.phases.running) {
            RUCT_TRY(ruct_task_begin_part(part, task));
        }
    }
}

void ruct_phases_abandon(ruct_task *task, int dead)
{
    ruct_task_abandon(task->state.phases.part, dead);
}

ruct_call ruct_phase_reduction(const ruct_call *whole, ruct_coll_kind kind, ruct_team *team,
                               int root, ruct_data send, ruct_data receive)
{
    bool has_result = kind != RUCT_COLL_REDUCE || (team != NULL && team->rank == root);
    return (ruct_call){.team = team,
                       .kind = kind,
                       .root = root,
                       .bytes = send.bytes,
                       .send = send,
                       .receive = has_result ? receive : (ruct_data){0},
                       .reduction = whole->reduction,
                       .type = whole->type,
                       .in_place = has_result && send.base == receive.base};
}
