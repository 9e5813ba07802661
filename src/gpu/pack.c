#include "gpu/pack.h"

#include "base/settings.h"
#include "gpu/queue.h"
#include "gpu/staging.h"

/* The strips of one copy, of which a launch takes as many as its arguments hold. */
typedef struct {
    ruct_gpu_context *context;
    ruct_cu_stream stream;
    ruct_gpu_strips strips;
} launcher;

bool ruct_gpu_pack_prepare(ruct_gpu_context *context)
{
    if (context->message_stream == NULL && ruct_gpu_context_enter(context) == RUCT_OK) {
        pthread_mutex_lock(&context->lock);
        ruct_error loaded = ruct_gpu_kernels_load(&context->kernels);
        pthread_mutex_unlock(&context->lock);
        if (loaded == RUCT_OK && ruct_gpu_stream_create(&context->message_stream) != RUCT_OK) {
            context->message_stream = NULL;
        }
        ruct_gpu_context_leave();
    }
    return context->message_stream != NULL;
}

static ruct_error launch(launcher *with)
{
    ruct_error error = ruct_gpu_kernels_pack(&with->context->kernels, with->stream, &with->strips);
    with->strips.count = with->strips.warps = 0;
    return error;
}

static ruct_error add_strip(void *context, const ruct_strip *strip)
{
    launcher *with = context;
    ruct_gpu_strips *strips = &with->strips;
    if (strips->count == RUCT_GPU_STRIPS) {
        RUCT_TRY(launch(with));
    }
    uintptr_t bits = strip->address | (uintptr_t)strip->packed | strip->width | RUCT_GPU_VECTOR |
                     (strip->count > 1 ? (uintptr_t)strip->stride | strip->pitch : 0);
    uint32_t unit = (uint32_t)(bits & -bits);
    uint32_t units = (uint32_t)(strip->width / unit * strip->count);
    strips->at[strips->count++] = (ruct_gpu_strip){
        .address = strip->address,
        .stride = strip->stride,
        .packed = (uint32_t)((uintptr_t)strip->packed - (uintptr_t)strips->packed),
        .pitch = (uint32_t)strip->pitch,
        .unit = unit,
        .row_units = (uint32_t)(strip->width / unit),
        .units = units,
        .first_warp = strips->warps,
    };
    strips->warps += (uint32_t)ruct_divide_up(units, RUCT_GPU_UNITS_PER_WARP);
    return RUCT_OK;
}

ruct_error ruct_gpu_pack_in_stream(const ruct_data *data, size_t offset, size_t size, char *packed,
                                   bool unpacking, ruct_cu_stream stream)
{
    if (data->layout == NULL) {
        uintptr_t address = (uintptr_t)data->base + offset;
        ruct_cu_result result =
            ruct_cuda.cuMemcpyAsync(unpacking ? address : (uintptr_t)packed,
                                    unpacking ? (uintptr_t)packed : address, size, stream);
        /* A datatype joins blocks that touch, and only a kernel goes on past an allocation's end.
         */
        if (result != RUCT_CUDA_ERROR_INVALID_VALUE ||
            !ruct_gpu_range_is_allocated(address, size)) {
            return ruct_gpu_driver_error("cuMemcpyAsync", result);
        }
    }
    launcher with;
    with.context = ruct_gpu_context_of(data->memory);
    with.stream = stream;
    with.strips.packed = packed;
    with.strips.unpacking = unpacking;
    with.strips.count = with.strips.warps = 0;
    RUCT_TRY(ruct_data_visit(data, offset, size, packed, add_strip, &with));
    return launch(&with);
}

static ruct_error copy_and_mark(const ruct_data *data, size_t offset, size_t size, char *packed,
                                bool unpacking, ruct_gpu_mark **done)
{
    ruct_gpu_context *context = ruct_gpu_context_of(data->memory);
    *done = NULL;
    RUCT_TRY(ruct_gpu_context_enter(context));
    ruct_error error =
        ruct_gpu_pack_in_stream(data, offset, size, packed, unpacking, context->message_stream);
    if (error != RUCT_OK || ruct_gpu_mark_message_stream(context, done) != RUCT_OK) {
        ruct_cu_result waited = ruct_cuda.cuStreamSynchronize(context->message_stream);
        error = error != RUCT_OK ? error : ruct_gpu_driver_error("cuStreamSynchronize", waited);
    }
    ruct_gpu_context_leave();
    return error;
}

ruct_error ruct_gpu_pack(const ruct_data *data, size_t offset, size_t size, char *packed,
                         ruct_gpu_mark **done)
{
    return copy_and_mark(data, offset, size, packed, false, done);
}

ruct_error ruct_gpu_unpack(const ruct_data *data, size_t offset, size_t size, const char *packed,
                           ruct_gpu_mark **done)
{
    return copy_and_mark(data, offset, size, (char *)packed, true, done);
}

ruct_error ruct_gpu_pack_after_kernels(const ruct_data *data, char *packed)
{
    ruct_gpu_context *context = ruct_gpu_context_of(data->memory);
    ruct_cu_stream stream =
        ruct_settings.gpu_sync ? RUCT_CU_STREAM_LEGACY : context->message_stream;
    RUCT_TRY(ruct_gpu_context_enter(context));
    ruct_error error = ruct_gpu_pack_in_stream(data, 0, data->bytes, packed, false, stream);
    if (error != RUCT_OK || !ruct_settings.gpu_sync) {
        ruct_cu_result waited = ruct_cuda.cuStreamSynchronize(stream);
        error = error != RUCT_OK ? error : ruct_gpu_driver_error("cuStreamSynchronize", waited);
    }
    ruct_gpu_context_leave();
    return error;
}
