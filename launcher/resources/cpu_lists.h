/* The CPUs that a user's list names. Each call adds them to `cpus`.
 *
 * Open MPI's lists count sockets and CPUs from 0 in the topology's order, among those that ructrun
 * may use; `level` says whether a CPU is a core or a hardware thread. Hydra's lists have the
 * kernel's numbers, as taskset's do.
 */
#pragma once

#include "launcher/resources/topology.h"

/* For a list such as "0,4-7", which ends at a NUL or ":". The second takes only the `count` CPUs
 * that stand in the list from position `first` on. */
RUCT_MUST_USE ruct_error ruct_cpu_list_add(hwloc_topology_t topology, ruct_topo_level level,
                                           const char *list, hwloc_bitmap_t cpus);
RUCT_MUST_USE ruct_error ruct_cpu_list_add_part(hwloc_topology_t topology, ruct_topo_level level,
                                                const char *list, long first, long count,
                                                hwloc_bitmap_t cpus);

/* For a rankfile's slots, such as "4-7", "1:0,2" or "0:*;1:0". */
RUCT_MUST_USE ruct_error ruct_cpu_list_add_slots(hwloc_topology_t topology, ruct_topo_level level,
                                                 const char *slots, hwloc_bitmap_t cpus);

/* For one of Hydra's groups, such as "0+2,1+3,4-7". After the last they begin again. */
RUCT_MUST_USE ruct_error ruct_cpu_list_add_group(hwloc_topology_t topology, const char *groups,
                                                 int index, hwloc_bitmap_t cpus);
