/* Files as the arguments of bindings. */
#pragma once

#include "diag/profile.h"
#include "io/file.h"
#include "mpi/common/objects.h"

RUCT_MUST_USE static inline ruct_error ruct_check_file(MPI_File handle, ruct_file **file)
{
    ruct_object *object;
    RUCT_TRY(ruct_check_file_object(handle, &object));
    *file = (ruct_file *)object;
    if (ruct_profiling()) {
        ruct_profile_note_object((*file)->comm->team.journal);
    }
    return RUCT_OK;
}
