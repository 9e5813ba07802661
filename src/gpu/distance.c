#include "gpu/distance.h"

#include "base/compiler.h"

#include <dlfcn.h>
#include <string.h>

/* From nvml.h. NVML comes with the driver, and sees the GPUs that CUDA_VISIBLE_DEVICES hides. */
enum {
    NVML_SUCCESS = 0,
    NVML_P2P_STATUS_OK = 0,
    NVML_P2P_CAPS_INDEX_NVLINK = 2,
    NVML_TOPOLOGY_HOSTBRIDGE = 30,
};

typedef struct nvmlDevice_st *nvml_device;

static struct {
    bool tried;
    bool running;
    int (*init)(void);
    int (*shutdown)(void);
    int (*find)(const char *, nvml_device *);
    int (*p2p_status)(nvml_device, nvml_device, int, int *);
    int (*common_ancestor)(nvml_device, nvml_device, int *);
} nvml;

/* The ring asks in every call, and NVML is slow to answer. */
static struct {
    ruct_gpu_bus_id a;
    ruct_gpu_bus_id b;
    bool far;
} answers[64];
static size_t answer_count;

static bool resolve(void *library, const char *symbol, void *function)
{
    void *address = dlsym(library, symbol);
    memcpy(function, (void *)&address, sizeof address);
    return address != NULL;
}

static bool start_nvml(void)
{
    if (!nvml.tried) {
        nvml.tried = true;
        void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
        nvml.running = library != NULL && resolve(library, "nvmlInit_v2", (void *)&nvml.init) &&
                       resolve(library, "nvmlShutdown", (void *)&nvml.shutdown) &&
                       resolve(library, "nvmlDeviceGetHandleByPciBusId_v2", (void *)&nvml.find) &&
                       resolve(library, "nvmlDeviceGetP2PStatus", (void *)&nvml.p2p_status) &&
                       resolve(library, "nvmlDeviceGetTopologyCommonAncestor",
                               (void *)&nvml.common_ancestor) &&
                       nvml.init() == NVML_SUCCESS;
    }
    return nvml.running;
}

static bool ask_nvml(const ruct_gpu_bus_id *a, const ruct_gpu_bus_id *b)
{
    nvml_device first;
    nvml_device second;
    int nvlink;
    int level;
    return start_nvml() && nvml.find(a->text, &first) == NVML_SUCCESS &&
           nvml.find(b->text, &second) == NVML_SUCCESS &&
           nvml.p2p_status(first, second, NVML_P2P_CAPS_INDEX_NVLINK, &nvlink) == NVML_SUCCESS &&
           nvlink != NVML_P2P_STATUS_OK &&
           nvml.common_ancestor(first, second, &level) == NVML_SUCCESS &&
           level >= NVML_TOPOLOGY_HOSTBRIDGE;
}

/* NCCL, whose rule this file follows, makes the same exception. */
static bool host_bridge_is_fast(int gpus)
{
#ifdef __x86_64__
    return gpus <= 2 && __builtin_cpu_is("amd");
#else
    (void)gpus;
    return false;
#endif
}

static bool equal(const ruct_gpu_bus_id *a, const ruct_gpu_bus_id *b)
{
    return strcmp(a->text, b->text) == 0;
}

bool ruct_gpu_are_far_apart(const ruct_gpu_bus_id *a, const ruct_gpu_bus_id *b, int gpus)
{
    if (equal(a, b) || host_bridge_is_fast(gpus)) {
        return false;
    }
    for (size_t i = 0; i < RUCT_MIN(answer_count, RUCT_LENGTH(answers)); i++) {
        if (equal(&answers[i].a, a) && equal(&answers[i].b, b)) {
            return answers[i].far;
        }
    }
    size_t at = answer_count++ % RUCT_LENGTH(answers);
    answers[at].a = *a;
    answers[at].b = *b;
    return answers[at].far = ask_nvml(a, b);
}

void ruct_gpu_distance_finalize(void)
{
    if (nvml.running) {
        nvml.shutdown();
    }
    nvml.tried = nvml.running = false;
}
