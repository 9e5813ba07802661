/* The GPUs and network cards of this host, from an hwloc topology that was loaded with I/O devices.
 */
#pragma once

#include "launcher/cli/policy.h"

#include <hwloc.h>
#include <stdio.h>

typedef struct {
    char name[64];             /* As it is written in CUDA_VISIBLE_DEVICES. */
    hwloc_const_cpuset_t near; /* Owned by the topology; never empty. */
} ruct_gpu;

typedef struct {
    ruct_gpu list[RUCT_GPUS_MAX];
    int count;
} ruct_gpus;

/* Lists NVIDIA's GPUs in the order of their bus addresses or, unless `visible` is NULL, those that
 * this value of CUDA_VISIBLE_DEVICES names. It does not load CUDA, which takes seconds. */
void ruct_devices_find_gpus(hwloc_topology_t topology, const char *visible, ruct_gpus *gpus);

/* Writes the cards that are near any of `cpus`, as "eth0,mlx5_0", or "-". */
void ruct_devices_write_nics(hwloc_topology_t topology, hwloc_const_cpuset_t cpus, FILE *stream);
