/* Every algorithm but those between two groups (coll/inter/inter.h), and the limits that selection
 * must respect.
 *
 * Each one's file opens with its cost, its reduction order and its use of buffers, for p ranks and
 * n bytes. The program may reuse a call's buffers once its task has ended on that rank: no peer
 * ever reads them directly, and no transfer outlives the task.
 *
 * Algorithms in shared memory work in steps, in each of which every rank publishes a payload
 * (shm/team.h). Those on the network work in rounds, on lanes (plan.h). A block is one rank's part
 * of a buffer (blocks.h). A chunk, segment or piece is as much of a long buffer as goes in one step
 * or round, and a slice is the part of a vector that one rank reduces for all. "A serial loop over
 * the ranks" is the order ((x0 op x1) op x2) op ..., which RUCT_REPRODUCIBLE requires.
 */
#pragma once

#include "coll/engine/task.h"

/* Any collective on a team of one. */
extern const ruct_algorithm ruct_single_rank;

extern const ruct_algorithm ruct_barrier_shm;
extern const ruct_algorithm ruct_barrier_dissemination;

/* The largest element of a reduction in shared memory, and the longest vector of shm-tree. */
#define RUCT_SHM_ELEMENT_MAX (128 * RUCT_KIB)
#define RUCT_SHM_TREE_MAX (64 * RUCT_KIB)

extern const ruct_algorithm ruct_allreduce_shm_direct; /* At most one payload. */
extern const ruct_algorithm ruct_allreduce_shm_slices;
extern const ruct_algorithm ruct_allreduce_shm_tree; /* Serves Barrier too. */
extern const ruct_algorithm ruct_allreduce_ring;     /* Commutative ops, and at least one byte. */
extern const ruct_algorithm ruct_allreduce_doubling;

/* Selects among all Allreduce algorithms. For a call that the GPU ring could serve, it may return
 * ruct_allreduce_gpu_vote, and it updates the team's vote history; so call it once for each
 * call. */
const ruct_algorithm *ruct_allreduce_select(const ruct_call *call);

/* For RUCT_ALLREDUCE=nccl, and an op and element that NCCL has. Where NCCL cannot serve, it becomes
 * what the second function selects. */
extern const ruct_algorithm ruct_allreduce_nccl;
const ruct_algorithm *ruct_allreduce_select_own(const ruct_call *call);

/* Selects among those that reduce on the CPU, and stage any device data. */
const ruct_algorithm *ruct_allreduce_select_host(const ruct_call *call);

/* For a call whose buffers suit the GPU ring: true if it should take the ring, and not be staged.
 */
bool ruct_allreduce_gpu_ring_pays(const ruct_call *call);

/* False if ruct_allreduce_select would not even ask the ranks about their GPUs. */
bool ruct_allreduce_may_use_gpu(const ruct_call *call);

/* True if by-host cuts the vector differently for a blocking call and for a nonblocking one. */
bool ruct_allreduce_by_host_waves_differ(const ruct_call *call);

const ruct_algorithm *ruct_barrier_select(const ruct_call *call);

extern const ruct_algorithm ruct_bcast_shm;
extern const ruct_algorithm ruct_bcast_binomial;
extern const ruct_algorithm ruct_bcast_pipeline;

/* The longest chunk of the shm algorithms that slice a Reduce, Scan or Reduce_scatter. They can run
 * only if it holds one element for each rank. */
#define RUCT_SHM_SLICES_MAX (256 * RUCT_KIB)

extern const ruct_algorithm ruct_reduce_shm_direct;
extern const ruct_algorithm ruct_reduce_shm_slices; /* At least one byte. */
extern const ruct_algorithm ruct_reduce_binomial;
extern const ruct_algorithm ruct_reduce_pipeline;

/* Also for Exscan. */
extern const ruct_algorithm ruct_scan_shm_direct;
extern const ruct_algorithm ruct_scan_shm_slices; /* At least one byte. */
extern const ruct_algorithm ruct_scan_doubling;

/* Also for Reduce_scatter_block. */
extern const ruct_algorithm ruct_reduce_scatter_shm;
extern const ruct_algorithm ruct_reduce_scatter_halving;
extern const ruct_algorithm ruct_reduce_scatter_pairwise;

extern const ruct_algorithm ruct_gather_shm;
extern const ruct_algorithm ruct_scatter_shm;
extern const ruct_algorithm ruct_gather_scatter_binomial;
extern const ruct_algorithm ruct_gather_scatter_direct; /* Also for Gatherv and Scatterv. */

extern const ruct_algorithm ruct_allgather_shm; /* Also for Allgatherv. */
extern const ruct_algorithm ruct_allgather_bruck;
extern const ruct_algorithm ruct_allgatherv_bruck;
extern const ruct_algorithm ruct_allgather_ring; /* Also for Allgatherv. */

extern const ruct_algorithm ruct_alltoall_shm;
extern const ruct_algorithm ruct_alltoall_shm_listed; /* Alltoallv and w, Gatherv and Scatterv. */
extern const ruct_algorithm ruct_alltoall_bruck;
extern const ruct_algorithm ruct_alltoall_pairwise; /* Also for Alltoallv and w; not in place. */
extern const ruct_algorithm ruct_alltoall_swap;     /* The same, in place. */

/* For a team with `hosts`. The two that reduce need ruct_hosts_keep_order. */
extern const ruct_algorithm ruct_barrier_by_host;
extern const ruct_algorithm ruct_bcast_by_host;
extern const ruct_algorithm ruct_reduce_by_host;
extern const ruct_algorithm ruct_allreduce_by_host;
extern const ruct_algorithm ruct_allgather_by_host;

/* For RUCT_REPRODUCIBLE, where the ranks do not all share memory. */
extern const ruct_algorithm ruct_reduce_chain; /* Also for Scan and Exscan. */
extern const ruct_algorithm ruct_allreduce_chain;
extern const ruct_algorithm ruct_allreduce_gathered; /* Needs scratch for every rank's input. */
extern const ruct_algorithm ruct_reduce_scatter_chain;
