/* Barrier in shared memory.
 *
 * Cost: one step with no payload. Each rank writes one cache line and reads p - 1.
 */
#include "coll/engine/algorithms.h"
#include "shm/team.h"

static ruct_error step(ruct_task *task)
{
    ruct_shm_team *shm = task->call.team->shm;
    if (task->steps.published == 0) {
        RUCT_TRY(ruct_shm_team_test_all(shm));
        ruct_shm_team_publish(shm, task->signature);
        task->steps.published = 1;
    }
    RUCT_TRY(ruct_shm_team_test_all(shm));
    ruct_shm_team_finish(shm);
    return RUCT_OK;
}

const ruct_algorithm ruct_barrier_shm = {.name = "shm", .step = step};
