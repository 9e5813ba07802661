/* A 64-bit number that the ranks of a communicator change atomically, such as a file's shared
 * pointer. It lies in a window of rank 0, which need not be in MPI while others use it. */
#pragma once

#include "core/comm.h"

typedef struct ruct_win ruct_counter;

/* Collective, and fails on all ranks or on none. The counter starts at 0, and does not keep `comm`.
 */
RUCT_MUST_USE ruct_error ruct_counter_create(ruct_comm *comm, ruct_counter **counter);

/* It does not wait for the other ranks, which must have made their last use of the counter. */
void ruct_counter_free(ruct_counter *counter);

/* Both have taken effect when they return, and may turn the wait loop. */
RUCT_MUST_USE ruct_error ruct_counter_fetch_add(ruct_counter *counter, int64_t amount,
                                                int64_t *before);
RUCT_MUST_USE ruct_error ruct_counter_set(ruct_counter *counter, int64_t value);
