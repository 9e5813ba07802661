/* Telling device memory from the host's: all that most of the library knows of GPUs. */
#pragma once

#include "datatype/data.h"
#include "gpu/loaded.h"

/* True once any buffer has been found on a device. */
extern bool ruct_gpu_is_in_use;

/* The out-of-line part of the next function, which asks the driver. */
RUCT_MUST_USE RUCT_NOINLINE ruct_error ruct_gpu_query_pointer(ruct_data *data, bool wait);

RUCT_MUST_USE RUCT_INLINE ruct_error ruct_gpu_query_if_loaded(ruct_data *data, bool wait)
{
    if (RUCT_LIKELY(!ruct_gpu_may_be_loaded())) {
        return RUCT_OK;
    }
    ruct_data copy; /* So that the caller's can stay in registers. */
    ruct_data_assign(&copy, data);
    ruct_error error = ruct_gpu_query_pointer(&copy, wait);
    data->memory = copy.memory;
    return error;
}

/* Sets data->memory if the data is in device or managed memory. The view can then be read and
 * written like any other, until ruct_gpu_finalize; but the program's kernels may still be at work
 * on it, so the caller must first wait for a mark of the default stream (gpu/marks.h).
 *
 * Call it for each buffer of each call, and again whenever a persistent operation starts. It never
 * initialises CUDA. Without the driver it costs only the check of loaded.h.
 */
RUCT_MUST_USE static inline ruct_error ruct_gpu_locate(ruct_data *data)
{
    return ruct_gpu_query_if_loaded(data, false);
}

/* Makes such a mark, and blocks until it has passed. */
RUCT_NOINLINE void ruct_gpu_await_default_stream(const ruct_data *data);

/* Both of those, for a call that uses the data at once. */
RUCT_MUST_USE static inline ruct_error ruct_gpu_classify(ruct_data *data)
{
    return ruct_gpu_query_if_loaded(data, true);
}

/* False if the program may have destroyed or reset a context whose memory it had passed to us. */
bool ruct_gpu_contexts_are_alive(void);

/* Gives back what we hold on devices. Whatever a device reset has destroyed is left alone. Every
 * rank must have called ruct_gpu_slots_close_imports first, so a fence lies between the two. */
void ruct_gpu_finalize(void);
