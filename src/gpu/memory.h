/* Telling device memory from the host's: all that most of the library knows of GPUs. */
#pragma once

#include "datatype/data.h"
#include "gpu/loaded.h"

/* The out-of-line part of ruct_gpu_classify, which asks the driver. */
RUCT_MUST_USE RUCT_NOINLINE ruct_error ruct_gpu_query_pointer(ruct_data *data);

/* Sets data->memory if the data is in device or managed memory, after waiting for the work in the
 * legacy default stream of its context. The view can then be read and written like any other, until
 * ruct_gpu_finalize.
 *
 * Call it for each buffer of each call, and again whenever a persistent operation starts. It does
 * not need the library's lock, and never initialises CUDA. Without the driver it costs only the
 * check of loaded.h.
 */
RUCT_MUST_USE static inline ruct_error ruct_gpu_classify(ruct_data *data)
{
    if (RUCT_LIKELY(!ruct_gpu_may_be_loaded())) {
        return RUCT_OK;
    }
    ruct_data copy; /* So that the caller's can stay in registers. */
    ruct_data_assign(&copy, data);
    ruct_error error = ruct_gpu_query_pointer(&copy);
    data->memory = copy.memory;
    return error;
}

/* False if the program may have destroyed or reset a context whose memory it had passed to us. */
bool ruct_gpu_contexts_are_alive(void);

/* Gives back what we hold on devices. Whatever a device reset has destroyed is left alone. Every
 * rank must have called ruct_gpu_slots_close_imports first, so a fence lies between the two. */
void ruct_gpu_finalize(void);
