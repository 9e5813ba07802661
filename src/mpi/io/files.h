/* Files as the arguments of bindings. */
#pragma once

#include "io/file.h"
#include "mpi/common/objects.h"

RUCT_MUST_USE static inline ruct_error ruct_check_file(MPI_File handle, ruct_file **file)
{
    ruct_object *object;
    RUCT_TRY(ruct_check_file_object(handle, &object));
    *file = (ruct_file *)object;
    return RUCT_OK;
}
