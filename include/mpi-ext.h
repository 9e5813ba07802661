/* What ructmpi offers beyond the MPI standard. MPIX_Comm_revoke, MPIX_Comm_shrink, MPIX_Comm_agree
 * and their kin come with mpi.h, from ructmpi/ulfm.h. */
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

/* Buffers may be in CUDA's device memory: the macro says that the library can take them, and
 * the functions say whether this host has a driver. They may be called before MPI_Init. */
#define MPIX_CUDA_AWARE_SUPPORT 1
#define MPIX_ROCM_AWARE_SUPPORT 0

#define MPIX_GPU_SUPPORT_CUDA 0
#define MPIX_GPU_SUPPORT_ZE 1
#define MPIX_GPU_SUPPORT_HIP 2

int MPIX_Query_cuda_support(void);
int MPIX_GPU_query_support(int gpu_type, int *is_supported);

/* Other makers' GPUs are not supported, so these give 0. */
int MPIX_Query_hip_support(void);
int MPIX_Query_rocm_support(void);
int MPIX_Query_ze_support(void);

#ifdef __cplusplus
}
#endif

#endif
