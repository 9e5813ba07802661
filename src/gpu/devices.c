#include "gpu/devices.h"

#include "base/settings.h"
#include "gpu/loaded.h"

#include <dlfcn.h>
#include <hwloc.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

/* True also if the dynamic linker will not say where it searches. */
static bool is_on_library_path(const char *file)
{
    void *program = dlopen(NULL, RTLD_LAZY);
    Dl_serinfo size;
    Dl_serinfo *path = NULL;
    if (program == NULL || dlinfo(program, RTLD_DI_SERINFOSIZE, &size) != 0 ||
        (path = malloc(size.dls_size)) == NULL) {
        return true;
    }
    *path = size;
    bool found = dlinfo(program, RTLD_DI_SERINFO, path) != 0;
    const Dl_serpath *folders = path->dls_serpath;
    for (unsigned i = 0; i < path->dls_cnt && !found; i++) {
        char name[PATH_MAX];
        snprintf(name, sizeof name, "%s/%s", folders[i].dls_name, file);
        found = access(name, F_OK) == 0;
    }
    free(path);
    return found;
}

static bool driver_is_installed;

/* The second device is that of Windows' subsystem for Linux. */
static void look_for_driver(void)
{
    driver_is_installed = access("/dev/nvidiactl", F_OK) == 0 || access("/dev/dxg", F_OK) == 0 ||
                          is_on_library_path("libcuda.so.1");
}

bool ruct_gpu_driver_may_exist(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, look_for_driver);
    return driver_is_installed || (ruct_gpu_may_be_loaded() && ruct_gpu_driver_attach());
}

bool ruct_gpu_is_supported(void)
{
    int version = 0; /* The toolkit's stub, which is only for linking, gives none. */
    return ruct_gpu_driver_load() && ruct_gpu_driver_check() == RUCT_OK &&
           ruct_cuda.cuDriverGetVersion(&version) == RUCT_CUDA_SUCCESS;
}

/* Its place in a depth-first walk of the machine; UINT32_MAX if hwloc does not know it. */
static uint32_t index_in_tree(const char *bus_id)
{
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) != 0) {
        return UINT32_MAX;
    }
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL);
    /* The first would move the thread from CPU to CPU, and the second leaks; sysfs tells enough.
     * The plug-ins that open GPUs do nothing, because we ask for no OS devices. */
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "pci");
    hwloc_obj_t gpu = hwloc_topology_load(topology) == 0
                          ? hwloc_get_pcidev_by_busidstring(topology, bus_id)
                          : NULL;
    uint32_t index = gpu != NULL ? gpu->logical_index : UINT32_MAX;
    hwloc_topology_destroy(topology);
    return index;
}

/* "0000:3B:00.0" as a number. */
static uint32_t bus_number(const char *bus_id)
{
    char *end;
    unsigned long domain = strtoul(bus_id, &end, 16);
    unsigned long bus = *end == ':' ? strtoul(end + 1, &end, 16) : 0;
    unsigned long device = *end == ':' ? strtoul(end + 1, NULL, 16) : 0;
    return (uint32_t)(domain << 16 | bus << 8 | device);
}

uint64_t ruct_gpu_position(ruct_gpu_context *context)
{
    const char *bus_id = context->bus_id.text;
    if (context->position == 0 && bus_id[0] != '\0') {
        context->position = (uint64_t)index_in_tree(bus_id) << 32 | bus_number(bus_id);
    }
    return context->position;
}

static const char *link_name(bool by_ipc, bool through_ucx)
{
    int wanted = ruct_settings.gpu_link;
    return by_ipc && wanted == RUCT_GPU_LINK_AUTO          ? "ipc"
           : through_ucx && wanted != RUCT_GPU_LINK_STAGED ? "ucx"
                                                           : "staged";
}

static ruct_error describe_device(FILE *out, int ordinal, int count, bool through_ucx)
{
    int device;
    char name[128];
    ruct_gpu_bus_id own;
    size_t bytes;
    RUCT_TRY(RUCT_CUDA(cuDeviceGet, &device, ordinal));
    RUCT_TRY(RUCT_CUDA(cuDeviceGetName, name, sizeof name, device));
    RUCT_TRY(RUCT_CUDA(cuDeviceGetPCIBusId, own.text, sizeof own.text, device));
    RUCT_TRY(RUCT_CUDA(cuDeviceTotalMem_v2, &bytes, device));
    fprintf(out, "  GPU %d: %s, sm_%d%d, %zu MiB, at %s%s\n", ordinal, name,
            ruct_gpu_device_attribute(device, RUCT_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
            ruct_gpu_device_attribute(device, RUCT_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
            bytes / RUCT_MIB, own.text,
            ruct_gpu_device_attribute(device, RUCT_CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED)
                ? ", capable of GPUDirect RDMA"
                : "");

    /* On one host UCX has its CUDA module only on request. */
    bool ucx_on_host = through_ucx && ruct_settings.gpu_link == RUCT_GPU_LINK_UCX;
    fprintf(out, "    links:");
    for (int other = 0; other < count; other++) {
        int peer;
        int reaches = 1;
        ruct_gpu_bus_id theirs;
        RUCT_TRY(RUCT_CUDA(cuDeviceGet, &peer, other));
        RUCT_TRY(RUCT_CUDA(cuDeviceGetPCIBusId, theirs.text, sizeof theirs.text, peer));
        if (peer != device) {
            RUCT_TRY(RUCT_CUDA(cuDeviceCanAccessPeer, &reaches, device, peer));
        }
        fprintf(out, " GPU %d %s%s,", other, link_name(reaches, ucx_on_host),
                reaches && ruct_gpu_are_far_apart(&own, &theirs, INT_MAX)
                    ? " (through a host bridge)"
                    : "");
    }
    fprintf(out, " other hosts %s\n", link_name(false, through_ucx));
    return RUCT_OK;
}

static ruct_error describe_devices(FILE *out, bool through_ucx)
{
    int version;
    int count;
    if (!ruct_gpu_driver_load()) {
        return ruct_fail(RUCT_ERR_DEVICE, "this host has no CUDA driver (libcuda.so.1)");
    }
    RUCT_TRY(ruct_gpu_driver_check());
    RUCT_TRY(RUCT_CUDA(cuDriverGetVersion, &version));
    RUCT_TRY(RUCT_CUDA(cuInit, 0));
    RUCT_TRY(RUCT_CUDA(cuDeviceGetCount, &count));
    fprintf(out, "GPUs: %d, with a driver for CUDA %d.%d\n", count, version / 1000,
            version % 1000 / 10);
    for (int ordinal = 0; ordinal < count; ordinal++) {
        RUCT_TRY(describe_device(out, ordinal, count, through_ucx));
    }
    return RUCT_OK;
}

void ruct_gpu_describe(FILE *out, bool through_ucx)
{
    const char *targets = ruct_gpu_kernels_targets();
    fprintf(out, "GPU kernels: %s\n",
            targets != NULL ? targets : "none; built without nvcc, so device buffers are staged");
    if (describe_devices(out, through_ucx) != RUCT_OK) {
        fprintf(out, "GPUs: none; %s\n", ruct_error_message());
    }
    ruct_gpu_distance_finalize();
}
