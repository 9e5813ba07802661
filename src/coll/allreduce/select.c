/* Selects the algorithm of an Allreduce, and of a Barrier, which is an Allreduce of no bytes. */
#include "base/settings.h"
#include "coll/allreduce/butterfly.h"
#include "coll/allreduce/gpu.h"
#include "coll/engine/algorithms.h"
#include "coll/engine/hosts.h"
#include "coll/gpu/direct.h"
#include "gpu/nccl.h"
#include "progress/progress.h"
#include "shm/team.h"

/* shm-slices moves fewer cache lines than shm-direct, but takes one step more. A step costs about
 * as much as reading this from other cores; far more, where it means a context switch for each
 * rank. */
#define BYTES_PER_STEP (2 * RUCT_KIB)
#define BYTES_PER_SWITCH (8 * RUCT_KIB)
#define SWITCHES_MAX 8 /* More ranks are likely to have more CPUs. */

_Static_assert((SWITCHES_MAX * BYTES_PER_SWITCH) <= RUCT_SHM_PAYLOAD_MAX &&
                   RUCT_SHM_PAIR_BUFFER <= RUCT_SHM_PAYLOAD_MAX,
               "shm-direct takes one step");

#define TREE_RANKS_MIN (2 * RUCT_BUTTERFLY_RADIX + 1)

/* The ring takes 2(p - 1) rounds, and pays only once each carries about a round trip's worth. Among
 * few ranks it saves so few bytes that the vector must be longer still. */
#define RING_SLICE_MIN (8 * RUCT_KIB)
#define RING_VECTOR_MIN (128 * RUCT_KIB)

/* The GPU ring's 2(p - 1) round trips to the host pay once each carries about this much. */
#define GPU_RING_SLICE_MIN (128 * RUCT_KIB)

/* Up to here in all, to gather every rank's input beats a chain of p messages. */
#define GATHERED_MAX (128 * RUCT_KIB)

/* Compares the cache lines that a rank reads: a flag and a partial result from each of the tree's
 * sources, against two flags from every peer and the vector twice. On an oversubscribed host each
 * level would cost a round of context switches. */
static bool tree_pays(const ruct_call *call)
{
    if (RUCT_UNLIKELY(ruct_settings.allreduce == RUCT_ALLREDUCE_SHM_TREE)) {
        return call->bytes <= RUCT_SHM_TREE_MAX;
    }
    int size = call->team->size;
    if (size < TREE_RANKS_MIN || ruct_progress_is_oversubscribed() ||
        call->bytes > RUCT_SHM_TREE_MAX) {
        return false;
    }
    size_t lines = call->bytes / RUCT_CACHE_LINE + 1;
    size_t sources = (size_t)ruct_butterfly_levels(size) * (RUCT_BUTTERFLY_RADIX - 1);
    return sources * (1 + lines) <= 2 * ((size_t)size + lines);
}

static size_t direct_max(const ruct_team *team)
{
    /* With pair buffers, shm-direct moves as few cache lines as shm-slices. */
    if (ruct_shm_team_has_pair_buffers(team->shm)) {
        return RUCT_SHM_PAIR_BUFFER;
    }
    size_t ranks = (size_t)team->size;
    size_t step_cost = ruct_progress_is_oversubscribed()
                           ? RUCT_MIN(ranks, (size_t)SWITCHES_MAX) * BYTES_PER_SWITCH
                           : BYTES_PER_STEP;
    return step_cost / (ranks - 1);
}

static const ruct_algorithm *on_host(const ruct_call *call)
{
    if (tree_pays(call) && !ruct_settings.reproducible) {
        return &ruct_allreduce_shm_tree;
    }
    return call->bytes <= direct_max(call->team) ? &ruct_allreduce_shm_direct
                                                 : &ruct_allreduce_shm_slices;
}

/* The fast path skips selection, so every call that it takes must be one for shm-direct. It also
 * spins. It need not check for deaths: without a dead member's step it becomes a task, which does.
 */
static bool has_fast_path(const ruct_team *team)
{
    bool unforced = ruct_settings.allreduce == RUCT_ALLREDUCE_AUTO ||
                    ruct_settings.allreduce == RUCT_ALLREDUCE_SHM ||
                    ruct_settings.allreduce == RUCT_ALLREDUCE_GPU_DIRECT;
    return unforced && team->shm != NULL && team->size < TREE_RANKS_MIN &&
           !ruct_progress_yields_at_once();
}

