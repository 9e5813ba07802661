/* The failed ranks, in the order in which this rank has heard of them, as MPIX_Comm_get_failed
 * lists them. They are the dead, and any that has gone into MPI_Finalize while an agreement waited
 * for it. The list only grows, so a number says how much of it a program has acknowledged.
 *
 * Callers hold the library's lock.
 */
#pragma once

extern int ruct_failed_ranks;

/* It does nothing for a rank that is listed. */
void ruct_failed_ranks_add(int rank);

/* From 1, or 0 if the rank has not failed. */
int ruct_failed_ranks_position(int rank);
