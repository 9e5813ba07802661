/* Queries about this machine: whether it has a CUDA driver, which GPUs, and where they are in its
 * topology. */
#pragma once

#include "gpu/context.h"

#include <stdio.h>

/* False if no program could use CUDA here. It loads nothing, and looks at the disk only once. */
bool ruct_gpu_driver_may_exist(void);

/* The value of the info key mpi_memory_alloc_kinds. It loads nothing. */
static inline const char *ruct_gpu_memory_kinds(void)
{
    return ruct_gpu_driver_may_exist() ? "mpi,system,cuda" : "mpi,system";
}

/* True if the machine has a driver that can serve device buffers. It loads the driver, and does
 * not initialise CUDA. */
bool ruct_gpu_is_supported(void);

/* A sort key that orders a host's GPUs as hwloc's tree does, so that those under one switch or
 * socket are adjacent. The first call for a context reads the machine's topology. Callers hold the
 * library's lock. */
uint64_t ruct_gpu_position(ruct_gpu_context *context);

/* For ructinfo: the kernels, the driver, each GPU, and the links between them. `through_ucx` says
 * whether UCX can take device memory. It initialises CUDA. */
void ruct_gpu_describe(FILE *out, bool through_ucx);
