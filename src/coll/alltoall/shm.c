/* Alltoall in shared memory; see coll/cells.h.
 *
 * Cost: a rank writes (p - 1) n bytes, for blocks of n, and reads as many from its peers.
 * Buffers: a piece is published before its counterpart replaces it, so it works in place.
 */
#include "coll/algorithms.h"
#include "coll/cells.h"

static ruct_status take(ruct_task *task, ruct_circle *circle, size_t step)
{
    /* Each rank starts with itself, so that they do not all pull on one core. */
    for (int i = 0; i < circle->size; i++) {
        RUCT_TRY(ruct_cells_take(task, circle, step, (circle->rank + i) % circle->size));
    }
    return RUCT_OK;
}

static ruct_status step(ruct_task *task)
{
    return ruct_stepper_run(task, RUCT_EVERYONE, ruct_cells_offer, take);
}

const ruct_algorithm ruct_alltoall_shm = {.name = "shm", .begin = ruct_cells_begin, .step = step};