ruct_allreduce_selector ruct_allreduce_selector_for(const ruct_team *team)
{
    return (ruct_allreduce_selector){.fast_path_max = has_fast_path(team) ? direct_max(team) : 0};
}

void ruct_allreduce_selector_destroy(ruct_allreduce_selector *selector)
{
    ruct_nccl_close(selector->nccl.comm);
}

const ruct_algorithm *ruct_allreduce_select_host(const ruct_call *call)
{
    ruct_allreduce_choice choice = ruct_settings.allreduce;
    bool automatic = choice != RUCT_ALLREDUCE_RING && choice != RUCT_ALLREDUCE_DOUBLING;
    if (automatic && call->team->shm != NULL &&
        call->reduction->element_size <= RUCT_SHM_ELEMENT_MAX) {
        return on_host(call);
    }
    if (ruct_settings.reproducible) {
        return call->bytes * (size_t)call->team->size <= GATHERED_MAX ? &ruct_allreduce_gathered
                                                                      : &ruct_allreduce_chain;
    }
    if (automatic && ruct_hosts_keep_order(call->team->hosts, call->reduction->commutative)) {
        return &ruct_allreduce_by_host;
    }
    size_t ring_min = RUCT_MAX((size_t)call->team->size * RING_SLICE_MIN, RING_VECTOR_MIN);
    bool ring =
        automatic ? call->bytes >= ring_min : choice == RUCT_ALLREDUCE_RING && call->bytes > 0;
    return ring && call->reduction->commutative ? &ruct_allreduce_ring : &ruct_allreduce_doubling;
}

/* NCCL leaves the calls that it cannot serve to the usual choice. */
static bool is_automatic(void)
{
    return ruct_settings.allreduce == RUCT_ALLREDUCE_AUTO ||
           ruct_settings.allreduce == RUCT_ALLREDUCE_GPU_DIRECT ||
           ruct_settings.allreduce == RUCT_ALLREDUCE_NCCL;
}

/* The ring starts each slice's sum at another rank, so it is not reproducible. */
bool ruct_allreduce_gpu_ring_pays(const ruct_call *call)
{
    return call->bytes >= (size_t)call->team->size * GPU_RING_SLICE_MIN &&
           !ruct_settings.reproducible;
}

/* In shared memory, gpu-direct finds out without a vote what the ranks have, and turns to the ring
 * if it must. */
static bool gpu_ring_could_serve(const ruct_call *call)
{
    bool wanted =
        ruct_settings.allreduce == RUCT_ALLREDUCE_GPU_RING
            ? call->bytes > 0 && !ruct_settings.reproducible
            : call->team->shm == NULL && is_automatic() && ruct_allreduce_gpu_ring_pays(call);
    return wanted && ruct_gpu_kernels_cover(call->reduction->element);
}

static bool gpu_direct_could_serve(const ruct_call *call)
{
    return RUCT_UNLIKELY(call->receive.memory != NULL) && is_automatic() &&
           ruct_gpu_direct_suits(call);
}

static bool nccl_could_serve(const ruct_call *call)
{
    return RUCT_UNLIKELY(ruct_settings.allreduce == RUCT_ALLREDUCE_NCCL) && call->bytes > 0 &&
           !ruct_settings.reproducible &&
           ruct_nccl_covers(call->reduction->element, call->reduction->op);
}

bool ruct_allreduce_may_use_gpu(const ruct_call *call)
{
    return nccl_could_serve(call) || gpu_direct_could_serve(call) ||
           (gpu_ring_could_serve(call) && !call->team->allreduce.gpu.no_driver);
}

const ruct_algorithm *ruct_allreduce_select(const ruct_call *call)
{
    return nccl_could_serve(call) && !call->team->allreduce.nccl.given_up
               ? &ruct_allreduce_nccl
               : ruct_allreduce_select_own(call);
}

const ruct_algorithm *ruct_allreduce_select_own(const ruct_call *call)
{
    if (gpu_direct_could_serve(call)) {
        return &ruct_gpu_direct;
    }
    if (gpu_ring_could_serve(call) && ruct_gpu_vote_is_due(&call->team->allreduce.gpu)) {
        return &ruct_allreduce_gpu_vote;
    }
    return ruct_allreduce_select_host(call);
}

const ruct_algorithm *ruct_barrier_select(const ruct_call *call)
{
    if (call->team->shm == NULL) {
        return call->team->hosts != NULL ? &ruct_barrier_by_host : &ruct_barrier_dissemination;
    }
    return tree_pays(call) ? &ruct_allreduce_shm_tree : &ruct_barrier_shm;
}
