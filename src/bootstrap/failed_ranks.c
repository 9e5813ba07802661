#include "bootstrap/failed_ranks.h"

#include "bootstrap/bootstrap.h"

int ruct_failed_ranks;

static uint16_t positions[RUCT_JOB_SIZE_MAX];

void ruct_failed_ranks_add(int rank)
{
    if (positions[rank] == 0) {
        positions[rank] = (uint16_t)++ruct_failed_ranks;
    }
}

int ruct_failed_ranks_position(int rank)
{
    return positions[rank];
}
