/* What the selection of an Allreduce algorithm keeps for each team. It is the same on all members.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct ruct_team;

/* What earlier votes have shown (gpu_vote.c). It starts as zero. */
typedef struct {
    bool no_driver;              /* No member has both a CUDA driver and our kernels. */
    unsigned calls_without_cuda; /* Long Allreduces since a member was seen to have loaded it. */
} ruct_gpu_vote_history;

/* For nccl.c. It starts as zero. */
typedef struct {
    struct ruct_nccl_comm *comm; /* Made by the first call that NCCL serves. */
    bool given_up;
} ruct_nccl_history;

/* What the last set-up of gpu-direct has found (coll/gpu/setup.c). It starts as zero. */
typedef struct {
    uint64_t mapped_banks; /* A hash of the banks, which every member has mapped. */
    bool far_apart;        /* Two of their GPUs are (gpu/distance.h). */
} ruct_gpu_direct_history;

typedef struct {
    size_t fast_path_max; /* In bytes; 0 if the team has no fast path (fast_path.h). */
    ruct_gpu_vote_history gpu;
    ruct_nccl_history nccl;
    ruct_gpu_direct_history direct;
} ruct_allreduce_selector;

/* The initial state for a team whose size and `shm` are set. */
ruct_allreduce_selector ruct_allreduce_selector_for(const struct ruct_team *team);
void ruct_allreduce_selector_destroy(ruct_allreduce_selector *selector);
