/* Every kind of CUDA memory, and a vector whose sum over the ranks is known. */
#pragma once

#include "cuda_sim/control.h"
#include "support/allreduce_cases.h"

#include <cuda.h>
#include <dlfcn.h>

static inline void require_at(bool holds, const char *what, int line)
{
    if (!holds) {
        fprintf(stderr, "line %d: %s does not hold\n", line, what);
        MPI_Abort(MPI_COMM_WORLD, 1);
        abort();
    }
}

#define REQUIRE(condition) require_at((condition), #condition, __LINE__)
#define CU(call) REQUIRE((call) == CUDA_SUCCESS)

static int rank, ranks;
static CUdevice device;
static CUcontext context;

/* Ranks take the GPUs in turn, and share them if there are too few. */
static inline void device_start(void)
{
    int count;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    CU(cuInit(0));
    CU(cuDeviceGetCount(&count));
    CU(cuDeviceGet(&device, rank % count));
    CU(cuDevicePrimaryCtxRetain(&context, device));
    CU(cuCtxSetCurrent(context));
}

static inline CUcontext create_context(void)
{
    CUcontext made;
#if CUDA_VERSION >= 13000
    CU(cuCtxCreate(&made, NULL, 0, device));
#else
    CU(cuCtxCreate(&made, 0, device));
#endif
    return made;
}

/* NULL on a real driver. */
static inline const cuda_sim_controls *simulator(void)
{
    return dlsym(RTLD_DEFAULT, "cuda_sim_control");
}

/* It may return before the bytes have arrived; MPI must wait for the default stream. */
static inline void device_put(void *buffer, const void *host, size_t bytes)
{
    CU(cuMemcpy((uintptr_t)buffer, (uintptr_t)host, bytes));
}

static inline void device_get(void *host, const void *buffer, size_t bytes)
{
    CU(cuMemcpy((uintptr_t)host, (uintptr_t)buffer, bytes));
}

static inline void *device_allocate(size_t bytes)
{
    CUdeviceptr address;
    CU(cuMemAlloc(&address, bytes));
    return (void *)address;
}

static inline void device_release(void *buffer)
{
    CU(cuMemFree((uintptr_t)buffer));
}

static inline void *managed_allocate(size_t bytes)
{
    CUdeviceptr address;
    CU(cuMemAllocManaged(&address, bytes, CU_MEM_ATTACH_GLOBAL));
    return (void *)address;
}

static inline void *pinned_allocate(size_t bytes)
{
    void *buffer;
    CU(cuMemAllocHost(&buffer, bytes));
    return buffer;
}

static inline void pinned_release(void *buffer)
{
    CU(cuMemFreeHost(buffer));
}

static inline void *pool_allocate(size_t bytes)
{
    CUdeviceptr address;
    CU(cuMemAllocAsync(&address, bytes, NULL));
    return (void *)address;
}

static inline void pool_release(void *buffer)
{
    CU(cuMemFreeAsync((uintptr_t)buffer, NULL));
}

static inline size_t vmm_granule(CUmemAllocationProp *wanted)
{
    size_t granule;
    *wanted = (CUmemAllocationProp){.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                    .location = {CU_MEM_LOCATION_TYPE_DEVICE, device}};
    CU(cuMemGetAllocationGranularity(&granule, wanted, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    return granule;
}

/* Each granule is an allocation of its own, so a large buffer spans several. */
static inline void *vmm_allocate(size_t bytes)
{
    CUmemAllocationProp wanted;
    size_t granule = vmm_granule(&wanted);
    size_t size = (bytes + granule - 1) / granule * granule;
    CUdeviceptr address;
    CU(cuMemAddressReserve(&address, size, 0, 0, 0));
    for (size_t at = 0; at < size; at += granule) {
        CUmemGenericAllocationHandle memory;
        CU(cuMemCreate(&memory, granule, &wanted, 0));
        CU(cuMemMap(address + at, granule, 0, memory, 0));
        CU(cuMemRelease(memory));
    }
    CUmemAccessDesc access = {wanted.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CU(cuMemSetAccess(address, size, &access, 1));
    return (void *)address;
}

static inline void vmm_release(void *buffer)
{
    size_t size;
    CU(cuCtxSynchronize());
    CU(cuPointerGetAttribute(&size, CU_POINTER_ATTRIBUTE_RANGE_SIZE, (uintptr_t)buffer));
    CU(cuMemUnmap((uintptr_t)buffer, size));
    CU(cuMemAddressFree((uintptr_t)buffer, size));
}

static inline const case_memory *memory_named(const char *name)
{
    static const struct {
        const char *name;
        case_memory memory;
    } kinds[] = {
        {"device", {device_allocate, device_release, device_put, device_get}},
        {"managed", {managed_allocate, device_release, device_put, device_get}},
        {"pool", {pool_allocate, pool_release, device_put, device_get}},
        {"vmm", {vmm_allocate, vmm_release, device_put, device_get}},
        {"pinned", {pinned_allocate, pinned_release, case_host_copy, case_host_copy}},
    };
    for (size_t i = 0; i < sizeof kinds / sizeof kinds[0]; i++) {
        if (strcmp(name, kinds[i].name) == 0) {
            return &kinds[i].memory;
        }
    }
    REQUIRE(strcmp(name, "host") == 0);
    return &case_host_memory;
}

/* Element i of rank r is (r + 1) (i + salt), so no two chunks or calls look alike. */
static inline void vector_fill(unsigned *buffer, int count, unsigned salt)
{
    unsigned *host = malloc((size_t)count * sizeof *host);
    REQUIRE(host != NULL);
    for (int i = 0; i < count; i++) {
        host[i] = (unsigned)(rank + 1) * ((unsigned)i + salt);
    }
    device_put(buffer, host, (size_t)count * sizeof *host);
    free(host);
}

static inline unsigned *vector_new(int count, unsigned salt)
{
    unsigned *buffer = device_allocate((size_t)count * sizeof *buffer);
    vector_fill(buffer, count, salt);
    return buffer;
}

static inline void vector_require_sum(const unsigned *buffer, int count, unsigned salt)
{
    unsigned *host = malloc((size_t)count * sizeof *host);
    REQUIRE(host != NULL);
    device_get(host, buffer, (size_t)count * sizeof *host);
    for (int i = 0; i < count; i++) {
        REQUIRE(host[i] == (unsigned)(ranks * (ranks + 1) / 2) * ((unsigned)i + salt));
    }
    free(host);
}

static inline int vector_sum(unsigned *buffer, int count)
{
    return MPI_Allreduce(MPI_IN_PLACE, buffer, count, MPI_UNSIGNED, MPI_SUM, MPI_COMM_WORLD);
}
