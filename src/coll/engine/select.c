/* Which algorithm runs when. A choice rests only on the team and on what the standard requires
 * every rank to pass alike: never on a layout, a kind of memory or a count that only some know.
 * gpu-direct is no exception, since it begins by finding out what the other ranks have. */
#include "base/settings.h"
#include "coll/engine/algorithms.h"
#include "coll/engine/hosts.h"
#include "coll/gpu/direct.h"
#include "coll/inter/inter.h"
#include "gpu/memory.h"

/* A message this long takes about as long to transmit as the network's latency. */
#define BYTES_PER_ROUND (8 * RUCT_KIB)

/* Slices must spare the busiest rank this much to pay for their extra step. */
#define SLICES_SAVING_MIN (8 * RUCT_KIB)

/* Up to here, to forward a block through other ranks is cheaper than to send it in a message of its
 * own. The scratch that forwarding needs is a few times this for each rank of the team. */
#define FORWARDED_BLOCK_MAX (2 * RUCT_KIB)

/* Bruck's Alltoall forwards each block (log2 p) / 2 times, and copies it twice each time. */
#define BRUCK_BLOCK_MAX ((size_t)256)
#define BRUCK_RANKS_MIN 8

/* A pipeline pays once there are a few segments to overlap. */
#define PIPELINE_MIN (256 * RUCT_KIB)

/* Up to here, to overlap the network's latency gains more than a shm team would on each host. */
#define OVERLAPPED_BY_HOST_MAX (32 * RUCT_KIB)

static size_t ranks(const ruct_call *call)
{
    return (size_t)call->team->size;
}

static bool on_host(const ruct_call *call)
{
    return call->team->shm != NULL;
}

static bool reduces_on_host(const ruct_call *call)
{
    return on_host(call) && call->reduction->element_size <= RUCT_SHM_ELEMENT_MAX;
}

static bool slices_fit(const ruct_call *call)
{
    return call->reduction->element_size * ranks(call) <= RUCT_SHM_SLICES_MAX;
}

/* With slices the busiest rank moves about 4n bytes instead of (p - 1) n, in one step more. */
static bool slices_pay(const ruct_call *call)
{
    return ranks(call) > 4 && call->bytes * (ranks(call) - 4) > SLICES_SAVING_MIN &&
           slices_fit(call);
}

static const ruct_algorithm *for_bcast(const ruct_call *call)
{
    if (on_host(call)) {
        return &ruct_bcast_shm;
    }
    if (call->team->hosts != NULL) {
        return &ruct_bcast_by_host;
    }
    return call->bytes >= PIPELINE_MIN && ranks(call) > 2 ? &ruct_bcast_pipeline
                                                          : &ruct_bcast_binomial;
}

static const ruct_algorithm *for_reduce(const ruct_call *call)
{
    if (reduces_on_host(call)) {
        return slices_pay(call) ? &ruct_reduce_shm_slices : &ruct_reduce_shm_direct;
    }
    if (ruct_settings.reproducible) {
        return &ruct_reduce_chain;
    }
    if (ruct_hosts_keep_order(call->team->hosts, call->reduction->commutative)) {
        return &ruct_reduce_by_host;
    }
    return call->bytes >= PIPELINE_MIN ? &ruct_reduce_pipeline : &ruct_reduce_binomial;
}

static const ruct_algorithm *for_scan(const ruct_call *call)
{
    if (reduces_on_host(call)) {
        return slices_pay(call) ? &ruct_scan_shm_slices : &ruct_scan_shm_direct;
    }
    return ruct_settings.reproducible ? &ruct_reduce_chain : &ruct_scan_doubling;
}

static const ruct_algorithm *for_reduce_scatter(const ruct_call *call, size_t mean_block)
{
    if (on_host(call) && slices_fit(call)) {
        return &ruct_reduce_scatter_shm;
    }
    if (ruct_settings.reproducible) {
        return &ruct_reduce_scatter_chain;
    }
    return mean_block <= FORWARDED_BLOCK_MAX ? &ruct_reduce_scatter_halving
                                             : &ruct_reduce_scatter_pairwise;
}

static const ruct_algorithm *for_gather_or_scatter(const ruct_call *call)
{
    if (on_host(call)) {
        return call->kind == RUCT_COLL_GATHER ? &ruct_gather_shm : &ruct_scatter_shm;
    }
    return call->bytes <= FORWARDED_BLOCK_MAX ? &ruct_gather_scatter_binomial
                                              : &ruct_gather_scatter_direct;
}

static const ruct_algorithm *for_allgather(const ruct_call *call)
{
    if (on_host(call)) {
        return &ruct_allgather_shm;
    }
    if (call->team->hosts != NULL) {
        return &ruct_allgather_by_host;
    }
    return call->bytes <= BYTES_PER_ROUND ? &ruct_allgather_bruck : &ruct_allgather_ring;
}

static const ruct_algorithm *for_allgatherv(const ruct_call *call)
{
    if (on_host(call)) {
        return &ruct_allgather_shm;
    }
    return call->bytes <= FORWARDED_BLOCK_MAX * ranks(call) ? &ruct_allgatherv_bruck
                                                            : &ruct_allgather_ring;
}

/* The standard has Alltoall in place on every rank or on none. */
static const ruct_algorithm *in_pairs(const ruct_call *call)
{
    return call->in_place ? &ruct_alltoall_swap : &ruct_alltoall_pairwise;
}

