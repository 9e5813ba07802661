#include "launcher/resources/topology.h"

#include <stdlib.h>

/* Loads the topology without hwloc's plug-ins, which load OpenCL, X11 and more to find devices, and
 * without its x86 component, which runs on every CPU in turn. Each takes longer than the rest of a
 * launch. */
static bool discover(bool with_devices, hwloc_topology_t *topology)
{
    static const char plugins[] = "HWLOC_PLUGINS_PATH";
    bool users_own = getenv(plugins) != NULL;
    setenv(plugins, "", 0);
    bool made = hwloc_topology_init(topology) == 0;
    if (!users_own) {
        unsetenv(plugins);
    }
    if (!made) {
        return false;
    }
#if HWLOC_API_VERSION >= 0x20100
    hwloc_topology_set_components(*topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
#endif
#if HWLOC_API_VERSION >= 0x20800
    hwloc_topology_set_flags(*topology, HWLOC_TOPOLOGY_FLAG_NO_DISTANCES |
                                            HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS |
                                            HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS);
#endif
    if (with_devices) {
        hwloc_topology_set_io_types_filter(*topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    }
    return hwloc_topology_load(*topology) == 0;
}

ruct_error ruct_topology_load(bool with_devices, hwloc_topology_t *topology)
{
    if (!discover(with_devices, topology)) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM,
                               "hwloc cannot read this host's CPUs (--bind-to none needs none)");
    }
    hwloc_bitmap_t given = hwloc_bitmap_alloc();
    bool failed = given == NULL ||
                  (hwloc_topology_is_thissystem(*topology) &&
                   hwloc_get_cpubind(*topology, given, HWLOC_CPUBIND_THREAD) == 0 &&
                   hwloc_topology_restrict(*topology, given, HWLOC_RESTRICT_FLAG_ADAPT_IO) != 0);
    hwloc_bitmap_free(given);
    return failed ? ruct_fail_errno(RUCT_ERR_SYSTEM, "hwloc cannot find ructrun's own CPUs")
                  : RUCT_OK;
}

ruct_error ruct_topology_narrow(hwloc_topology_t whole, hwloc_const_cpuset_t cpus,
                                hwloc_topology_t *topology)
{
    *topology = NULL;
    return hwloc_topology_dup(topology, whole) == 0 &&
                   hwloc_topology_restrict(*topology, cpus, 0) == 0
               ? RUCT_OK
               : ruct_fail_errno(RUCT_ERR_SYSTEM, "hwloc cannot keep to the list of CPUs");
}

hwloc_obj_type_t ruct_topology_type(hwloc_topology_t topology, ruct_topo_level level)
{
    static const hwloc_obj_type_t types[] = {
        [RUCT_LEVEL_HOST] = HWLOC_OBJ_MACHINE,  [RUCT_LEVEL_SOCKET] = HWLOC_OBJ_PACKAGE,
        [RUCT_LEVEL_NUMA] = HWLOC_OBJ_NUMANODE, [RUCT_LEVEL_L3] = HWLOC_OBJ_L3CACHE,
        [RUCT_LEVEL_L2] = HWLOC_OBJ_L2CACHE,    [RUCT_LEVEL_L1] = HWLOC_OBJ_L1CACHE,
        [RUCT_LEVEL_CORE] = HWLOC_OBJ_CORE,     [RUCT_LEVEL_HWTHREAD] = HWLOC_OBJ_PU};
    int step = level >= RUCT_LEVEL_L2 ? 1 : -1;
    int found = (int)level;
    while (hwloc_get_nbobjs_by_type(topology, types[found]) <= 0) {
        found += step;
    }
    return types[found];
}

hwloc_obj_t ruct_topology_next(hwloc_topology_t topology, ruct_topo_level level,
                               hwloc_obj_t previous)
{
    hwloc_obj_t next = previous;
    do {
        next = hwloc_get_next_obj_by_type(topology, ruct_topology_type(topology, level), next);
    } while (next != NULL &&
             (hwloc_bitmap_iszero(next->cpuset) ||
              (previous != NULL && hwloc_bitmap_intersects(next->cpuset, previous->cpuset))));
    return next;
}

int ruct_topology_count(hwloc_topology_t topology, ruct_topo_level level)
{
    int count = 0;
    for (hwloc_obj_t o = NULL; (o = ruct_topology_next(topology, level, o)) != NULL;) {
        count++;
    }
    return count;
}

hwloc_obj_t ruct_topology_nth(hwloc_topology_t topology, ruct_topo_level level, int index)
{
    hwloc_obj_t found = ruct_topology_next(topology, level, NULL);
    while (index-- > 0) {
        found = ruct_topology_next(topology, level, found);
    }
    return found;
}

ruct_topo_level ruct_topology_cpu_level(const ruct_policy *policy)
{
    bool threads = policy->hwthreads || policy->domain == RUCT_LEVEL_HWTHREAD ||
                   (policy->has_bind_to && policy->bind_to == RUCT_LEVEL_HWTHREAD &&
                    policy->cpus_per_rank > 0);
    return threads ? RUCT_LEVEL_HWTHREAD : RUCT_LEVEL_CORE;
}
