#include "gpu/context.h"

#include "gpu/memory.h"
#include "gpu/staging.h"
#include "gpu/visibility.h"

#include <stdlib.h>

/* A primary context that we have retained, once. */
typedef struct retained_primary {
    struct retained_primary *next;
    int device;
} retained_primary;

static pthread_mutex_t lists_lock = PTHREAD_MUTEX_INITIALIZER;
static ruct_gpu_context *contexts;
static retained_primary *retained;

int ruct_gpu_device_attribute(int device, unsigned attribute)
{
    int value = 0;
    return ruct_cuda.cuDeviceGetAttribute(&value, attribute, device) == RUCT_CUDA_SUCCESS ? value
                                                                                          : 0;
}

/* How many contexts this thread has entered, and its capture mode before the first. */
static _Thread_local unsigned entered;
static _Thread_local unsigned programs_capture_mode;

/* A bit for each of those entries, the latest lowest: whether it had to push its context. */
static _Thread_local unsigned pushed;

static ruct_cu_result push(const ruct_gpu_context *context)
{
    ruct_cu_context current = NULL;
    ruct_cuda.cuCtxGetCurrent(&current);
    ruct_cu_result result = current != context->handle
                                ? ruct_cuda.cuCtxPushCurrent_v2(context->handle)
                                : RUCT_CUDA_SUCCESS;
    if (result != RUCT_CUDA_SUCCESS) {
        return result;
    }
    pushed = pushed << 1 | (current != context->handle);
    if (entered++ == 0) {
        programs_capture_mode = RUCT_CU_STREAM_CAPTURE_MODE_RELAXED;
        ruct_cuda.cuThreadExchangeStreamCaptureMode(&programs_capture_mode);
    }
    return result;
}

ruct_error ruct_gpu_context_enter(const ruct_gpu_context *context)
{
    return ruct_gpu_driver_error("cuCtxPushCurrent_v2", push(context));
}

void ruct_gpu_context_leave(void)
{
    if (--entered == 0) {
        ruct_cuda.cuThreadExchangeStreamCaptureMode(&programs_capture_mode);
    }
    if (pushed & 1) {
        ruct_cu_context left;
        ruct_cuda.cuCtxPopCurrent_v2(&left);
    }
    pushed >>= 1;
}

ruct_cu_result ruct_gpu_event_query(ruct_cu_event event)
{
    unsigned mode = RUCT_CU_STREAM_CAPTURE_MODE_RELAXED;
    ruct_cuda.cuThreadExchangeStreamCaptureMode(&mode);
    ruct_cu_result result = ruct_cuda.cuEventQuery(event);
    ruct_cuda.cuThreadExchangeStreamCaptureMode(&mode);
    return result;
}

/* Retains anew each time, because that is what revives a context after a reset. */
static ruct_error retain_primary(int device, ruct_cu_context *handle)
{
    RUCT_TRY(RUCT_CUDA(cuDevicePrimaryCtxRetain, handle, device));
    for (const retained_primary *primary = retained; primary != NULL; primary = primary->next) {
        if (primary->device == device) {
            return RUCT_CUDA(cuDevicePrimaryCtxRelease_v2, device);
        }
    }
    retained_primary *primary = malloc(sizeof *primary);
    if (primary == NULL) {
        ruct_cuda.cuDevicePrimaryCtxRelease_v2(device);
        return ruct_fail_no_memory("a CUDA context");
    }
    *primary = (retained_primary){.next = retained, .device = device};
    retained = primary;
    return RUCT_OK;
}

/* The thread's own context serves if it is on the right device: a second one would be costly. */
static ruct_error context_for_ownerless_memory(int device, ruct_cu_context *handle)
{
    int current = -1;
    if (ruct_cuda.cuCtxGetDevice(&current) == RUCT_CUDA_SUCCESS && current == device) {
        return RUCT_CUDA(cuCtxGetCurrent, handle);
    }
    return retain_primary(device, handle);
}

static bool must_flush_remote_writes(int device)
{
    int ordering =
        ruct_gpu_device_attribute(device, RUCT_CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WRITES_ORDERING);
    int options = ruct_gpu_device_attribute(
        device, RUCT_CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_FLUSH_WRITES_OPTIONS);
    return ordering < RUCT_CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TO_OWNER &&
           (options & RUCT_CU_FLUSH_GPU_DIRECT_RDMA_WRITES_OPTION_HOST) != 0;
}

static ruct_error find_or_add(ruct_cu_context handle, int ordinal, ruct_gpu_context **found)
{
    int device = 0;
    if (handle == NULL) {
        RUCT_TRY(RUCT_CUDA(cuDeviceGet, &device, ordinal));
        RUCT_TRY(context_for_ownerless_memory(device, &handle));
    }
    unsigned long long id = 0;
    RUCT_TRY(RUCT_CUDA(cuCtxGetId, handle, &id));
    for (*found = contexts; *found != NULL; *found = (*found)->next) {
        if ((*found)->id == id) {
            return RUCT_OK;
        }
        if ((*found)->handle == handle) {
            (*found)->replaced = true;
        }
    }

    RUCT_TRY(RUCT_CUDA(cuDeviceGet, &device, ordinal));
    ruct_gpu_visibility_check();
    ruct_gpu_context *context = malloc(sizeof *context);
    if (context == NULL) {
        return ruct_fail_no_memory("a CUDA context");
    }
    *context = (ruct_gpu_context){
        .memory = ruct_gpu_staging,
        .next = contexts,
        .handle = handle,
        .id = id,
        .device = device,
        .max_pitch = (size_t)ruct_gpu_device_attribute(device, RUCT_CU_DEVICE_ATTRIBUTE_MAX_PITCH),
        .flushes_remote_writes = must_flush_remote_writes(device),
    };
    if (ruct_cuda.cuDeviceGetPCIBusId(context->bus_id.text, sizeof context->bus_id.text, device) !=
        RUCT_CUDA_SUCCESS) {
        context->bus_id = (ruct_gpu_bus_id){0};
    }
    pthread_mutex_init(&context->lock, NULL);
    *found = contexts = context;
    return RUCT_OK;
}

