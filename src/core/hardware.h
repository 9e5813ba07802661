/* The hardware resources (package, cache, core and so on) that a rank is bound within, for
 * MPI_Comm_split_type. */
#pragma once

#include "progress/cpus.h"

/* From the largest to the smallest. */
typedef enum {
    RUCT_HW_HOST,
    RUCT_HW_PACKAGE,
    RUCT_HW_NUMA_NODE,
    RUCT_HW_L3,
    RUCT_HW_L2,
    RUCT_HW_L1,
    RUCT_HW_CORE,
    RUCT_HW_THREAD,
    RUCT_HW_TYPES,
} ruct_hw_type;

#define RUCT_NO_INSTANCE (-1) /* As the readers of sysfs return for no answer. */

/* Such as "hwloc://NUMANode". */
const char *ruct_hw_type_name(ruct_hw_type type);

/* Takes those names in any case, with or without "hwloc://", and some other usual ones. Gives
 * RUCT_HW_TYPES for one that it does not know. */
ruct_hw_type ruct_hw_type_parse(const char *name);

/* A number for the one instance of `type` that holds all of `cpus`, as the CPU folders under `root`
 * describe them. RUCT_NO_INSTANCE if they span several, or the kernel does not say. */
int ruct_hw_instance(ruct_hw_type type, const ruct_cpus *cpus, const char *root);
