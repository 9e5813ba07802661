#include "base/settings.h"
#include "coll/algorithms.h"
#include "progress/progress.h"

/* Slices move fewer lines than the direct way, but take one step more. A step costs about as much
 * as reading this from other cores; far more, where it means a context switch for each rank. */
#define BYTES_PER_STEP (2 * RUCT_KIB)
#define BYTES_PER_CROWDED_STEP (128 * RUCT_KIB)

/* The ring takes 2(p - 1) rounds, and pays only once each carries about a round trip's worth. */
#define RING_SLICE_MIN (8 * RUCT_KIB)

static const ruct_algorithm *on_host(const ruct_call *call)
{
    size_t read = call->bytes * (size_t)(call->team->size - 1);
    return read <= (ruct_progress_is_crowded() ? BYTES_PER_CROWDED_STEP : BYTES_PER_STEP)
               ? &ruct_allreduce_shm_direct
               : &ruct_allreduce_shm_slices;
}

const ruct_algorithm *ruct_allreduce_select(const ruct_call *call)
{
    ruct_allreduce_choice choice = ruct_settings.allreduce;
    bool automatic = choice == RUCT_ALLREDUCE_AUTO || choice == RUCT_ALLREDUCE_SHM;
    if (automatic && call->team->circle != NULL &&
        call->reduction->element_size <= RUCT_SHM_ELEMENT_MAX) {
        return on_host(call);
    }
    bool ring = automatic ? call->bytes >= (size_t)call->team->size * RING_SLICE_MIN
                          : choice == RUCT_ALLREDUCE_RING && call->bytes > 0;
    return ring && call->reduction->commutative ? &ruct_allreduce_ring : &ruct_allreduce_doubling;
}
