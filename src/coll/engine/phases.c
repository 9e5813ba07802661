#include "coll/engine/phases.h"

#include "coll/engine/failure.h"

enum {
    FOREGROUND,
    BACKGROUND,
    SLOTS
};

ruct_error ruct_phases_begin(ruct_task *task, size_t count, size_t scratch)
{
    char *memory;
    RUCT_TRY(ruct_task_scratch(task, SLOTS * sizeof(ruct_task) + scratch, &memory));
    task->state.phases.parts = (ruct_task *)(void *)memory;
    task->state.phases.scratch = memory + SLOTS * sizeof(ruct_task);
    task->state.phases.running[FOREGROUND] = false;
    task->state.phases.running[BACKGROUND] = false;
    task->state.phases.next = 0;
    task->state.phases.count = count;
    task->state.phases.period = 0;
    return RUCT_OK;
}

ruct_error ruct_phases_begin_overlapping(ruct_task *task, size_t rounds, size_t period)
{
    RUCT_TRY(ruct_phases_begin(task, rounds * period, 0));
    task->state.phases.period = period;
    return RUCT_OK;
}

static bool is_running(ruct_task *task, int slot)
{
    if (task->state.phases.running[slot]) {
        ruct_task *part = &task->state.phases.parts[slot];
        ruct_error error = ruct_task_step(part);
        if (error != RUCT_OK && error != RUCT_PENDING) {
            ruct_coll_fail(part, error); /* Only the part's team knows who disagreed. */
        }
        task->state.phases.running[slot] = error == RUCT_PENDING;
    }
    return task->state.phases.running[slot];
}

ruct_error ruct_phases_step(ruct_task *task, ruct_phase *phase)
{
    size_t period = task->state.phases.period;
    for (;;) {
        size_t next = task->state.phases.next;
        bool is_over = next == task->state.phases.count;
        int slot = period > 0 && next % period == period / 2 ? BACKGROUND : FOREGROUND;
        bool behind = is_running(task, BACKGROUND);
        if (is_running(task, FOREGROUND) || (behind && (is_over || slot == BACKGROUND))) {
            return RUCT_PENDING;
        }
        if (is_over) {
            return RUCT_OK;
        }
        ruct_task *part = &task->state.phases.parts[slot];
        part->call.team = NULL;
        RUCT_TRY(phase(task, task->state.phases.next++, &part->call));
        if (part->call.team != NULL) {
            RUCT_TRY(ruct_task_begin_part(part, task));
            task->state.phases.running[slot] = true;
        }
    }
}

void ruct_phases_abandon(ruct_task *task, int dead)
{
    for (int slot = 0; slot < SLOTS; slot++) {
        if (task->state.phases.running[slot]) {
            ruct_task_abandon(&task->state.phases.parts[slot], dead);
        }
    }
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
