/* Loading and launching the kernels of kernels.cu. A module belongs to one context, which must be
 * current in every call that takes a ruct_gpu_kernels. */
#pragma once

#include "gpu/driver.h"
#include "gpu/kernel_abi.h"

typedef enum {
#define RUCT_GPU_FORMAT(name) RUCT_GPU_##name,
    RUCT_GPU_FORMATS(RUCT_GPU_FORMAT)
#undef RUCT_GPU_FORMAT
    RUCT_GPU_FORMAT_COUNT
} ruct_gpu_format;

/* All zero until loaded. */
typedef struct {
    ruct_cu_module module;
    ruct_cu_function combine[RUCT_GPU_FORMAT_COUNT];
    ruct_cu_function scatter;
    ruct_cu_function pack;
    ruct_cu_result load_failure; /* A permanent failure to load, so as not to retry. */
} ruct_gpu_kernels;

/* out[i] = copy[i] = left[i] op right[i]. `copy` may be NULL, and without `right` the result is
 * `left`. Pointers are aligned to an element, and any two are equal or do not overlap. */
typedef struct {
    char *out;
    char *copy;
    const char *left;
    const char *right;
    size_t bytes; /* Above 0, and at most 1 GiB. */
    ruct_element element;
    ruct_op_id op;
} ruct_gpu_combination;

/* Such as "sm_80 sm_90 compute_80"; NULL if the library was built without nvcc. */
const char *ruct_gpu_kernels_targets(void);

/* True if there is a kernel for every op that the standard allows on this element. */
bool ruct_gpu_kernels_cover(ruct_element element);

RUCT_MUST_USE ruct_error ruct_gpu_kernels_load(ruct_gpu_kernels *kernels);
void ruct_gpu_kernels_unload(ruct_gpu_kernels *kernels);

RUCT_MUST_USE ruct_error ruct_gpu_kernels_combine(const ruct_gpu_kernels *kernels,
                                                  ruct_cu_stream stream,
                                                  const ruct_gpu_combination *work);

/* Makes the batch empty. Moves with one source ignore the op. */
void ruct_gpu_batch_begin(ruct_gpu_batch *batch, ruct_element element, ruct_op_id op);

/* `pointers` holds the sources and then the targets; `bytes` is above 0, and at most 1 GiB. False
 * if the batch has no room for the move. */
bool ruct_gpu_batch_add(ruct_gpu_batch *batch, char *const *pointers, unsigned sources,
                        unsigned targets, size_t bytes);

/* `element` is the one with which the batch began. The batch must not be empty. */
RUCT_MUST_USE ruct_error ruct_gpu_kernels_run(const ruct_gpu_kernels *kernels,
                                              ruct_cu_stream stream, ruct_element element,
                                              const ruct_gpu_batch *batch);

/* The device must be able to read `from` and `pieces`. */
RUCT_MUST_USE ruct_error ruct_gpu_kernels_scatter(const ruct_gpu_kernels *kernels,
                                                  ruct_cu_stream stream, void *to, const void *from,
                                                  const ruct_gpu_piece *pieces, unsigned count);

/* For at least one strip. */
RUCT_MUST_USE ruct_error ruct_gpu_kernels_pack(const ruct_gpu_kernels *kernels,
                                               ruct_cu_stream stream,
                                               const ruct_gpu_strips *strips);
