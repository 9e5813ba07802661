/* What the kernels of kernels.cu and the code that launches them both must know. */
#pragma once

#include "base/element.h"

#include <stdint.h>

/* Memory is accessed in vectors of this size if all of a kernel's pointers are equal modulo it. */
#define RUCT_GPU_VECTOR 16

/* X(format): the kernels ruct_combine_<format>. The integer ones serve both signs. */
#define RUCT_GPU_FORMATS(X) X(int8) X(int16) X(int32) X(int64) X(f16) X(bf16) X(f32) X(f64)

/* A move reduces its sources, in their order, and stores the result in each of its targets. With
 * one source it is a copy. */
typedef struct {
    uint32_t bytes;
    uint16_t first; /* The index of its first source. Its targets follow its sources. */
    uint8_t sources;
    uint8_t targets;
} ruct_gpu_move;

#define RUCT_GPU_BATCH_MOVES 32
#define RUCT_GPU_BATCH_POINTERS 128

/* The argument of ruct_combine_<format>, which runs all the moves at once: a launch takes longer
 * than most of them. So no move may write what another reads or writes. Within a move, any two
 * pointers are equal or do not overlap, and each is aligned to an element. */
typedef struct {
    uint32_t op;
    uint32_t is_signed;
    uint32_t count;
    ruct_gpu_move moves[RUCT_GPU_BATCH_MOVES];
    char *pointers[RUCT_GPU_BATCH_POINTERS];
} ruct_gpu_batch;

/* ruct_scatter gives this many threads to each piece. */
#define RUCT_GPU_SCATTER_THREADS 32

typedef struct {
    uint64_t to; /* Offsets from the kernel's two pointers. */
    uint32_t from;
    uint32_t length;
} ruct_gpu_piece;

/* Rows of a datatype, which ruct_pack moves in units of one size. */
typedef struct {
    uint64_t address;
    int64_t stride;
    uint32_t packed; /* The first row's offset in the packed bytes. */
    uint32_t pitch;  /* As `stride`, in those. */
    uint32_t unit;   /* A power of two up to RUCT_GPU_VECTOR, to which both sides are aligned. */
    uint32_t row_units;
    uint32_t units;
    uint32_t first_warp; /* The warps before it move earlier strips. */
} ruct_gpu_strip;

#define RUCT_GPU_WARP 32
#define RUCT_GPU_UNITS_PER_WARP 128

/* As many as fit the 4 KiB that every GPU allows for a kernel's arguments. */
#define RUCT_GPU_STRIPS 101

/* The argument of ruct_pack. */
typedef struct {
    char *packed;
    uint32_t unpacking;
    uint32_t count;
    uint32_t warps;
    ruct_gpu_strip at[RUCT_GPU_STRIPS];
} ruct_gpu_strips;