ruct_error ruct_gpu_context_find(ruct_cu_context owner, int ordinal, ruct_gpu_context **context)
{
    pthread_mutex_lock(&lists_lock);
    ruct_error error = find_or_add(owner, ordinal, context);
    pthread_mutex_unlock(&lists_lock);
    return error;
}

static bool has_id(ruct_cu_context handle, unsigned long long id)
{
    unsigned long long actual = 0;
    return handle != NULL && ruct_cuda.cuCtxGetId(handle, &actual) == RUCT_CUDA_SUCCESS &&
           actual == id;
}

bool ruct_gpu_context_is_primary(const ruct_gpu_context *context)
{
    ruct_cu_context handle = NULL;
    unsigned flags = 0;
    int active = 0;
    if (ruct_cuda.cuDevicePrimaryCtxGetState(context->device, &flags, &active) !=
            RUCT_CUDA_SUCCESS ||
        !active ||
        ruct_cuda.cuDevicePrimaryCtxRetain(&handle, context->device) != RUCT_CUDA_SUCCESS) {
        return false;
    }
    bool same = has_id(handle, context->id);
    ruct_cuda.cuDevicePrimaryCtxRelease_v2(context->device);
    return same;
}

/* A destroyed context's handle may not be passed to the driver at all. So we ask only about
 * handles that the driver gives us now: the thread's current context, and the primary one. */
static bool is_alive(const ruct_gpu_context *context)
{
    ruct_cu_context handle = NULL;
    return (ruct_cuda.cuCtxGetCurrent(&handle) == RUCT_CUDA_SUCCESS &&
            has_id(handle, context->id)) ||
           ruct_gpu_context_is_primary(context);
}

/* The thread's own context, or else the first primary one that is active; false if there is none.
 */
static bool find_active(ruct_cu_context *handle, int *ordinal)
{
    if (ruct_cuda.cuCtxGetDevice(ordinal) == RUCT_CUDA_SUCCESS) {
        return ruct_cuda.cuCtxGetCurrent(handle) == RUCT_CUDA_SUCCESS;
    }
    int count = 0;
    ruct_cuda.cuDeviceGetCount(&count);
    for (*ordinal = 0; *ordinal < count; ++*ordinal) {
        unsigned flags = 0;
        int active = 0;
        if (ruct_cuda.cuDevicePrimaryCtxGetState(*ordinal, &flags, &active) == RUCT_CUDA_SUCCESS &&
            active) {
            return true;
        }
    }
    return false;
}

ruct_gpu_context *ruct_gpu_context_guess(void)
{
    for (ruct_gpu_context *known = contexts; known != NULL; known = known->next) {
        if (is_alive(known)) {
            return known;
        }
    }
    ruct_cu_context handle = NULL;
    int ordinal = 0;
    ruct_gpu_context *found = NULL;
    return ruct_gpu_driver_attach() && ruct_gpu_driver_check() == RUCT_OK &&
                   find_active(&handle, &ordinal) &&
                   ruct_gpu_context_find(handle, ordinal, &found) == RUCT_OK
               ? found
               : NULL;
}

bool ruct_gpu_context_enter_if_alive(const ruct_gpu_context *context)
{
    return is_alive(context) && push(context) == RUCT_CUDA_SUCCESS;
}

bool ruct_gpu_contexts_are_alive(void)
{
    for (const ruct_gpu_context *context = contexts; context != NULL; context = context->next) {
        if (!is_alive(context)) {
            return false;
        }
    }
    return true;
}

void ruct_gpu_context_finalize(void)
{
    ruct_gpu_visibility_check();
    while (contexts != NULL) {
        ruct_gpu_context *context = contexts;
        contexts = context->next;
        bool alive = ruct_gpu_context_enter_if_alive(context);
        ruct_gpu_timeline_release(&context->default_timeline, alive);
        ruct_gpu_timeline_release(&context->message_timeline, alive);
        if (alive) {
            if (context->message_stream != NULL) {
                ruct_cuda.cuStreamDestroy_v2(context->message_stream);
            }
            ruct_gpu_staging_release(context);
            ruct_gpu_kernels_unload(&context->kernels);
            ruct_gpu_context_leave();
        }
        pthread_mutex_destroy(&context->lock);
        free(context);
    }
    while (retained != NULL) {
        retained_primary *primary = retained;
        retained = primary->next;
        ruct_cuda.cuDevicePrimaryCtxRelease_v2(primary->device);
        free(primary);
    }
}
