/* The messages that RUCT_TRACE needs, at the start and the end of a job. They belong to no
 * communicator, so they disturb neither the program's receives nor the order of its collectives.
 *
 * All ranks call these. They do without a rank that has died, or for which `is_present` is false.
 */
#pragma once

#include "diag/trace.h"

/* NULL stands for all ranks. */
typedef bool ruct_presence(int rank);

/* The job's clock is rank 0's, from its first call of this. The lowest rank of each host gets a
 * reading of it, which is wrong by at most half a round trip. Other ranks leave `reading` alone. */
void ruct_trace_read_job_clock(ruct_presence *is_present, ruct_clock_reading *reading);

/* Rank 0 writes the file, and tells the user how that went. */
void ruct_trace_gather(ruct_presence *is_present, const ruct_trace *own);
