/* Makes a program, and whatever it starts, load ructmpi in place of the MPI that it was built for.
 *
 * These change the calling process's environment, so call them just before exec, on the host where
 * the program runs. The libraries are those of the installation that holds this executable.
 */
#pragma once

#include "base/error.h"

/* Lets programs that were linked for ructmpi without a run path find it. */
RUCT_MUST_USE ruct_error ruct_swap_add_library_path(void);

/* Supplies our libraries under the other MPIs' names. `argv` is the command that will run. */
RUCT_MUST_USE ruct_error ruct_swap_apply(char *const *argv);

/* Undoes what an outer job's ruct_swap_apply and ruct_swap_block_other_mpis did. */
RUCT_MUST_USE ruct_error ruct_swap_undo(void);

/* For a job of several ranks. If another MPI is used despite the swap, as when it is linked
 * statically, this makes it fail to start. Otherwise each rank would run as a singleton, and exit
 * with 0. */
RUCT_MUST_USE ruct_error ruct_swap_block_other_mpis(void);
