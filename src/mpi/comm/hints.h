/* The hints of a communicator: the standard's mpi_assert_ keys. They are stored for
 * MPI_Comm_get_info, and change no behaviour. */
#pragma once

#include "core/info.h"

/* Returns `assertions`, the bits of ruct_comm.assertions, updated by `hints`, which may be NULL. */
unsigned ruct_apply_hints(unsigned assertions, const ruct_info *hints);
