/* RUCT_STATS and RUCT_TRACE in the job as a whole: starts each rank's profile (diag/profile.h),
 * sets the hosts' clocks against rank 0's, and brings the results together.
 *
 * Rank 0's settings count for all, since not every launcher forwards variables to other hosts.
 * With neither set, these do nothing.
 */
#pragma once

#include "base/error.h"

/* A barrier through the launcher, which turns the wait loop. */
typedef ruct_error ruct_fence(void);

/* Before the first fence of start-up. */
RUCT_MUST_USE ruct_error ruct_profiling_publish(void);

/* At the end of start-up, once messages can be sent. */
RUCT_MUST_USE ruct_error ruct_profiling_start(ruct_fence *fence);

/* When this rank begins to wait for the others at the end of the job. */
void ruct_profiling_begin_finalize(void);

/* Once all have come, and messages can still be sent. Prints the statistics, and writes the trace
 * unless ructrun will. If either cannot be done it says so, but that fails no job. */
RUCT_MUST_USE ruct_error ruct_profiling_finish(ruct_fence *fence);
