/* What the bindings that make communicators share. */
#pragma once

#include "mpi/common/arguments.h"

/* Checks the output argument of that name, and sets it to MPI_COMM_NULL in case the call fails. */
RUCT_MUST_USE static inline ruct_error ruct_check_new_comm(const char *name, MPI_Comm *result)
{
    RUCT_TRY(ruct_check_pointer(name, result));
    *result = MPI_COMM_NULL;
    return RUCT_OK;
}

/* `made` is NULL on a rank that is left out. */
static inline ruct_error ruct_output_comm(const ruct_comm *made, MPI_Comm *result)
{
    *result = made != NULL ? ruct_comm_handle(made) : MPI_COMM_NULL;
    return RUCT_OK;
}

RUCT_MUST_USE static inline ruct_error ruct_check_creation_tag(int tag)
{
    return tag >= 0 ? RUCT_OK : ruct_fail(RUCT_ERR_TAG, "tag is %d, which is negative", tag);
}

RUCT_MUST_USE static inline ruct_error ruct_check_leader(const char *name, int leader, int ranks)
{
    return leader >= 0 && leader < ranks
               ? RUCT_OK
               : ruct_fail(RUCT_ERR_RANK, "%s is %d, but the ranks are 0 to %d", name, leader,
                           ranks - 1);
}
