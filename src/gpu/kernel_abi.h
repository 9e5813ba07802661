/* What the kernels of kernels.cu and the code that launches them both must know. */
#pragma once

#include "base/element.h"

#include <stdint.h>

/* Memory is accessed in vectors of this size if all of a kernel's pointers are equal modulo it. */
#define RUCT_GPU_VECTOR 16

/* An op that gives its left operand. */
#define RUCT_GPU_OP_COPY RUCT_OP_IDS

/* X(format): the kernels ruct_combine_<format>. The integer ones serve both signs. */
#define RUCT_GPU_FORMATS(X) X(int8) X(int16) X(int32) X(int64) X(f16) X(bf16) X(f32) X(f64)

/* ruct_scatter gives this many threads to each piece. */
#define RUCT_GPU_SCATTER_THREADS 32

typedef struct {
    uint64_t to; /* Offsets from the kernel's two pointers. */
    uint32_t from;
    uint32_t length;
} ruct_gpu_piece;
