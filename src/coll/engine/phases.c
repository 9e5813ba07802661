#include "coll/engine/phases.h"

#include "coll/engine/failure.h"
#include "coll/engine/hosts.h"

enum {
    FOREGROUND,
    BACKGROUND,
    SLOTS
};

typedef struct ruct_subteams {
    ruct_team local;
    ruct_team across;
    ruct_member across_members[];
} subteams;

static size_t subteams_size(const ruct_call *call)
{
    if (!call->nonblocking || call->team->hosts == NULL || !ruct_coll_may_overlap(call)) {
        return 0;
    }
    size_t members = (size_t)call->team->hosts->count * sizeof(ruct_member);
    return ruct_round_up(sizeof(subteams) + members, 16);
}

/* The task's own copy of one of its team's two subteams. */
static ruct_team *copy_subteam(const ruct_task *task, const ruct_team *shared)
{
    subteams *own = task->state.phases.subteams;
    if (shared == &task->call.team->hosts->local) {
        own->local = *shared;
        own->local.shm = NULL;
        return &own->local;
    }
    own->across = *shared;
    own->across.members =
        memcpy(own->across_members, shared->members, (size_t)shared->size * sizeof(ruct_member));
    return &own->across;
}

ruct_error ruct_phases_begin(ruct_task *task, size_t count, size_t scratch)
{
    size_t parts = SLOTS * sizeof(ruct_task);
    size_t teams = subteams_size(&task->call);
    char *memory;
    RUCT_TRY(ruct_task_scratch(task, parts + teams + scratch, &memory));
    task->state.phases.parts = (ruct_task *)(void *)memory;
    task->state.phases.subteams = teams > 0 ? (subteams *)(void *)(memory + parts) : NULL;
    task->state.phases.scratch = memory + parts + teams;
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
        part->steps.wants_widening = task->steps.wants_widening;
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
            if (task->state.phases.subteams != NULL) {
                part->call.team = copy_subteam(task, part->call.team);
            }
            RUCT_TRY(ruct_task_begin_part(part, task));
            task->state.phases.running[slot] = true;
        }
    }
}

void ruct_phases_abandon(ruct_task *task, int cause)
{
    for (int slot = 0; slot < SLOTS; slot++) {
        if (task->state.phases.running[slot]) {
            ruct_task_abandon(&task->state.phases.parts[slot], cause);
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
