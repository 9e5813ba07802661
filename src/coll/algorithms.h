/* Every algorithm. Each one's file opens with its cost, its order of reduction and its use of
 * buffers, for p ranks and n bytes. */
#pragma once

#include "coll/coll.h"

/* Any collective on a team of one. */
extern const ruct_algorithm ruct_alone;

extern const ruct_algorithm ruct_barrier_shm;
extern const ruct_algorithm ruct_barrier_dissemination;

/* The two on shared memory take elements of at most this size. */
#define RUCT_SHM_ELEMENT_MAX (128 * RUCT_KIB)

extern const ruct_algorithm ruct_allreduce_shm_direct;
extern const ruct_algorithm ruct_allreduce_shm_slices;
extern const ruct_algorithm ruct_allreduce_ring; /* Commutative ops, and at least one byte. */
extern const ruct_algorithm ruct_allreduce_doubling;

extern const ruct_algorithm ruct_allgather_bruck;

const ruct_algorithm *ruct_allreduce_select(const ruct_call *call);
