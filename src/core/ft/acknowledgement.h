/* The failed members of a communicator, in both of its groups, and how many of them the program
 * has acknowledged. Both follow from the order in bootstrap/failed_ranks.h. */
#pragma once

#include "core/comm.h"
#include "core/group.h"

/* In the order in which this rank heard of them. */
RUCT_MUST_USE ruct_error ruct_comm_group_of_failed(const ruct_comm *comm, bool acknowledged_only,
                                                   ruct_group **made);

/* Acknowledges the first `count` of those, or all if there are fewer. `*total` includes earlier
 * calls. */
RUCT_MUST_USE ruct_error ruct_comm_acknowledge(ruct_comm *comm, int count, int *total);

bool ruct_comm_has_acknowledged(const ruct_comm *comm, int job_rank);

/* The job rank of a peer that has failed and is not acknowledged, or RUCT_NONE_DEAD. Only such a
 * peer keeps a receive from any source from waiting. */
int ruct_comm_find_unacknowledged(const ruct_comm *comm);
