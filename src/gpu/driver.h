/* CUDA's driver, found at run time. Once found it is never unloaded. Any thread may call these. */
#pragma once

#include "base/error.h"
#include "gpu/cuda_api.h"

#include <stdbool.h>

typedef struct {
/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define RUCT_CUDA_MEMBER(symbol, parameters) ruct_cu_result(*symbol) parameters;
    RUCT_CUDA_FUNCTIONS(RUCT_CUDA_MEMBER)
#undef RUCT_CUDA_MEMBER
} ruct_cuda_functions;

/* Complete once ruct_gpu_driver_check has passed. */
extern ruct_cuda_functions ruct_cuda;

/* True if the program has loaded the driver; cuPointerGetAttributes may then be called. */
bool ruct_gpu_driver_attach(void);

/* The same, but loads the driver if this machine has one. That does not initialise CUDA. */
bool ruct_gpu_driver_load(void);

/* Fails if the attached driver is too old to have all our functions. */
RUCT_MUST_USE ruct_error ruct_gpu_driver_check(void);

RUCT_COLD void ruct_gpu_driver_record_failure(const char *symbol, ruct_cu_result result);

static inline ruct_error ruct_gpu_driver_error(const char *symbol, ruct_cu_result result)
{
    if (RUCT_UNLIKELY(result != RUCT_CUDA_SUCCESS)) {
        ruct_gpu_driver_record_failure(symbol, result);
        return RUCT_ERR_DEVICE;
    }
    return RUCT_OK;
}

/* Calls the driver and returns a ruct_error, whose message names the call and CUDA's error. */
#define RUCT_CUDA(symbol, ...) ruct_gpu_driver_error(#symbol, ruct_cuda.symbol(__VA_ARGS__))
