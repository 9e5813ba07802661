/* Copies and fills. Even the "synchronous" ones return as early as CUDA allows them to. */
#include "sim.h"

#include <string.h>

typedef struct {
    uint64_t address;
    size_t pitch;
} side;

typedef struct {
    sim_work work;
    side to;
    side from;
    size_t width;
    size_t height;
    char staged[]; /* Pageable memory is read at once, so its owner may change it. */
} copy_work;

static char *resolve(side of, size_t width, size_t height)
{
    return sim_memory_resolve(of.address, (height - 1) * of.pitch + width);
}

static void copy_rows(char *to, size_t to_pitch, const char *from, size_t from_pitch, size_t width,
                      size_t height)
{
    if (to == NULL || from == NULL) {
        sim_violation("memory was freed while a copy was queued");
    }
    for (size_t row = 0; row < height; row++) {
        memmove(to + row * to_pitch, from + row * from_pitch, width);
    }
}

static void run_copy(sim_work *work, CUcontext context)
{
    (void)context;
    const copy_work *copy = (const copy_work *)work;
    copy_rows(resolve(copy->to, copy->width, copy->height), copy->to.pitch,
              resolve(copy->from, copy->width, copy->height), copy->from.pitch, copy->width,
              copy->height);
}

static bool is_on_device(uint64_t address)
{
    return sim_region_is_on_device(sim_region_at(address));
}

static CUresult queue_copy(side to, side from, size_t width, size_t height, CUstream stream)
{
    SIM_TRY(sim_stream_resolve(&stream));
    if (width == 0 || height == 0) {
        return CUDA_SUCCESS;
    }
    SIM_REQUIRE(resolve(to, width, height) != NULL && resolve(from, width, height) != NULL,
                INVALID_VALUE);
    bool stages = sim_region_at(from.address) == NULL && is_on_device(to.address);
    if (is_on_device(to.address) != is_on_device(from.address)) {
        sim_counts.host_bytes += width * height;
    }
    copy_work *copy = sim_work_new(sizeof *copy + (stages ? width * height : 0), run_copy);
    copy->to = to;
    copy->from = stages ? (side){(uintptr_t)copy->staged, width} : from;
    copy->width = width;
    copy->height = height;
    if (stages) {
        copy_rows(copy->staged, width, (const char *)from.address, from.pitch, width, height);
    }
    sim_stream_add(stream, &copy->work);
    return CUDA_SUCCESS;
}

/* Between devices, and from pageable memory to a device, the copy may still be under way. */
static CUresult copy_now(side to, side from, size_t width, size_t height)
{
    CUstream stream = NULL;
    SIM_TRY(sim_stream_resolve(&stream));
    const sim_region *source = sim_region_at(from.address);
    bool early =
        is_on_device(to.address) && sim_region_at(to.address)->kind != SIM_MANAGED &&
        (source == NULL || (sim_region_is_on_device(source) && source->kind != SIM_MANAGED));
    if (source == NULL) {
        SIM_TRY(sim_stream_drain(stream));
    }
    SIM_TRY(queue_copy(to, from, width, height, stream));
    sim_counts.blocking_waits += !early;
    return early ? CUDA_SUCCESS : sim_stream_drain(stream);
}

static side at(uint64_t address)
{
    return (side){address, 0};
}

static side host(const void *address)
{
    return at((uintptr_t)address);
}

#define REQUIRE_KNOWN(address, size) \
    SIM_REQUIRE((size) == 0 || sim_region_at(address) != NULL, INVALID_VALUE)

CUresult cuMemcpy(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount)
{
    SIM_ENTER(CONTEXT);
    return copy_now(at(dst), at(src), ByteCount, 1);
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream hStream)
{
    SIM_ENTER(CONTEXT);
    return queue_copy(at(dst), at(src), ByteCount, 1, hStream);
}

CUresult cuMemcpyHtoD(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount)
{
    SIM_ENTER(CONTEXT);
    REQUIRE_KNOWN(dstDevice, ByteCount);
    return copy_now(at(dstDevice), host(srcHost), ByteCount, 1);
}

CUresult cuMemcpyDtoH(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount)
{
    SIM_ENTER(CONTEXT);
    REQUIRE_KNOWN(srcDevice, ByteCount);
    return copy_now(host(dstHost), at(srcDevice), ByteCount, 1);
}

CUresult cuMemcpyDtoD(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount)
{
    SIM_ENTER(CONTEXT);
    REQUIRE_KNOWN(dstDevice, ByteCount);
    REQUIRE_KNOWN(srcDevice, ByteCount);
    return copy_now(at(dstDevice), at(srcDevice), ByteCount, 1);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount,
                           CUstream hStream)
{
    SIM_ENTER(CONTEXT);
    REQUIRE_KNOWN(dstDevice, ByteCount);
    return queue_copy(at(dstDevice), host(srcHost), ByteCount, 1, hStream);
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream)
{
    SIM_ENTER(CONTEXT);
    REQUIRE_KNOWN(srcDevice, ByteCount);
    return queue_copy(host(dstHost), at(srcDevice), ByteCount, 1, hStream);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount,
                           CUstream hStream)
{
    SIM_ENTER(INIT);
    REQUIRE_KNOWN(dstDevice, ByteCount);
    REQUIRE_KNOWN(srcDevice, ByteCount);
    return queue_copy(at(dstDevice), at(srcDevice), ByteCount, 1, hStream);
}

