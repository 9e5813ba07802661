#include "coll/algorithms.h"

const ruct_algorithm *ruct_coll_select(const ruct_call *call)
{
    if (RUCT_UNLIKELY(call->team->size == 1)) {
        return &ruct_alone;
    }
    if (call->kind == RUCT_COLL_ALLREDUCE) {
        return ruct_allreduce_select(call);
    }
    if (call->kind == RUCT_COLL_INTERNAL) {
        return &ruct_allgather_bruck;
    }
    return call->team->circle != NULL ? &ruct_barrier_shm : &ruct_barrier_dissemination;
}
