/* Virtual memory management: reserving addresses, and mapping physical memory to them. */
#include "sim.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* A granule's state is this bit, and one for each device that has been given access. */
#define MAPPED (1U << SIM_MAX_DEVICES)

typedef struct {
    CUmemAllocationProp properties;
    size_t size;
    int file;
} physical_memory;

static bool is_accessible(const sim_region *region, size_t granule, CUdevice device)
{
    return (region->granules[granule] & (device >= 0 ? 1U << device : MAPPED - 1)) != 0;
}

bool sim_virtual_span(const sim_region *region, uint64_t address, CUdevice device, uint64_t *start,
                      size_t *size)
{
    size_t first = (address - region->start) / SIM_GRANULE;
    size_t end = first;
    while (end < region->size / SIM_GRANULE && is_accessible(region, end, device)) {
        end++;
    }
    *start = region->start + first * SIM_GRANULE;
    *size = (end - first) * SIM_GRANULE;
    return end > first;
}

/* Finds the reservation that holds these whole granules, all of them mapped or all not. */
static CUresult find_granules(uint64_t address, size_t size, bool mapped, sim_region **region,
                              unsigned **granules)
{
    *region = sim_region_at(address);
    SIM_REQUIRE(*region != NULL && (*region)->kind == SIM_RESERVED && size > 0 &&
                    (address | size) % SIM_GRANULE == 0 &&
                    size <= (*region)->start + (*region)->size - address,
                INVALID_VALUE);
    *granules = (*region)->granules + (address - (*region)->start) / SIM_GRANULE;
    for (size_t i = 0; i < size / SIM_GRANULE; i++) {
        SIM_REQUIRE(((*granules)[i] != 0) == mapped, INVALID_VALUE);
    }
    return CUDA_SUCCESS;
}

CUresult cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *prop,
                                       CUmemAllocationGranularity_flags option)
{
    (void)option;
    SIM_ENTER_DEVICE(prop->location.id);
    *granularity = SIM_GRANULE;
    return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
                     const CUmemAllocationProp *prop, unsigned long long flags)
{
    SIM_ENTER_DEVICE(prop->location.id);
    SIM_REQUIRE(flags == 0 && size > 0 && size % SIM_GRANULE == 0, INVALID_VALUE);
    SIM_REQUIRE(prop->location.type == CU_MEM_LOCATION_TYPE_DEVICE &&
                    prop->requestedHandleTypes <= CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
                NOT_SUPPORTED);
    physical_memory *memory = sim_new_handle(sizeof *memory);
    *memory = (physical_memory){*prop, size, memfd_create("cuda_sim", MFD_CLOEXEC)};
    SIM_REQUIRE(ftruncate(memory->file, (off_t)size) == 0, OUT_OF_MEMORY);
    *handle = (uintptr_t)memory;
    return CUDA_SUCCESS;
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp *prop,
                                                CUmemGenericAllocationHandle handle)
{
    SIM_ENTER(INIT);
    *prop = ((const physical_memory *)handle)->properties;
    return CUDA_SUCCESS;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    SIM_ENTER(INIT);
    physical_memory *memory = (physical_memory *)handle;
    SIM_REQUIRE(memory != NULL && memory->file >= 0, INVALID_VALUE);
    close(memory->file);
    memory->file = -1;
    return CUDA_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr *ptr, size_t size, size_t alignment, CUdeviceptr addr,
                             unsigned long long flags)
{
    (void)addr;
    SIM_ENTER(INIT);
    SIM_REQUIRE(flags == 0 && size % SIM_GRANULE == 0 && alignment <= SIM_GRANULE, INVALID_VALUE);
    sim_region *region = NULL;
    SIM_TRY(sim_region_create(SIM_RESERVED, size, &region));
    region->granules = calloc(size / SIM_GRANULE, sizeof *region->granules);
    SIM_REQUIRE(region->granules != NULL, OUT_OF_MEMORY);
    *ptr = region->start;
    return CUDA_SUCCESS;
}

CUresult cuMemAddressFree(CUdeviceptr ptr, size_t size)
{
    SIM_ENTER(INIT);
    sim_region *region = NULL;
    unsigned *granules = NULL;
    SIM_TRY(find_granules(ptr, size, false, &region, &granules));
    SIM_REQUIRE(size == region->size, INVALID_VALUE);
    sim_region_destroy(region);
    return CUDA_SUCCESS;
}

static CUresult remap(const sim_region *region, uint64_t address, size_t size, int file)
{
    int flags = MAP_FIXED | (file >= 0 ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS);
    char *bytes = region->bytes + (address - region->start);
    SIM_REQUIRE(mmap(bytes, size, PROT_READ | PROT_WRITE, flags, file, 0) != MAP_FAILED,
                OUT_OF_MEMORY);
    return CUDA_SUCCESS;
}

CUresult cuMemMap(CUdeviceptr ptr, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags)
{
    SIM_ENTER(INIT);
    const physical_memory *memory = (const physical_memory *)handle;
    SIM_REQUIRE(flags == 0 && offset == 0 && memory->file >= 0 && size <= memory->size,
                INVALID_VALUE);
    sim_region *region = NULL;
    unsigned *granules = NULL;
    SIM_TRY(find_granules(ptr, size, false, &region, &granules));
    region->device = memory->properties.location.id;
    for (size_t i = 0; i < size / SIM_GRANULE; i++) {
        granules[i] = MAPPED;
    }
    return remap(region, ptr, size, memory->file);
}

CUresult cuMemUnmap(CUdeviceptr ptr, size_t size)
{
    SIM_ENTER(INIT);
    sim_region *region = NULL;
    unsigned *granules = NULL;
    SIM_TRY(find_granules(ptr, size, true, &region, &granules));
    for (size_t i = 0; i < size / SIM_GRANULE; i++) {
        granules[i] = 0;
    }
    return remap(region, ptr, size, -1);
}

CUresult cuMemSetAccess(CUdeviceptr ptr, size_t size, const CUmemAccessDesc *desc, size_t count)
{
    SIM_ENTER(INIT);
    sim_region *region = NULL;
    unsigned *granules = NULL;
    SIM_TRY(find_granules(ptr, size, true, &region, &granules));
    for (const CUmemAccessDesc *rule = desc; rule < desc + count; rule++) {
        SIM_REQUIRE(rule->location.id >= 0 && rule->location.id < sim_device_count, INVALID_DEVICE);
        unsigned bit = 1U << rule->location.id;
        for (size_t i = 0; i < size / SIM_GRANULE; i++) {
            granules[i] = rule->flags != 0 ? granules[i] | bit : granules[i] & ~bit;
        }
    }
    return CUDA_SUCCESS;
}
