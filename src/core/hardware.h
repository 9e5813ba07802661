/* The parts of a host that a rank is confined to, for splitting communicators by hardware. */
#pragma once

#include "progress/cpus.h"

/* From the largest to the smallest. */
typedef enum {
    RUCT_PART_HOST,
    RUCT_PART_PACKAGE,
    RUCT_PART_NUMA_NODE,
    RUCT_PART_L3,
    RUCT_PART_L2,
    RUCT_PART_L1,
    RUCT_PART_CORE,
    RUCT_PART_THREAD,
    RUCT_PARTS,
} ruct_part;

#define RUCT_NO_INSTANCE (-1)

/* Such as "hwloc://NUMANode". */
const char *ruct_part_name(ruct_part part);

/* Takes those names in any case, with or without "hwloc://", and some other usual ones. Gives
 * RUCT_PARTS for one that it does not know. */
ruct_part ruct_part_named(const char *name);

/* A number for the one instance of `part` that holds all of `cpus`, as the CPU folders under `root`
 * describe them. RUCT_NO_INSTANCE if they span several, or the kernel does not say. */
int ruct_part_instance(ruct_part part, const ruct_cpus *cpus, const char *root);
