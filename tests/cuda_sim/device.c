/* Starting the driver, and what it says of its devices. */
#include "sim.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int sim_device_count;
static int physical[SIM_MAX_DEVICES];
static int peers[SIM_MAX_DEVICES];
static int peer_count;

int sim_physical_device(CUdevice device)
{
    return physical[device];
}

bool sim_device_reaches(CUdevice device, int physical_device)
{
    bool reaches = physical[device] == physical_device;
    for (int i = 0; i < peer_count; i++) {
        reaches |= peers[i] == physical_device;
    }
    return reaches;
}

/* As with the real driver, the list ends at its first entry that names no device. */
static int read_list(const char *list, long present, int *devices)
{
    int count = 0;
    while (count < present) {
        char *end = NULL;
        long number = list != NULL ? strtol(list, &end, 10) : count;
        if ((list != NULL && end == list) || number < 0 || number >= present) {
            break;
        }
        devices[count++] = (int)number;
        list = list != NULL ? end + (*end == ',') : NULL;
    }
    return count;
}

CUresult cuInit(unsigned Flags)
{
    SIM_ENTER(NOTHING);
    SIM_REQUIRE(Flags == 0, INVALID_VALUE);
    if (sim_device_count == 0) {
        const char *wanted = getenv("CUDA_SIM_DEVICES");
        long present = wanted != NULL ? strtol(wanted, NULL, 10) : 4;
        present = present < SIM_MAX_DEVICES ? present : SIM_MAX_DEVICES;
        peer_count = read_list(getenv("CUDA_SIM_PEERS"), present, peers);
        sim_device_count = read_list(getenv("CUDA_VISIBLE_DEVICES"), present, physical);
    }
    return sim_device_count > 0 ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDeviceGetCount(int *count)
{
    SIM_ENTER(INIT);
    *count = sim_device_count;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    SIM_ENTER_DEVICE(ordinal);
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    SIM_ENTER_DEVICE(dev);
    snprintf(name, (size_t)len, "Simulated GPU");
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice dev)
{
    SIM_ENTER_DEVICE(dev);
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    *uuid = (CUuuid){{(char)physical[dev]}};
    for (size_t i = 0; host[i] != '\0'; i++) {
        uuid->bytes[1 + i % 15] = (char)(uuid->bytes[1 + i % 15] * 31 + host[i]);
    }
    return CUDA_SUCCESS;
}

static int bus_of(CUdevice device)
{
    return 0xa0 + physical[device];
}

CUresult cuDeviceGetPCIBusId(char *pciBusId, int len, CUdevice dev)
{
    SIM_ENTER_DEVICE(dev);
    snprintf(pciBusId, (size_t)len, "0000:%02X:00.0", bus_of(dev));
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice dev)
{
    SIM_ENTER_DEVICE(dev);
    *bytes = SIM_DEVICE_BYTES;
    return CUDA_SUCCESS;
}

CUresult cuDeviceCanAccessPeer(int *canAccessPeer, CUdevice dev, CUdevice peerDev)
{
    SIM_ENTER_DEVICE(dev);
    SIM_REQUIRE(peerDev >= 0 && peerDev < sim_device_count, INVALID_DEVICE);
    *canAccessPeer = dev != peerDev && sim_device_reaches(dev, physical[peerDev]);
    return CUDA_SUCCESS;
}

/* What is not named here is 0, such as the ordering of a network card's writes. */
static int attribute_of(CUdevice device, CUdevice_attribute attribute)
{
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
        return 1024;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE:
        return 32;
    case CU_DEVICE_ATTRIBUTE_MAX_PITCH:
        return SIM_MAX_PITCH;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
        return 132;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
        return 9;
    case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID:
        return bus_of(device);
    case CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_FLUSH_WRITES_OPTIONS:
        return CU_FLUSH_GPU_DIRECT_RDMA_WRITES_OPTION_HOST;
    case CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY:
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
    case CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY:
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS:
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED:
        return 1;
    default:
        return 0;
    }
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    SIM_ENTER_DEVICE(dev);
    SIM_REQUIRE(attrib > 0 && attrib < CU_DEVICE_ATTRIBUTE_MAX, INVALID_VALUE);
    *pi = attribute_of(dev, attrib);
    return CUDA_SUCCESS;
}

CUresult cuFlushGPUDirectRDMAWrites(CUflushGPUDirectRDMAWritesTarget target,
                                    CUflushGPUDirectRDMAWritesScope scope)
{
    SIM_ENTER(CONTEXT);
    SIM_REQUIRE(target == CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TARGET_CURRENT_CTX &&
                    (scope == CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TO_OWNER ||
                     scope == CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TO_ALL_DEVICES),
                INVALID_VALUE);
    return CUDA_SUCCESS;
}
