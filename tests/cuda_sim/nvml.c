/* A libnvidia-ml.so.1 that knows only how the simulated GPUs are joined. It starts only if
 * CUDA_SIM_LINKS is set (control.h): UCX's CUDA module links against one, and would ask for more.
 */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    DRIVER_NOT_LOADED = 9,
    P2P_CAPS_INDEX_NVLINK = 2,
    P2P_STATUS_NOT_SUPPORTED = 5,
    TOPOLOGY_SINGLE = 10,
    TOPOLOGY_SYSTEM = 50,
};

int nvmlInit_v2(void)
{
    return getenv("CUDA_SIM_LINKS") != NULL ? 0 : DRIVER_NOT_LOADED;
}

int nvmlShutdown(void)
{
    return 0;
}

const char *nvmlErrorString(int result)
{
    (void)result;
    return "the simulated driver has no NVML";
}

/* A handle is the bus's number. */
int nvmlDeviceGetHandleByPciBusId_v2(const char *bus_id, void **device)
{
    *device = (void *)strtoul(bus_id + strlen("0000:"), NULL, 16);
    return 0;
}

int nvmlDeviceGetP2PStatus(void *a, void *b, int capability, int *status)
{
    const char *links = getenv("CUDA_SIM_LINKS");
    int has_nvlink = a != b && links != NULL && strcmp(links, "nvlink") == 0;
    *status = capability != P2P_CAPS_INDEX_NVLINK || has_nvlink ? 0 : P2P_STATUS_NOT_SUPPORTED;
    return 0;
}

int nvmlDeviceGetTopologyCommonAncestor(void *a, void *b, int *level)
{
    *level = (uintptr_t)a / 2 == (uintptr_t)b / 2 ? TOPOLOGY_SINGLE : TOPOLOGY_SYSTEM;
    return 0;
}
