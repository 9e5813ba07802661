#include "base/settings.h"
#include "coll/algorithms.h"

/* Slices read 2n bytes where the direct way reads (p - 1) n, but take one step more. A step costs
 * about as much as reading this from another core. */
#define BYTES_PER_STEP (8 * RUCT_KIB)

/* The ring takes 2(p - 1) rounds, and pays only once each carries about a round trip's worth. */
#define RING_SLICE_MIN (8 * RUCT_KIB)

static const ruct_algorithm *on_host(const ruct_call *call)
{
    size_t others = (size_t)call->team->size - 2;
    return call->bytes * others <= BYTES_PER_STEP ? &ruct_allreduce_shm_direct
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
