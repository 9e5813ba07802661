/* This host's CPUs as hwloc shows them, less those that ructrun itself may not use. */
#pragma once

#include "launcher/cli/policy.h"

#include <hwloc.h>

/* After either of these the caller destroys `*topology` unless it is NULL, even after a failure.
 * The second makes a copy that has only `cpus`. */
RUCT_MUST_USE ruct_error ruct_topology_load(bool with_devices, hwloc_topology_t *topology);
RUCT_MUST_USE ruct_error ruct_topology_narrow(hwloc_topology_t whole, hwloc_const_cpuset_t cpus,
                                              hwloc_topology_t *topology);

/* A level that the host lacks is replaced by the nearest that it has: a smaller one from L2 down,
 * and otherwise a larger one. */
hwloc_obj_type_t ruct_topology_type(hwloc_topology_t topology, ruct_topo_level level);

/* The next object of a level that has CPUs, and other CPUs than `previous`. We may have been given
 * none of a socket's CPUs, and two kinds of memory make two NUMA nodes with the same cores. */
hwloc_obj_t ruct_topology_next(hwloc_topology_t topology, ruct_topo_level level,
                               hwloc_obj_t previous);
int ruct_topology_count(hwloc_topology_t topology, ruct_topo_level level);
hwloc_obj_t ruct_topology_nth(hwloc_topology_t topology, ruct_topo_level level, int index);

/* What the policy counts as one CPU: a core or a hardware thread. */
ruct_topo_level ruct_topology_cpu_level(const ruct_policy *policy);
