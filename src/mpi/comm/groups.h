/* Groups as the arguments of other bindings. */
#pragma once

#include "core/group.h"
#include "mpi/common/binding.h"

RUCT_MUST_USE ruct_error ruct_check_group(const char *name, MPI_Group handle, ruct_group **group);
