/* The two halves of the shm-direct Allreduce, which its task and the fast path both run. */
#pragma once

#include "coll/engine/fold.h"
#include "datatype/data.h"

/* Gives RUCT_PENDING, and does nothing, while a member is still in an earlier step. */
RUCT_MUST_USE RUCT_INLINE ruct_error ruct_shm_direct_publish(ruct_shm_team *shm,
                                                             ruct_signature signature,
                                                             const ruct_data *input)
{
    size_t bytes = input->bytes;
    const char *plain = input->base;
    bool is_plain = ruct_data_is_plain(input);
    char *outbox;
    RUCT_TRY(ruct_shm_team_test_all(shm));
    RUCT_TRY(ruct_shm_team_pair_outbox(shm, bytes, &outbox));
    if (RUCT_LIKELY(is_plain)) {
        ruct_copy(outbox, plain, bytes);
    } else {
        RUCT_TRY(ruct_data_pack(input, 0, bytes, outbox));
    }
    ruct_shm_team_publish(shm, signature);
    return RUCT_OK;
}

/* Once every member has published, reduces all inputs into `output`, which is plain memory and may
 * be the input's. While a member is missing it looks again up to `spins` times, and then gives
 * RUCT_PENDING. */
RUCT_MUST_USE RUCT_INLINE ruct_error ruct_shm_direct_reduce(ruct_shm_team *shm,
                                                            const ruct_reduction *reduction,
                                                            const ruct_data *input, char *output,
                                                            int spins)
{
    size_t bytes = input->bytes;
    const char *plain = input->base;
    bool is_plain = ruct_data_is_plain(input);
    for (ruct_error error; (error = ruct_shm_team_test_all(shm)) != RUCT_OK; spins--) {
        if (spins == 0) {
            return error;
        }
        ruct_cpu_relax();
    }
    if (bytes > 0) {
        const char *own =
            is_plain ? ruct_fold_own(shm, plain, output) : ruct_shm_team_payload(shm, shm->rank);
        ruct_fold(shm, reduction, output, own, 0, bytes);
    }
    ruct_shm_team_finish(shm);
    return RUCT_OK;
}
