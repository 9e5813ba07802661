/* Modules and launches. The one image that can be loaded is the library's own, whose PTX the build
 * has translated; its threads run one after another. */
#include "control.h"
#include "ptx.h"
#include "sim.h"

#ifdef SIM_HAS_KERNELS
extern const unsigned long long ruct_gpu_fatbin[];
#else
static const unsigned long long ruct_gpu_fatbin[2];
const ptx_kernel ptx_kernels[] = {{0}};
#endif

/* A fatbin opens with a magic number and the size of what follows these two words. */
#define FATBIN_HEADER 16

struct CUmod_st {
    CUcontext context;
    unsigned long long context_id;
    bool unloaded;
};

struct CUfunc_st {
    CUmodule module;
    const ptx_kernel *kernel;
};

static void expect_loaded(CUmodule module)
{
    if (module->unloaded || module->context->id != module->context_id) {
        sim_violation("a module was used after it had been unloaded, or its context destroyed");
    }
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    SIM_ENTER(CONTEXT);
    SIM_REQUIRE(memcmp(image, ruct_gpu_fatbin, FATBIN_HEADER) == 0 &&
                    memcmp(image, ruct_gpu_fatbin, FATBIN_HEADER + ruct_gpu_fatbin[1]) == 0,
                NO_BINARY_FOR_GPU);
    *module = sim_new_handle(sizeof **module);
    **module = (struct CUmod_st){.context = sim_current(), .context_id = sim_current()->id};
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule hmod)
{
    SIM_ENTER(CONTEXT);
    expect_loaded(hmod);
    SIM_REQUIRE(hmod->context == sim_current(), INVALID_CONTEXT);
    hmod->unloaded = true;
    return sim_streams_drain(hmod->context);
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    SIM_ENTER(CONTEXT);
    expect_loaded(hmod);
    for (const ptx_kernel *kernel = ptx_kernels; kernel->name != NULL; kernel++) {
        if (strcmp(kernel->name, name) == 0) {
            *hfunc = sim_new_handle(sizeof **hfunc);
            **hfunc = (struct CUfunc_st){hmod, kernel};
            return CUDA_SUCCESS;
        }
    }
    return CUDA_ERROR_NOT_FOUND;
}

/* The allocation around the address, if kernels of this context may touch it. */
static ptx_window window_at(const struct CUctx_st *context, uint64_t address)
{
    const sim_region *region = sim_region_at(address);
    if (region == NULL) {
        return (ptx_window){0};
    }
    uint64_t start = region->start;
    size_t size = region->size;
    bool allowed = true;
    if (region->kind == SIM_DEVICE || region->kind == SIM_IMPORTED) {
        allowed = region->context == context || (context->peers & 1U << region->device) != 0;
    } else if (region->kind == SIM_POOL) {
        allowed = region->device == context->device;
    } else if (region->kind == SIM_RESERVED) {
        allowed = sim_virtual_span(region, address, context->device, &start, &size);
    }
    return (ptx_window){start, allowed ? size : 0, region->bytes + (start - region->start),
                        !sim_region_is_on_device(region)};
}

static bool holds(const ptx_window *window, uint64_t address, uint64_t size)
{
    return address - window->start < window->size && address - window->start + size <= window->size;
}

static char *touch(const ptx_window *window, uint64_t address, uint64_t size)
{
    sim_counts.host_bytes += window->on_host ? size : 0;
    return window->bytes + (address - window->start);
}

char *ptx_access(const ptx_thread *thread, uint64_t address, uint64_t size)
{
    if ((address & (size - 1)) != 0) {
        sim_violation("%s made a misaligned access of %d bytes at %p", thread->kernel, (int)size,
                      (void *)address);
    }
    ptx_window *windows = thread->windows;
    for (size_t i = 0; i < PTX_WINDOWS; i++) {
        if (holds(&windows[i], address, size)) {
            return touch(&windows[i], address, size);
        }
    }
    memmove(windows + 1, windows, (PTX_WINDOWS - 1) * sizeof *windows);
    windows[0] = window_at(thread->context, address);
    if (!holds(&windows[0], address, size)) {
        sim_violation("%s made an access of %d bytes out of bounds, at %p", thread->kernel,
                      (int)size, (void *)address);
    }
    return touch(&windows[0], address, size);
}

