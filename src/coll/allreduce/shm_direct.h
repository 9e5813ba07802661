/* The one step of the shm-direct Allreduce, which its task and the fast path both run. */
#pragma once

#include "coll/engine/fold.h"
#include "datatype/data.h"

/* Publishes `input` unless `*published` says that an earlier call has, and once every member has
 * published, reduces all inputs into `output`, which is plain memory and may be the input's. While
 * a member is missing it looks again up to `spins` times, and then gives RUCT_PENDING. */
RUCT_MUST_USE RUCT_INLINE ruct_error ruct_shm_direct_step(ruct_shm_team *shm,
                                                          ruct_signature signature,
                                                          const ruct_reduction *reduction,
                                                          const ruct_data *input, char *output,
                                                          int spins, size_t *published)
{
    size_t bytes = input->bytes;
    const char *plain = input->base;
    bool is_plain = ruct_data_is_plain(input);
    if (*published == 0) {
        char *outbox;
        RUCT_TRY(ruct_shm_team_test_all(shm));
        RUCT_TRY(ruct_shm_team_pair_outbox(shm, bytes, &outbox));
        if (RUCT_LIKELY(is_plain)) {
            ruct_copy(outbox, plain, bytes);
        } else {
            RUCT_TRY(ruct_data_pack(input, 0, bytes, outbox));
        }
        ruct_shm_team_publish(shm, signature);
        *published = 1;
    }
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
