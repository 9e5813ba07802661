/* What ructmpi offers beyond the MPI standard. */
#ifndef RUCTMPI_MPI_EXT_H
#define RUCTMPI_MPI_EXT_H

#include "mpi.h"

#ifdef __cplusplus
extern "C" {
#endif

/* IEEE binary16 and bfloat16. The standard ABI gives neither a handle; these two lie in the range
 * that it keeps for C types of two bytes. */
#define MPIX_C_FLOAT16 ((MPI_Datatype)0x24a)
#define MPIX_BFLOAT16 ((MPI_Datatype)0x24e)
#define MPIX_SHORT_FLOAT MPIX_C_FLOAT16

#ifdef __cplusplus
}
#endif

#endif