CUresult cuMemcpyPeer(CUdeviceptr dstDevice, CUcontext dstContext, CUdeviceptr srcDevice,
                      CUcontext srcContext, size_t ByteCount)
{
    SIM_REQUIRE(dstContext != NULL && srcContext != NULL, INVALID_CONTEXT);
    return cuMemcpyDtoD(dstDevice, srcDevice, ByteCount);
}

CUresult cuMemcpyPeerAsync(CUdeviceptr dstDevice, CUcontext dstContext, CUdeviceptr srcDevice,
                           CUcontext srcContext, size_t ByteCount, CUstream hStream)
{
    SIM_REQUIRE(dstContext != NULL && srcContext != NULL, INVALID_CONTEXT);
    return cuMemcpyDtoDAsync(dstDevice, srcDevice, ByteCount, hStream);
}

static CUresult plane(CUmemorytype type, const void *near, CUdeviceptr far, size_t x, size_t y,
                      size_t pitch, size_t width, side *found)
{
    SIM_REQUIRE(type != CU_MEMORYTYPE_ARRAY, NOT_SUPPORTED);
    SIM_REQUIRE(type >= CU_MEMORYTYPE_HOST && type <= CU_MEMORYTYPE_UNIFIED && pitch >= x + width &&
                    pitch <= SIM_MAX_PITCH,
                INVALID_VALUE);
    *found = (side){(type == CU_MEMORYTYPE_HOST ? (uintptr_t)near : far) + y * pitch + x, pitch};
    return CUDA_SUCCESS;
}

static CUresult planes(const CUDA_MEMCPY2D *c, side *to, side *from)
{
    SIM_TRY(plane(c->dstMemoryType, c->dstHost, c->dstDevice, c->dstXInBytes, c->dstY, c->dstPitch,
                  c->WidthInBytes, to));
    return plane(c->srcMemoryType, c->srcHost, c->srcDevice, c->srcXInBytes, c->srcY, c->srcPitch,
                 c->WidthInBytes, from);
}

CUresult cuMemcpy2D(const CUDA_MEMCPY2D *pCopy)
{
    SIM_ENTER(CONTEXT);
    side to;
    side from;
    SIM_TRY(planes(pCopy, &to, &from));
    return copy_now(to, from, pCopy->WidthInBytes, pCopy->Height);
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *pCopy, CUstream hStream)
{
    SIM_ENTER(CONTEXT);
    side to;
    side from;
    SIM_TRY(planes(pCopy, &to, &from));
    return queue_copy(to, from, pCopy->WidthInBytes, pCopy->Height, hStream);
}

typedef struct {
    sim_work work;
    uint64_t to;
    size_t count;
    size_t unit;
    char pattern[4];
} fill_work;

static void run_fill(sim_work *work, CUcontext context)
{
    (void)context;
    const fill_work *fill = (const fill_work *)work;
    copy_rows(sim_memory_resolve(fill->to, fill->count * fill->unit), fill->unit, fill->pattern, 0,
              fill->unit, fill->count);
}

static CUresult queue_fill(uint64_t to, const void *pattern, size_t unit, size_t count,
                           CUstream stream)
{
    SIM_TRY(sim_stream_resolve(&stream));
    if (count == 0) {
        return CUDA_SUCCESS;
    }
    REQUIRE_KNOWN(to, count);
    SIM_REQUIRE(to % unit == 0 && sim_memory_resolve(to, count * unit) != NULL, INVALID_VALUE);
    bool host_sees_it = sim_memory_resolve(to, 0) == (char *)to;
    fill_work *fill = sim_work_new(sizeof *fill, run_fill);
    fill->to = to;
    fill->count = count;
    fill->unit = unit;
    memcpy(fill->pattern, pattern, unit);
    sim_stream_add(stream, &fill->work);
    return host_sees_it ? sim_stream_drain(stream) : CUDA_SUCCESS;
}

/* NOLINTBEGIN(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name) */
#define FILLS(name, async_name, type)                                              \
    CUresult name(CUdeviceptr to, type value, size_t count)                        \
    {                                                                              \
        return async_name(to, value, count, NULL);                                 \
    }                                                                              \
    CUresult async_name(CUdeviceptr to, type value, size_t count, CUstream stream) \
    {                                                                              \
        SIM_ENTER(CONTEXT);                                                        \
        return queue_fill(to, &value, sizeof value, count, stream);                \
    }

FILLS(cuMemsetD8, cuMemsetD8Async, unsigned char)
FILLS(cuMemsetD16, cuMemsetD16Async, unsigned short)
FILLS(cuMemsetD32, cuMemsetD32Async, unsigned)
/* NOLINTEND(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name) */
