/* What the Fortran library does with the sentinels when it starts. */
#include "fortran/entry.h"

#if MPI_ABI_VERSION < 0
/* With these, C recognises a status that Fortran has told it to ignore. */
RUCT_ABI_EXPORT extern void *MPI_F_STATUS_IGNORE, *MPI_F_STATUSES_IGNORE, *MPI_F08_STATUS_IGNORE,
    *MPI_F08_STATUSES_IGNORE;

__attribute__((constructor)) static void tell_c_of_statuses(void)
{
    MPI_F_STATUS_IGNORE = ruct_f_status_ignore;
    MPI_F_STATUSES_IGNORE = ruct_f_statuses_ignore;
    MPI_F08_STATUS_IGNORE = ruct_f_f08_status_ignore;
    MPI_F08_STATUSES_IGNORE = ruct_f_f08_statuses_ignore;
}
#endif

/* A reference, even a weak one, makes the linker export the program's own definition. */
#define CHECK_BLOCK(block, title, cure)                                \
    __attribute__((weak, visibility("default"))) extern char(block)[]; \
    if ((block) != NULL) {                                             \
        return "this program's Fortran was compiled for " title        \
               ", but linked for another; link it with ructfort " cure \
               ", or compile all of it with ructfort";                 \
    }

const char *ruct_f_wrong_abi(void)
{
#ifndef RUCT_ABI_IS_OPENMPI
    CHECK_BLOCK(mpi_fortran_in_place_, "Open MPI's ABI", "--abi=openmpi")
#endif
#ifndef RUCT_ABI_IS_MPICH
    CHECK_BLOCK(mpipriv1_, "MPICH's ABI", "--abi=mpich")
#endif
#if MPI_ABI_VERSION < 0
    CHECK_BLOCK(ruct_mpi_in_place_, "the standard ABI", "and no --abi")
#endif
    return NULL;
}
