/* What the bindings of the three kinds of topology share. Ranks are never reordered. */
#pragma once

#include "core/comm_create.h"
#include "mpi/common/arguments.h"

/* For the communicator from which one with a topology is to be made. */
RUCT_MUST_USE ruct_error ruct_check_topology_parent(MPI_Comm handle, ruct_comm **parent);

/* For a communicator that must have this kind of topology. */
RUCT_MUST_USE ruct_error ruct_check_topology(MPI_Comm handle, ruct_topology_kind kind,
                                             ruct_comm **comm);

/* Checks the length of an array, and its address unless it is empty. */
RUCT_MUST_USE ruct_error ruct_check_array(const char *length_name, int length, const char *name,
                                          const int *array);

/* Checks that each entry is a rank below `size`. */
RUCT_MUST_USE ruct_error ruct_check_ranks(const char *name, const int *ranks, int count, int size);

/* Ends a constructor with the handle of `made`, which is NULL on a rank that is left out. If
 * `error` is a failure, frees the communicator instead and returns that. */
RUCT_MUST_USE ruct_error ruct_output_topology_comm(ruct_error error, ruct_comm *made,
                                                   MPI_Comm *result);

/* Fills the program's array with as many of `count` values as its capacity allows. */
RUCT_MUST_USE ruct_error ruct_output_array(const char *capacity_name, int capacity,
                                           const char *name, int *array, const int *values,
                                           int count);
