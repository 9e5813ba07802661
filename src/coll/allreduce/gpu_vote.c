/* Decides between the GPU ring and the host's algorithms, for calls large enough for the ring.
 *
 * Ranks may mix host and device buffers, and a rank cannot see the others'. So all vote: in the
 * signature flags of one shm step if they share memory, and otherwise in a one-byte Allreduce. The
 * ring runs only if every rank's buffers suit it. A team that finds no CUDA driver on any of its
 * hosts never votes again. One whose ranks keep finding that none has loaded it votes only now and
 * then, so a host-only program does not pay for a GPU that it ignores.
 */
#include "base/settings.h"
#include "coll/allreduce/gpu.h"
#include "coll/engine/algorithms.h"
#include "gpu/devices.h"
#include "gpu/loaded.h"
#include "shm/team.h"

#include <stdlib.h>

/* The votes are ORed. */
enum {
    UNSUITED = 1,
    MAY_HAVE_GPU = 2,
    HAS_LOADED_DRIVER = 4,
};

/* After this many calls without a loaded driver, the team votes on only one call in this many. */
#define VOTING_PERIOD 16U

static unsigned own_vote(const ruct_call *call)
{
    if (ruct_gpu_kernels_targets() == NULL) {
        return UNSUITED;
    }
    return (ruct_allreduce_suits_kernels(call) ? 0 : UNSUITED) |
           (ruct_gpu_driver_may_exist() ? MAY_HAVE_GPU : 0) |
           (ruct_gpu_may_be_loaded() && ruct_gpu_driver_attach() ? HAS_LOADED_DRIVER : 0);
}

static ruct_error apply_votes(ruct_task *task, unsigned votes)
{
    ruct_gpu_vote_history *history = &task->call.team->allreduce.gpu;
    history->no_driver = (votes & MAY_HAVE_GPU) == 0;
    if (votes & HAS_LOADED_DRIVER) {
        history->calls_without_cuda = 0;
    }
    return ruct_task_become(task, votes & UNSUITED ? ruct_allreduce_select_host(&task->call)
                                                   : &ruct_allreduce_gpu_ring);
}

static ruct_error vote_in_shm(ruct_task *task)
{
    ruct_shm_team *shm = task->call.team->shm;
    if (task->steps.published == 0) {
        RUCT_TRY(ruct_shm_team_test_all(shm));
        ruct_signature signature = task->signature;
        ruct_signature_add_flags(&signature, own_vote(&task->call));
        ruct_shm_team_publish(shm, signature);
        task->steps.published = 1;
    }
    RUCT_TRY(ruct_shm_team_test_all(shm));
    ruct_shm_team_finish(shm);
    return apply_votes(task, shm->flags);
}

typedef struct {
    ruct_task task;
    uint8_t votes;
} vote_state;

static ruct_error begin_by_messages(ruct_task *task)
{
    vote_state *state = task->state.other = malloc(sizeof *state);
    if (state == NULL) {
        return ruct_fail_no_memory("a collective");
    }
    state->votes = (uint8_t)own_vote(&task->call);
    state->task.call = (ruct_call){
        .team = task->call.team,
        .kind = RUCT_COLL_INTERNAL,
        .bytes = 1,
        .send = ruct_data_of_bytes(&state->votes, 1),
        .receive = ruct_data_of_bytes(&state->votes, 1),
        .reduction = ruct_reduce_find(RUCT_OP_BOR, RUCT_ELEMENT_U8),
        .type = RUCT_TYPE_UINT8_T,
    };
    state->task.number = task->number;
    return ruct_task_begin(&state->task, ruct_allreduce_select_host(&state->task.call));
}

static ruct_error vote_by_messages(ruct_task *task)
{
    vote_state *state = task->state.other;
    RUCT_TRY(ruct_task_step(&state->task));
    unsigned votes = state->votes;
    free(state);
    return apply_votes(task, votes);
}

static ruct_error begin(ruct_task *task)
{
    return task->call.team->shm != NULL ? RUCT_OK : begin_by_messages(task);
}

static ruct_error step(ruct_task *task)
{
    return task->call.team->shm != NULL ? vote_in_shm(task) : vote_by_messages(task);
}

static void abandon(ruct_task *task, int cause)
{
    if (task->call.team->shm == NULL) {
        vote_state *state = task->state.other;
        ruct_task_abandon(&state->task, cause);
        free(state);
    }
}

const ruct_algorithm ruct_allreduce_gpu_vote = {
    .name = "gpu-vote", .begin = begin, .step = step, .abandon = abandon};

bool ruct_gpu_vote_is_due(ruct_gpu_vote_history *history)
{
    unsigned calls = history->calls_without_cuda++;
    return !history->no_driver && (calls < VOTING_PERIOD || calls % VOTING_PERIOD == 0 ||
                                   ruct_settings.allreduce == RUCT_ALLREDUCE_GPU_RING);
}