void ptx_bad_parameter(const ptx_thread *thread, uint64_t offset)
{
    sim_violation("%s read its parameters at offset %llu, which is misaligned or beyond them",
                  thread->kernel, (unsigned long long)offset);
}

float ptx_f16_value(uint16_t bits)
{
    int exponent = bits >> 10 & 31;
    int fraction = bits & 1023;
    float magnitude = exponent == 31 ? (fraction != 0 ? NAN : INFINITY)
                      : exponent == 0
                          ? (float)fraction * 0x1p-24F
                          : (float)(1024 + fraction) * 0x1p-25F * (float)(1 << exponent);
    return bits >> 15 ? -magnitude : magnitude;
}

/* Counts the value in units of its last place, and lets the host round that to even. */
uint16_t ptx_f16_bits(float value)
{
    if (isnan(value)) {
        return 0x7fff;
    }
    float magnitude = fminf(fabsf(value), 65536);
    int exponent = magnitude < 0x1p-14F ? -14 : ilogbf(magnitude);
    long units = lrintf(ldexpf(magnitude, 10 - exponent));
    return (uint16_t)((signbit(value) ? 0x8000 : 0) + (exponent + 14) * 1024L + units);
}

typedef struct {
    sim_work work;
    const ptx_kernel *kernel;
    uint32_t blocks;
    uint32_t threads;
    uint64_t parameter_bytes;
    char parameters[PTX_PARAMETER_BYTES];
} launch_work;

/* From the last thread to the first, so that a kernel cannot rely on the obvious order. */
static void run_launch(sim_work *work, CUcontext context)
{
    launch_work *launch = (launch_work *)work;
    context->fault = sim_admit(CUDA_SIM_KERNEL, SIM_NEEDS_NOTHING);
    if (context->fault != CUDA_SUCCESS) {
        return;
    }
    ptx_window windows[PTX_WINDOWS] = {{0}};
    ptx_thread thread = {
        .ntid = launch->threads,
        .nctaid = launch->blocks,
        .windows = windows,
        .parameters = launch->parameters,
        .parameter_bytes = launch->parameter_bytes,
        .kernel = launch->kernel->name,
        .context = context,
    };
    for (thread.ctaid = launch->blocks; thread.ctaid-- > 0;) {
        for (thread.tid = launch->threads; thread.tid-- > 0;) {
            launch->kernel->run(&thread);
        }
    }
}

CUresult cuLaunchKernel(CUfunction f, unsigned gridDimX, unsigned gridDimY, unsigned gridDimZ,
                        unsigned blockDimX, unsigned blockDimY, unsigned blockDimZ,
                        unsigned sharedMemBytes, CUstream hStream, void **kernelParams,
                        void **extra)
{
    SIM_ENTER(CONTEXT);
    SIM_REQUIRE(f != NULL, INVALID_HANDLE);
    expect_loaded(f->module);
    SIM_TRY(sim_stream_resolve(&hStream));
    SIM_REQUIRE(f->module->context == sim_current() && sim_stream_context(hStream) == sim_current(),
                INVALID_HANDLE);
    SIM_REQUIRE(gridDimX > 0 && gridDimX <= INT32_MAX && blockDimX > 0 && blockDimX <= 1024,
                INVALID_VALUE);
    SIM_REQUIRE(gridDimY == 1 && gridDimZ == 1 && blockDimY == 1 && blockDimZ == 1 &&
                    sharedMemBytes == 0 && extra == NULL,
                NOT_SUPPORTED);

    launch_work *launch = sim_work_new(sizeof *launch, run_launch);
    launch->kernel = f->kernel;
    launch->blocks = gridDimX;
    launch->threads = blockDimX;
    launch->parameter_bytes = 0;
    for (size_t i = 0; f->kernel->parameters[i].size != 0; i++) {
        size_t offset = f->kernel->parameters[i].offset;
        launch->parameter_bytes = offset + f->kernel->parameters[i].size;
        memcpy(launch->parameters + offset, kernelParams[i], f->kernel->parameters[i].size);
    }
    sim_stream_add(hStream, &launch->work);
    return CUDA_SUCCESS;
}
