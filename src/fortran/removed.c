/* The functions of MPI-1 that MPI 3 removed, and that many Fortran programs still call. Unlike
 * their successors, they take addresses and displacements as plain integers. */
#include "fortran/entry.h"

#include <limits.h>

/* Programs subtract two of these, which gives the right displacement in spite of the lost bits. */
RUCT_F_ENTRY(MPI_Address, (void *location, MPI_Fint *address, MPI_Fint *ierror))
{
    *address = (MPI_Fint)(uintptr_t)ruct_f_buffer(location);
    ruct_f_return(ierror, MPI_SUCCESS);
}

RUCT_F_ENTRY(MPI_Type_hvector,
             (const MPI_Fint *count, const MPI_Fint *blocklength, const MPI_Fint *stride,
              const MPI_Fint *oldtype, MPI_Fint *newtype, MPI_Fint *ierror))
{
    MPI_Datatype made = MPI_DATATYPE_NULL;
    int code = RUCT_F_CALL(MPI_Type_create_hvector)(*count, *blocklength, *stride,
                                                    RUCT_F2C(Datatype, *oldtype), &made);
    *newtype = RUCT_C2F(Datatype, made);
    ruct_f_return(ierror, code);
}

static MPI_Aint *widen(const MPI_Fint *displacements, int count)
{
    MPI_Aint *wide = ruct_f_allocate((size_t)RUCT_MAX(count, 0) * sizeof *wide);
    for (int i = 0; i < count; i++) {
        wide[i] = displacements[i];
    }
    return wide;
}

RUCT_F_ENTRY(MPI_Type_hindexed,
             (const MPI_Fint *count, const MPI_Fint *blocklengths, const MPI_Fint *displacements,
              const MPI_Fint *oldtype, MPI_Fint *newtype, MPI_Fint *ierror))
{
    MPI_Aint *wide = widen(displacements, *count);
    MPI_Datatype made = MPI_DATATYPE_NULL;
    int code = RUCT_F_CALL(MPI_Type_create_hindexed)(*count, blocklengths, wide,
                                                     RUCT_F2C(Datatype, *oldtype), &made);
    free(wide);
    *newtype = RUCT_C2F(Datatype, made);
    ruct_f_return(ierror, code);
}

RUCT_F_ENTRY(MPI_Type_struct,
             (const MPI_Fint *count, const MPI_Fint *blocklengths, const MPI_Fint *displacements,
              MPI_Fint *types, MPI_Fint *newtype, MPI_Fint *ierror))
{
    MPI_Aint *wide = widen(displacements, *count);
    ruct_f_handles room;
    MPI_Datatype made = MPI_DATATYPE_NULL;
    int code = RUCT_F_CALL(MPI_Type_create_struct)(
        *count, blocklengths, wide, ruct_f_Datatype_open(&room, types, *count, true), &made);
    ruct_f_Datatype_close(&room, NULL);
    free(wide);
    *newtype = RUCT_C2F(Datatype, made);
    ruct_f_return(ierror, code);
}

static int give_bound(const char *function, MPI_Aint bound, MPI_Fint *result)
{
    if (bound < INT_MIN || bound > INT_MAX) {
        return ruct_fortran_raise(function, RUCT_KIND_COMM, RUCT_C2F(Comm, MPI_COMM_NULL),
                                  RUCT_ERR_ARG,
                                  "the result does not fit an INTEGER; use MPI_Type_get_extent");
    }
    *result = (MPI_Fint)bound;
    return MPI_SUCCESS;
}

#define BOUND(name, value)                                                                        \
    RUCT_F_ENTRY(name, (const MPI_Fint *datatype, MPI_Fint *result, MPI_Fint *ierror))            \
    {                                                                                             \
        MPI_Aint lb, extent;                                                                      \
        int code = RUCT_F_CALL(MPI_Type_get_extent)(RUCT_F2C(Datatype, *datatype), &lb, &extent); \
        ruct_f_return(ierror, code != MPI_SUCCESS ? code : give_bound(#name, (value), result));   \
    }

BOUND(MPI_Type_extent, extent)
BOUND(MPI_Type_lb, lb)
BOUND(MPI_Type_ub, lb + extent)
