/* Contexts, and each thread's stack of them. */
#include "sim.h"

#define STACK_DEPTH 32

static struct CUctx_st primaries[SIM_MAX_DEVICES];
static unsigned long long last_id;
static _Thread_local CUcontext stack[STACK_DEPTH];
static _Thread_local int depth;

CUcontext sim_current(void)
{
    return depth > 0 ? stack[depth - 1] : NULL;
}

CUresult sim_context_check(CUcontext context)
{
    SIM_REQUIRE(context != NULL, INVALID_CONTEXT);
    SIM_REQUIRE(context->id != 0, CONTEXT_IS_DESTROYED);
    return CUDA_SUCCESS;
}

CUresult sim_context_expect(CUcontext context, unsigned long long id, const char *what)
{
    if (context->id != id && sim_is_strict()) {
        sim_violation("%s was used after its context had been destroyed", what);
    }
    return context->id == id ? CUDA_SUCCESS : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

/* A primary context's handle outlives a reset; another's dies with it. */
static void expect_valid_handle(CUcontext context)
{
    if (context != NULL && !context->primary && context->id == 0 && context != sim_current() &&
        sim_is_strict()) {
        sim_violation("a context was used after it had been destroyed");
    }
}

static void destroy(CUcontext context)
{
    sim_streams_destroy_all(context);
    sim_memory_destroy_all(context);
    context->id = 0;
    context->peers = 0;
    context->fault = CUDA_SUCCESS;
}

static CUresult push(CUcontext context)
{
    if (depth == STACK_DEPTH) {
        sim_violation("contexts are pushed and never popped");
    }
    stack[depth++] = context;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    SIM_ENTER_DEVICE(dev);
    CUcontext context = *pctx = &primaries[dev];
    context->device = dev;
    context->primary = true;
    context->retained++;
    if (context->id == 0) {
        context->id = ++last_id;
    }
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice dev)
{
    SIM_ENTER_DEVICE(dev);
    SIM_REQUIRE(primaries[dev].retained > 0, INVALID_CONTEXT);
    if (--primaries[dev].retained == 0) {
        destroy(&primaries[dev]);
    }
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset(CUdevice dev)
{
    SIM_ENTER_DEVICE(dev);
    destroy(&primaries[dev]);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxSetFlags(CUdevice dev, unsigned flags)
{
    SIM_ENTER_DEVICE(dev);
    primaries[dev].flags = flags;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice dev, unsigned *flags, int *active)
{
    SIM_ENTER_DEVICE(dev);
    *flags = primaries[dev].flags;
    *active = primaries[dev].id != 0;
    return CUDA_SUCCESS;
}

SIM_EXPORT CUresult cuCtxCreate_v2(CUcontext *pctx, unsigned flags, CUdevice dev)
{
    SIM_ENTER_DEVICE(dev);
    *pctx = sim_new_handle(sizeof **pctx);
    **pctx = (struct CUctx_st){.id = ++last_id, .device = dev, .flags = flags};
    return push(*pctx);
}

SIM_EXPORT CUresult cuCtxCreate_v3(CUcontext *pctx, CUexecAffinityParam *paramsArray, int numParams,
                                   unsigned flags, CUdevice dev)
{
    (void)paramsArray;
    (void)numParams;
    return cuCtxCreate_v2(pctx, flags, dev);
}

#if CUDA_VERSION >= 12050
CUresult cuCtxCreate_v4(CUcontext *pctx, CUctxCreateParams *ctxCreateParams, unsigned flags,
                        CUdevice dev)
{
    (void)ctxCreateParams;
    return cuCtxCreate_v2(pctx, flags, dev);
}
#endif

CUresult cuCtxDestroy(CUcontext ctx)
{
    SIM_ENTER(INIT);
    expect_valid_handle(ctx);
    SIM_REQUIRE(ctx != NULL && !ctx->primary, INVALID_CONTEXT);
    destroy(ctx);
    depth -= ctx == sim_current();
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext ctx)
{
    SIM_ENTER(INIT);
    expect_valid_handle(ctx);
    SIM_REQUIRE(ctx != NULL, INVALID_VALUE);
    return push(ctx);
}

CUresult cuCtxPopCurrent(CUcontext *pctx)
{
    SIM_ENTER(INIT);
    SIM_REQUIRE(depth > 0, INVALID_CONTEXT);
    if (pctx != NULL) {
        *pctx = sim_current();
    }
    depth--;
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext ctx)
{
    SIM_ENTER(INIT);
    expect_valid_handle(ctx);
    depth -= depth > 0;
    return ctx != NULL ? push(ctx) : CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *pctx)
{
    SIM_ENTER(INIT);
    *pctx = sim_current();
    return CUDA_SUCCESS;
}

static CUresult given_or_current(CUcontext *context)
{
    expect_valid_handle(*context);
    if (*context == NULL) {
        *context = sim_current();
    }
    return sim_context_check(*context);
}

CUresult cuCtxGetId(CUcontext ctx, unsigned long long *ctxId)
{
    SIM_ENTER(INIT);
    SIM_TRY(given_or_current(&ctx));
    *ctxId = ctx->id;
    return CUDA_SUCCESS;
}

SIM_EXPORT CUresult cuCtxGetDevice_v2(CUdevice *device, CUcontext ctx)
{
    SIM_ENTER(INIT);
    SIM_TRY(given_or_current(&ctx));
    *device = ctx->device;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    return cuCtxGetDevice_v2(device, NULL);
}

SIM_EXPORT CUresult cuCtxSynchronize_v2(CUcontext ctx)
{
    SIM_ENTER(INIT);
    SIM_TRY(given_or_current(&ctx));
    return sim_streams_drain(ctx);
}

CUresult cuCtxSynchronize(void)
{
    return cuCtxSynchronize_v2(NULL);
}

CUresult cuCtxGetFlags(unsigned *flags)
{
    SIM_ENTER(CONTEXT);
    *flags = sim_current()->flags;
    return CUDA_SUCCESS;
}

CUresult cuCtxEnablePeerAccess(CUcontext peerContext, unsigned Flags)
{
    SIM_ENTER(CONTEXT);
    SIM_TRY(sim_context_check(peerContext));
    SIM_REQUIRE(Flags == 0, INVALID_VALUE);
    SIM_REQUIRE((sim_current()->peers & 1U << peerContext->device) == 0,
                PEER_ACCESS_ALREADY_ENABLED);
    sim_current()->peers |= 1U << peerContext->device;
    return CUDA_SUCCESS;
}
