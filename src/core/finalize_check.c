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
    /* After a death or a revocation, ranks give up at different calls. So there is no checksum. */
    size_t size = ruct_deaths.events == 0 ? sizeof checksum : 0;
    return is_wanted() ? ruct_bootstrap_put(CHECKSUM_KEY, &checksum, size) : RUCT_OK;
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
        if (ruct_bootstrap_get(rank, CHECKSUM_KEY, &checksum, sizeof checksum, &size) != RUCT_OK ||
            size == 0) {
            return;
        }
        sum += checksum;
    }
    if (sum != 0 && ruct_deaths.events == 0) {
        ruct_coll_abort_on_mismatch(
            "ranks disagree: MPI_Finalize finds that on some communicator they made different "
            "collective calls, none of which had to wait");
    }
}