static const ruct_algorithm *for_alltoall(const ruct_call *call)
{
    if (on_host(call)) {
        return &ruct_alltoall_shm;
    }
    /* Empty blocks need only carry the signature, and forwarding takes fewer messages. */
    size_t limit = ranks(call) >= BRUCK_RANKS_MIN ? BRUCK_BLOCK_MAX : 0;
    return call->bytes <= limit ? &ruct_alltoall_bruck : in_pairs(call);
}

static const ruct_algorithm *for_other_kinds(const ruct_call *call)
{
    switch (call->kind) {
    case RUCT_COLL_BCAST:
        return for_bcast(call);
    case RUCT_COLL_REDUCE:
        return for_reduce(call);
    case RUCT_COLL_SCAN:
    case RUCT_COLL_EXSCAN:
        return for_scan(call);
    case RUCT_COLL_REDUCE_SCATTER:
        return for_reduce_scatter(call, call->bytes / ranks(call));
    case RUCT_COLL_REDUCE_SCATTER_BLOCK:
        return for_reduce_scatter(call, call->bytes);
    case RUCT_COLL_GATHER:
    case RUCT_COLL_SCATTER:
        return for_gather_or_scatter(call);
    case RUCT_COLL_GATHERV:
    case RUCT_COLL_SCATTERV:
        return on_host(call) ? &ruct_alltoall_shm_listed : &ruct_gather_scatter_direct;
    case RUCT_COLL_ALLGATHER:
    case RUCT_COLL_INTERNAL:
        return for_allgather(call);
    case RUCT_COLL_ALLGATHERV:
        return for_allgatherv(call);
    case RUCT_COLL_ALLTOALL:
        return for_alltoall(call);
    case RUCT_COLL_ALLTOALLV:
    case RUCT_COLL_ALLTOALLW:
        return on_host(call) ? &ruct_alltoall_shm_listed : in_pairs(call);
    default:
        return ruct_barrier_select(call);
    }
}

static bool is_short_enough_to_overlap_by_host(const ruct_call *call)
{
    size_t blocks = call->kind == RUCT_COLL_ALLGATHER ? ranks(call) : 1;
    return call->bytes <= OVERLAPPED_BY_HOST_MAX / blocks;
}

/* False if the call will get its host algorithm. Those for GPUs need a context of their own. */
static bool may_use_gpu(const ruct_call *call)
{
    if (call->team->queue.subsequence.number != 0) {
        return false;
    }
    return call->kind == RUCT_COLL_ALLREDUCE ? ruct_allreduce_may_use_gpu(call)
                                             : ruct_gpu_is_in_use && on_host(call);
}

bool ruct_coll_may_overlap(const ruct_call *call)
{
    /* The reproducible algorithms run phases on the team itself, shm team and all, and a task can
     * have its own copies only of subteams (phases.h). */
    if (ruct_settings.reproducible) {
        return false;
    }
    if (on_host(call) || may_use_gpu(call)) {
        return false;
    }
    return call->team->hosts == NULL || is_short_enough_to_overlap_by_host(call);
}

static bool is_by_host(const ruct_algorithm *algorithm)
{
    return algorithm == &ruct_barrier_by_host || algorithm == &ruct_bcast_by_host ||
           algorithm == &ruct_reduce_by_host || algorithm == &ruct_allreduce_by_host ||
           algorithm == &ruct_allgather_by_host;
}

bool ruct_coll_forms_differ(const ruct_call *call, const ruct_algorithm *algorithm)
{
    if (algorithm == &ruct_alltoall_swap) {
        return call->kind != RUCT_COLL_ALLTOALL || call->bytes >= RUCT_FIXED_LANES_SEGMENT;
    }
    if (algorithm == &ruct_reduce_scatter_pairwise) {
        return call->send_blocks.form != RUCT_BLOCKS_EQUAL &&
               call->send_blocks.longest > RUCT_FIXED_LANES_SEGMENT;
    }
    if (algorithm == &ruct_allreduce_by_host && ruct_allreduce_by_host_waves_differ(call)) {
        return true;
    }
    return is_by_host(algorithm) && !ruct_settings.reproducible &&
           is_short_enough_to_overlap_by_host(call);
}

const ruct_algorithm *ruct_coll_select_host(const ruct_call *call)
{
    if (call->team->size == 1) {
        return &ruct_single_rank;
    }
    if (ruct_call_is_inter(call)) {
        return ruct_inter_select(call);
    }
    return call->kind == RUCT_COLL_ALLREDUCE ? ruct_allreduce_select_host(call)
                                             : for_other_kinds(call);
}

const ruct_algorithm *ruct_coll_select(const ruct_call *call)
{
    if (RUCT_UNLIKELY(call->team->size == 1)) {
        return &ruct_single_rank;
    }
    if (ruct_call_is_inter(call)) {
        return ruct_inter_select(call);
    }
    if (call->kind == RUCT_COLL_ALLREDUCE) {
        return ruct_allreduce_select(call);
    }
    return RUCT_UNLIKELY(ruct_gpu_is_in_use) && ruct_gpu_direct_suits(call) ? &ruct_gpu_direct
                                                                            : for_other_kinds(call);
}

const ruct_algorithm *ruct_coll_select_queued(const ruct_task *task)
{
    return RUCT_UNLIKELY(may_use_gpu(&task->call)) ? ruct_coll_select(&task->call)
                                                   : task->host_algorithm;
}
