#include "coll/engine/stats.h"

#include "coll/engine/algorithms.h"

/* Where the ranks have no size in common: what this one sends or receives, whichever is more. */
static size_t bytes_of(const ruct_call *call)
{
    if (call->kind != RUCT_COLL_GATHERV && call->kind != RUCT_COLL_SCATTERV &&
        call->kind != RUCT_COLL_ALLTOALLV && call->kind != RUCT_COLL_ALLTOALLW) {
        return call->bytes;
    }
    return ruct_call_own_bytes(call);
}

static ruct_profile_collective describe(const ruct_call *call, const char *algorithm)
{
    bool has_root = ruct_coll_kind_is_rooted(call->kind) && call->root != RUCT_ROOT_UNKNOWN;
    return (ruct_profile_collective){.journal = call->team->journal,
                                     .name = ruct_coll_kind_name(call->kind),
                                     .algorithm = algorithm,
                                     .bytes = bytes_of(call),
                                     .root = has_root ? call->team->members[call->root].job_rank
                                                      : RUCT_TRACE_NONE};
}

void ruct_stats_begin_task(ruct_task *task)
{
    if (task->call.nonblocking && task->call.kind != RUCT_COLL_INTERNAL) {
        ruct_profile_collective collective = describe(&task->call, NULL);
        task->started = ruct_profile_begin_nonblocking(&collective);
    }
    ruct_profile_note_object(task->call.team->journal);
}

void ruct_stats_note_task(const ruct_task *task)
{
    if (task->call.kind == RUCT_COLL_INTERNAL) {
        return;
    }
    ruct_profile_collective collective = describe(&task->call, task->algorithm->name);
    if (task->call.nonblocking) {
        ruct_profile_add_nonblocking(&collective, task->started);
    } else {
        ruct_profile_note_collective(&collective);
    }
}

void ruct_stats_note_fast_path(const ruct_team *team, size_t bytes)
{
    ruct_profile_note_collective(
        &(ruct_profile_collective){team->journal, ruct_coll_kind_name(RUCT_COLL_ALLREDUCE),
                                   ruct_allreduce_shm_direct.name, bytes, RUCT_TRACE_NONE});
}
