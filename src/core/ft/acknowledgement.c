#include "core/ft/acknowledgement.h"

#include "bootstrap/deaths.h"
#include "bootstrap/failed_ranks.h"

#include <stdlib.h>

static int compare_positions(const void *a, const void *b)
{
    return ruct_failed_ranks_position(*(const int *)a) -
           ruct_failed_ranks_position(*(const int *)b);
}

ruct_error ruct_comm_group_of_failed(const ruct_comm *comm, bool acknowledged_only,
                                     ruct_group **made)
{
    const ruct_team *team = &comm->team;
    int *job_ranks = malloc((size_t)team->size * sizeof *job_ranks);
    if (job_ranks == NULL) {
        return ruct_fail_no_memory("a group");
    }
    int count = 0;
    for (int i = 0; i < team->size; i++) {
        int rank = team->members[i].job_rank;
        if (acknowledged_only ? ruct_comm_has_acknowledged(comm, rank)
                              : ruct_failed_ranks_position(rank) > 0) {
            job_ranks[count++] = rank;
        }
    }
    qsort(job_ranks, (size_t)count, sizeof *job_ranks, compare_positions);
    ruct_error error = ruct_group_of_job_ranks(count, job_ranks, made);
    free(job_ranks);
    return error;
}

ruct_error ruct_comm_acknowledge(ruct_comm *comm, int count, int *total)
{
    ruct_group *failed;
    RUCT_TRY(ruct_comm_group_of_failed(comm, false, &failed));
    int done = 0;
    for (; done < failed->size; done++) {
        int position = ruct_failed_ranks_position(failed->job_ranks[done]);
        if (done >= count && position > comm->failures_acknowledged) {
            break;
        }
        comm->failures_acknowledged = RUCT_MAX(comm->failures_acknowledged, position);
    }
    ruct_group_destroy(failed);
    *total = done;
    return RUCT_OK;
}

bool ruct_comm_has_acknowledged(const ruct_comm *comm, int job_rank)
{
    int position = ruct_failed_ranks_position(job_rank);
    return position > 0 && position <= comm->failures_acknowledged;
}

int ruct_comm_find_unacknowledged(const ruct_comm *comm)
{
    for (int i = 0; comm->failures_acknowledged < ruct_failed_ranks && i < comm->peer_count; i++) {
        int rank = comm->peers[i].job_rank;
        if (ruct_failed_ranks_position(rank) > comm->failures_acknowledged) {
            return rank;
        }
    }
    return RUCT_NONE_DEAD;
}
