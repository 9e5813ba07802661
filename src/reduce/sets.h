/* The kernel sets: the same loops, compiled for several instruction sets.
 *
 * Only this layer and its tests include this header.
 */
#pragma once

#include "reduce/reduce.h"

/* NULL where there is no kernel. */
typedef ruct_kernel ruct_kernel_table[RUCT_ELEMENT_KINDS][RUCT_OP_IDS];

extern const ruct_kernel_table ruct_kernels_portable;
extern const ruct_kernel_table ruct_kernels_avx2;
extern const ruct_kernel_table ruct_kernels_avx512;

/* Kernels that do not vectorise, which every set shares. */
extern const ruct_kernel_table ruct_kernels_scalar;

/* This CPU can run the sets [0, count), of which the last is the best. */
size_t ruct_reduce_set_count(void);

/* Changes the kernels of all reductions, even those already found. Not thread-safe. */
void ruct_reduce_select_set(size_t index);
