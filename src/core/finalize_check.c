#include "core/finalize_check.h"

#include "base/settings.h"
#include "bootstrap/bootstrap.h"
#include "bootstrap/deaths.h"
#include "coll/engine/failure.h"
#include "coll/engine/mismatch_probe.h"
#include "diag/status_page.h"

#define CHECKSUM_KEY "balance"

static bool is_wanted(void)
{
    return ruct_settings.check && ruct_job.size > 1;
}

ruct_error ruct_finalize_check_publish(void)
{
    uint64_t checksum = ruct_page_finalize();
    ruct_mismatch_probe_expect();
    return is_wanted() ? ruct_bootstrap_put(CHECKSUM_KEY, &checksum, sizeof checksum) : RUCT_OK;
}

void ruct_finalize_check_verify(void)
{
    ruct_mismatch_probe_stop();
    if (!is_wanted() || ruct_job.rank != 0) {
        return;
    }
    uint64_t sum = 0;
    for (int rank = 0; rank < ruct_job.size; rank++) {
        uint64_t checksum;
        size_t size;
        if (ruct_bootstrap_get(rank, CHECKSUM_KEY, &checksum, sizeof checksum, &size) != RUCT_OK) {
            return;
        }
        sum += checksum;
    }
    /* After a death, the survivors give up at different calls. */
    if (sum != 0 && ruct_deaths.count == 0) {
        ruct_coll_abort_on_mismatch(
            "ranks disagree: MPI_Finalize finds that on some communicator they made different "
            "collective calls, none of which had to wait");
    }
}
