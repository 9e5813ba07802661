/* Copies between device memory and the host's, which let any algorithm work on device data. */
#pragma once

#include "gpu/context.h"

/* The hooks of every context's ruct_memory. */
extern const ruct_memory ruct_gpu_staging;

/* True if every byte lies in some allocation that CUDA knows. */
bool ruct_gpu_range_is_allocated(uintptr_t address, size_t size);

/* Frees what the copies have made. The context must be current. */
void ruct_gpu_staging_release(ruct_gpu_context *context);
