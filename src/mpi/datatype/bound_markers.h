/* MPI_LB and MPI_UB. MPI 3 removed them, but Open MPI and MPICH kept them, and ABINIT's files need
 * them. They can be entries of a struct and be asked about; no other call knows their handles.
 */
#pragma once

#include "mpi/common/arguments.h"

/* As ruct_check_type, but a marker passes too. */
RUCT_MUST_USE static inline ruct_error ruct_check_part(const char *name, MPI_Datatype handle,
                                                       ruct_type **part)
{
#ifdef RUCT_ABI_LB
    if (handle == RUCT_ABI_LB || handle == RUCT_ABI_UB) {
        *part = handle == RUCT_ABI_LB ? &ruct_type_lb_marker : &ruct_type_ub_marker;
        return RUCT_OK;
    }
#endif
    return ruct_check_type(name, handle, part);
}

static inline MPI_Datatype ruct_part_handle(const ruct_type *part)
{
#ifdef RUCT_ABI_LB
    if (ruct_type_is_marker(part)) {
        return part == &ruct_type_lb_marker ? RUCT_ABI_LB : RUCT_ABI_UB;
    }
#endif
    return ruct_type_handle(part);
}
