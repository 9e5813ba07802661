/* Allocations, and what the driver says of a pointer. */
#include "sim.h"

#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

/* New memory starts with this much junk; filling all of it would slow the tests. */
#define JUNK_BYTES ((size_t)64 << 10)

size_t sim_device_bytes;

static sim_region *regions; /* By address. */
static size_t region_count;
static unsigned long long last_id;

/* The device addresses that were freed last. Like the real driver, we give them out again. */
static struct {
    char *start;
    size_t size; /* 0 if the entry is empty. */
} vacated[16];

/* The number of regions that start at or before the address. */
static size_t position_of(uint64_t address)
{
    size_t low = 0;
    for (size_t high = region_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (regions[middle].start <= address) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

sim_region *sim_region_at(uint64_t address)
{
    size_t at = position_of(address);
    return at > 0 && address - regions[at - 1].start < regions[at - 1].size ? &regions[at - 1]
                                                                            : NULL;
}

sim_region *sim_region_imported(uint64_t inode, CUdevice device)
{
    for (sim_region *region = regions; region_count > 0 && region < regions + region_count;
         region++) {
        if (region->kind == SIM_IMPORTED && region->inode == inode && region->device == device) {
            return region;
        }
    }
    return NULL;
}

static sim_region *add_region(sim_kind kind, void *start, char *bytes, size_t size)
{
    size_t at = position_of((uintptr_t)start);
    sim_region *grown = realloc(regions, (region_count + 1) * sizeof *regions);
    if (grown == NULL) {
        sim_violation("out of memory");
    }
    regions = grown;
    memmove(regions + at + 1, regions + at, (region_count++ - at) * sizeof *regions);
    CUcontext context = sim_current();
    regions[at] = (sim_region){
        .start = (uintptr_t)start,
        .size = size,
        .bytes = bytes,
        .kind = kind,
        .context = kind == SIM_POOL || kind == SIM_RESERVED ? NULL : context,
        .device = context != NULL ? context->device : 0,
        .id = ++last_id,
        .file = -1,
    };
    return &regions[at];
}

static char *map(size_t size, int protection, size_t alignment)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t slack = alignment > page ? alignment : 0;
    char *start =
        mmap(NULL, size + slack, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) {
        return NULL;
    }
    size_t before = slack > 0 ? -(uintptr_t)start % alignment : 0;
    munmap(start, before);
    munmap(start + before + size, slack - before);
    return start + before;
}

static void vacate_addresses(char *start, size_t size)
{
    static size_t turn;
    size_t at = turn++ % (sizeof vacated / sizeof vacated[0]);
    if (vacated[at].size > 0) {
        munmap(vacated[at].start, vacated[at].size);
    }
    vacated[at].start = start;
    vacated[at].size = size;
}

static char *take_addresses(size_t size, size_t alignment)
{
    for (size_t at = 0; alignment == 0 && at < sizeof vacated / sizeof vacated[0]; at++) {
        if (vacated[at].size == size) {
            vacated[at].size = 0;
            return vacated[at].start;
        }
    }
    return map(size, PROT_NONE, alignment);
}

CUresult sim_region_create(sim_kind kind, size_t size, sim_region **region)
{
    SIM_REQUIRE(size > 0, INVALID_VALUE);
    SIM_REQUIRE(kind == SIM_RESERVED || size <= SIM_DEVICE_BYTES - sim_device_bytes, OUT_OF_MEMORY);
    char *bytes = map(size, PROT_READ | PROT_WRITE, 0);
    SIM_REQUIRE(bytes != NULL, OUT_OF_MEMORY);
    bool hidden = kind != SIM_MANAGED && kind != SIM_PINNED;
    char *start = hidden ? take_addresses(size, kind == SIM_RESERVED ? SIM_GRANULE : 0) : bytes;
    if (start == NULL) {
        munmap(bytes, size);
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    memset(bytes, 0xa5, size < JUNK_BYTES ? size : JUNK_BYTES);
    sim_device_bytes += kind == SIM_DEVICE ? size : 0;
    *region = add_region(kind, start, bytes, size);
    return CUDA_SUCCESS;
}

void sim_region_destroy(sim_region *region)
{
    if (region->kind != SIM_REGISTERED) {
        munmap(region->bytes, region->size);
    }
    if (region->start != (uintptr_t)region->bytes) {
        vacate_addresses((char *)region->start, region->size);
    }
    if (region->file >= 0) {
        close(region->file);
    }
    free(region->granules);
    sim_device_bytes -= region->kind == SIM_DEVICE ? region->size : 0;
    memmove(region, region + 1, (size_t)(regions + --region_count - region) * sizeof *region);
}

void sim_memory_destroy_all(CUcontext context)
{
    for (size_t at = region_count; at > 0; at--) {
        if (regions[at - 1].context == context) {
            sim_region_destroy(&regions[at - 1]);
        }
    }
}

char *sim_memory_resolve(uint64_t address, size_t size)
{
    const sim_region *region = sim_region_at(address);
    if (region == NULL) {
        return (char *)address;
    }
    uint64_t start = region->start;
    size_t valid = region->size;
    if (region->kind == SIM_RESERVED && !sim_virtual_span(region, address, -1, &start, &valid)) {
        return NULL;
    }
    return size <= start + valid - address ? region->bytes + (address - region->start) : NULL;
}

static CUresult allocate(sim_kind kind, size_t size, CUdeviceptr *address)
{
    sim_region *region = NULL;
    SIM_TRY(sim_region_create(kind, size, &region));
    *address = region->start;
    return CUDA_SUCCESS;
}

/* `kinds` has a bit for each kind that the call may free. */
static CUresult release(uint64_t address, unsigned kinds)
{
    sim_region *region = sim_region_at(address);
    SIM_REQUIRE(region != NULL && region->start == address && (kinds & 1U << region->kind) != 0,
                INVALID_VALUE);
    if (region->context != NULL) {
        sim_streams_drain(region->context);
    }
    /* Importers hold a shared lock. */
    if (region->file >= 0 && sim_is_strict() && flock(region->file, LOCK_EX | LOCK_NB) != 0) {
        sim_violation("memory was freed while another process had it mapped");
    }
    sim_region_destroy(region);
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize)
{
    SIM_ENTER(CONTEXT);
    return allocate(SIM_DEVICE, bytesize, dptr);
}

CUresult cuMemAllocPitch(CUdeviceptr *dptr, size_t *pPitch, size_t WidthInBytes, size_t Height,
                         unsigned ElementSizeBytes)
{
    (void)ElementSizeBytes;
    *pPitch = (WidthInBytes + 511) / 512 * 512;
    return cuMemAlloc(dptr, *pPitch * Height);
}

CUresult cuMemAllocManaged(CUdeviceptr *dptr, size_t bytesize, unsigned flags)
{
    SIM_ENTER(CONTEXT);
    SIM_REQUIRE(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST, INVALID_VALUE);
    return allocate(SIM_MANAGED, bytesize, dptr);
}

CUresult cuMemFree(CUdeviceptr dptr)
{
    SIM_ENTER(INIT);
    return dptr == 0 ? CUDA_SUCCESS
                     : release(dptr, 1U << SIM_DEVICE | 1U << SIM_MANAGED | 1U << SIM_POOL);
}

CUresult cuMemGetInfo(size_t *free, size_t *total)
{
    SIM_ENTER(CONTEXT);
    *free = SIM_DEVICE_BYTES - sim_device_bytes;
    *total = SIM_DEVICE_BYTES;
    return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **pp, size_t bytesize, unsigned Flags)
{
    SIM_ENTER(CONTEXT);
    SIM_REQUIRE(Flags < 8, INVALID_VALUE);
    CUdeviceptr address = 0;
    SIM_TRY(allocate(SIM_PINNED, bytesize, &address));
    *pp = (void *)address;
    return CUDA_SUCCESS;
}

CUresult cuMemAllocHost(void **pp, size_t bytesize)
{
    return cuMemHostAlloc(pp, bytesize, 0);
}

CUresult cuMemFreeHost(void *p)
{
    SIM_ENTER(INIT);
    return release((uintptr_t)p, 1U << SIM_PINNED);
}

CUresult cuMemHostRegister(void *p, size_t bytesize, unsigned Flags)
{
    (void)Flags;
    SIM_ENTER(CONTEXT);
    SIM_REQUIRE(p != NULL && bytesize > 0, INVALID_VALUE);
    uintptr_t start = (uintptr_t)p;
    SIM_REQUIRE(sim_region_at(start) == NULL &&
                    position_of(start) == position_of(start + bytesize - 1),
                HOST_MEMORY_ALREADY_REGISTERED);
    add_region(SIM_REGISTERED, p, p, bytesize);
    return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void *p)
{
    SIM_ENTER(INIT);
    SIM_REQUIRE(release((uintptr_t)p, 1U << SIM_REGISTERED) == CUDA_SUCCESS,
                HOST_MEMORY_NOT_REGISTERED);
    return CUDA_SUCCESS;
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *pdptr, void *p, unsigned Flags)
{
    SIM_ENTER(CONTEXT);
    const sim_region *region = sim_region_at((uintptr_t)p);
    SIM_REQUIRE(Flags == 0 && region != NULL && !sim_region_is_on_device(region), INVALID_VALUE);
    *pdptr = (uintptr_t)p;
    return CUDA_SUCCESS;
}

struct CUmemPoolHandle_st {
    CUdevice device;
};

static CUmemoryPool pool_of(CUdevice device)
{
    static struct CUmemPoolHandle_st pools[SIM_MAX_DEVICES];
    pools[device].device = device;
    return &pools[device];
}

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool_out, CUdevice dev)
{
    SIM_ENTER_DEVICE(dev);
    *pool_out = pool_of(dev);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetMemPool(CUmemoryPool *pool, CUdevice dev)
{
    return cuDeviceGetDefaultMemPool(pool, dev);
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *poolProps)
{
    return cuDeviceGetDefaultMemPool(pool, poolProps->location.id);
}

CUresult cuMemPoolDestroy(CUmemoryPool pool)
{
    SIM_ENTER(INIT);
    return pool != NULL ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *dptr, size_t bytesize, CUmemoryPool pool,
                                 CUstream hStream)
{
    SIM_ENTER(INIT);
    SIM_TRY(sim_stream_resolve(&hStream));
    SIM_TRY(allocate(SIM_POOL, bytesize, dptr));
    sim_region_at(*dptr)->device = pool->device;
    return CUDA_SUCCESS;
}

CUresult cuMemAllocAsync(CUdeviceptr *dptr, size_t bytesize, CUstream hStream)
{
    SIM_ENTER(INIT);
    SIM_TRY(sim_stream_resolve(&hStream));
    return cuMemAllocFromPoolAsync(dptr, bytesize, pool_of(sim_stream_context(hStream)->device),
                                   hStream);
}

CUresult cuMemFreeAsync(CUdeviceptr dptr, CUstream hStream)
{
    SIM_TRY(cuStreamSynchronize(hStream));
    return cuMemFree(dptr);
}

CUresult cuMemGetAddressRange(CUdeviceptr *pbase, size_t *psize, CUdeviceptr dptr)
{
    SIM_ENTER(CONTEXT);
    const sim_region *region = sim_region_at(dptr);
    SIM_REQUIRE(region != NULL, NOT_FOUND);
    if (pbase != NULL) {
        *pbase = region->start;
    }
    if (psize != NULL) {
        *psize = region->size;
    }
    return CUDA_SUCCESS;
}

/* A pointer that the driver does not know has the attributes of `region` NULL. */
static CUresult answer(const sim_region *region, uint64_t address, CUpointer_attribute attribute,
                       void *data)
{
    static const sim_region unknown = {.kind = SIM_REGISTERED, .device = CU_DEVICE_INVALID};
    const sim_region *of = region != NULL ? region : &unknown;
    unsigned type = sim_region_is_on_device(of) ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        *(CUcontext *)data = of->context;
        break;
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        *(unsigned *)data = region != NULL ? type : 0;
        break;
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        *(CUdeviceptr *)data = region != NULL ? address : 0;
        break;
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        *(uintptr_t *)data = of->start == (uintptr_t)of->bytes ? address : 0;
        break;
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
        *(unsigned long long *)data = of->id;
        break;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        *(unsigned *)data = of->kind == SIM_MANAGED;
        break;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        *(int *)data = of->device;
        break;
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
        *(unsigned *)data = of->kind == SIM_DEVICE;
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        *(CUdeviceptr *)data = of->start;
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        *(size_t *)data = of->size;
        break;
    case CU_POINTER_ATTRIBUTE_MAPPED:
    case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS:
        *(unsigned *)data = region != NULL && attribute == CU_POINTER_ATTRIBUTE_MAPPED;
        break;
    case CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES:
        *(uint64_t *)data = 0;
        break;
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
        *(CUmemoryPool *)data = of->kind == SIM_POOL ? pool_of(of->device) : NULL;
        break;
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttributes(unsigned numAttributes, CUpointer_attribute *attributes,
                                void **data, CUdeviceptr ptr)
{
    SIM_ENTER(INIT);
    const sim_region *region = sim_region_at(ptr);
    for (unsigned i = 0; i < numAttributes; i++) {
        SIM_TRY(answer(region, ptr, attributes[i], data[i]));
    }
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *data, CUpointer_attribute attribute, CUdeviceptr ptr)
{
    SIM_ENTER(INIT);
    const sim_region *region = sim_region_at(ptr);
    SIM_REQUIRE(region != NULL, INVALID_VALUE);
    return answer(region, ptr, attribute, data);
}

CUresult cuPointerSetAttribute(const void *value, CUpointer_attribute attribute, CUdeviceptr ptr)
{
    SIM_ENTER(INIT);
    SIM_REQUIRE(value != NULL && attribute == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS &&
                    sim_region_at(ptr) != NULL,
                INVALID_VALUE);
    return CUDA_SUCCESS;
}
