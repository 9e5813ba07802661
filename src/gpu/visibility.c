#include "gpu/visibility.h"

#include "base/log.h"
#include "gpu/driver.h"
#include "gpu/loaded.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define VARIABLE "CUDA_VISIBLE_DEVICES"

static bool initialised_before;
static int own_rank;
static char as_read[4096];

/* Sequentially consistent: the store publishes the two above to the exchange. */
static atomic_bool watching;

static bool cuda_is_initialised(void)
{
    int count;
    return ruct_gpu_may_be_loaded() && ruct_gpu_driver_attach() &&
           ruct_cuda.cuDeviceGetCount != NULL &&
           ruct_cuda.cuDeviceGetCount(&count) == RUCT_CUDA_SUCCESS;
}

static const char *value_now(void)
{
    const char *value = getenv(VARIABLE);
    return value != NULL ? value : "unset";
}

void ruct_gpu_visibility_before_start(void)
{
    initialised_before = cuda_is_initialised();
}

void ruct_gpu_visibility_after_start(int rank)
{
    if (!initialised_before && cuda_is_initialised()) {
        own_rank = rank;
        snprintf(as_read, sizeof as_read, "%s", value_now());
        watching = true;
    }
}

void ruct_gpu_visibility_check(void)
{
    if (watching && strncmp(value_now(), as_read, sizeof as_read - 1) != 0 &&
        atomic_exchange(&watching, false)) {
        ruct_log("rank %d on %s set " VARIABLE " after MPI_Init, which has no effect: UCX had "
                 "initialised CUDA by then. Set it earlier, or use ructrun --gpus-per-rank or "
                 "RUCT_GPU_LINK=staged",
                 own_rank, ruct_host_name());
    }
}
