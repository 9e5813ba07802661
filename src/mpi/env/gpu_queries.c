/* The queries by which programs learn whether they may pass device pointers. They work before
 * MPI_Init too, and none initialises CUDA. */
#include "gpu/devices.h"
#include "mpi/common/binding.h"

int MPIX_Query_cuda_support(void)
{
    return ruct_gpu_is_supported();
}

int MPIX_Query_hip_support(void)
{
    return 0;
}

int MPIX_Query_rocm_support(void)
{
    return 0;
}

int MPIX_Query_ze_support(void)
{
    return 0;
}

static ruct_error query_support(int gpu_type, int *is_supported)
{
    if (is_supported == NULL) {
        return ruct_fail(RUCT_ERR_ARG, "is_supported is a null pointer");
    }
    if (gpu_type < MPIX_GPU_SUPPORT_CUDA || gpu_type > MPIX_GPU_SUPPORT_HIP) {
        return ruct_fail(RUCT_ERR_ARG, "gpu_type is %d, which is no MPIX_GPU_SUPPORT_ constant",
                         gpu_type);
    }
    *is_supported = gpu_type == MPIX_GPU_SUPPORT_CUDA && ruct_gpu_is_supported();
    return RUCT_OK;
}

int MPIX_GPU_query_support(int gpu_type, int *is_supported)
{
    return RUCT_CALL_ANYTIME(query_support(gpu_type, is_supported));
}
