#include "core/audit.h"

#include "base/settings.h"
#include "bootstrap/bootstrap.h"
#include "bootstrap/deaths.h"
#include "coll/engine/failure.h"
#include "coll/engine/mismatch_probe.h"
#include "diag/status_page.h"

#define BALANCE_KEY "balance"

static bool is_wanted(void)
{
    return ruct_settings.check && ruct_job.size > 1;
}

ruct_error ruct_audit_submit(void)
{
    uint64_t balance = ruct_page_finalize();
    ruct_mismatch_probe_expect();
    return is_wanted() ? ruct_bootstrap_put(BALANCE_KEY, &balance, sizeof balance) : RUCT_OK;
}

void ruct_audit_conclude(void)
{
    ruct_mismatch_probe_stop();
    if (!is_wanted() || ruct_job.rank != 0) {
        return;
    }
    uint64_t sum = 0;
    for (int rank = 0; rank < ruct_job.size; rank++) {
        uint64_t balance;
        size_t size;
        if (ruct_bootstrap_get(rank, BALANCE_KEY, &balance, sizeof balance, &size) != RUCT_OK) {
            return;
        }
        sum += balance;
    }
    /* After a death, the survivors give up at different calls. */
    if (sum != 0 && ruct_deaths.count == 0) {
        ruct_coll_end_in_disagreement(
            "ranks disagree: MPI_Finalize finds that on some communicator they made different "
            "collective calls, none of which had to wait");
    }
}
