#include "bootstrap/deaths.h"

#include "bootstrap/bootstrap.h"

#include <stdint.h>
#include <stdlib.h>
#include <time.h>

ruct_death_toll ruct_deaths;

static uint64_t dead[RUCT_JOB_SIZE_MAX / 64 + 1];

void ruct_deaths_note(int rank)
{
    ruct_deaths.first = ruct_deaths.count == 0 ? rank : ruct_deaths.first;
    ruct_deaths.count += !ruct_deaths_include(rank);
    dead[rank / 64] |= UINT64_C(1) << rank % 64;
}

bool ruct_deaths_include(int rank)
{
    return (dead[rank / 64] >> rank % 64 & 1) != 0;
}

ruct_status ruct_deaths_check(int rank)
{
    return ruct_deaths_include(rank)
               ? ruct_fail(RUCT_ERR_PEER_LOST, "rank %d of MPI_COMM_WORLD has died", rank)
               : RUCT_OK;
}

void ruct_deaths_listen(void)
{
    static struct timespec asked;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    if (now.tv_nsec == asked.tv_nsec && now.tv_sec == asked.tv_sec) {
        return;
    }
    asked = now;
    if (ruct_bootstrap_poll() != RUCT_OK) {
        ruct_bootstrap_abort(EXIT_FAILURE, ruct_status_message());
    }
}
