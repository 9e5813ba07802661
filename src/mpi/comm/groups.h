/* Groups as the arguments of other bindings. */
#pragma once

#include "core/group.h"
#include "mpi/common/binding.h"

RUCT_MUST_USE ruct_error ruct_check_group(const char *name, MPI_Group handle, ruct_group **group);

/* Gives the program a new group that is derived from `session`, which may be 0. It takes ownership
 * of `group`, even if it fails. */
RUCT_MUST_USE ruct_error ruct_output_group(ruct_group *group, ruct_handle session,
                                           MPI_Group *result);
