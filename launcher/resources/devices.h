/* The GPUs and network cards of this host, from a topology that was loaded with its devices. */
#pragma once

#include "launcher/cli/policy.h"

#include <hwloc.h>
#include <stdio.h>

typedef struct {
    char name[64];             /* As CUDA_VISIBLE_DEVICES has it. */
    hwloc_const_cpuset_t near; /* The topology's; never empty. */
} ruct_gpu;

typedef struct {
    ruct_gpu list[RUCT_GPUS_MAX];
    int count;
} ruct_gpus;

/* NVIDIA's, in the order of their bus addresses; or those of `visible`, a CUDA_VISIBLE_DEVICES, if
 * that is not NULL. It does not load CUDA, which takes seconds. */
void ruct_devices_find_gpus(hwloc_topology_t topology, const char *visible, ruct_gpus *gpus);

/* Writes the cards that are near any of `cpus`, as "eth0,mlx5_0", or "-". */
void ruct_devices_write_nics(hwloc_topology_t topology, hwloc_const_cpuset_t cpus, FILE *stream);
