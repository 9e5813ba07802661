/* This reads sysfs, so that programs with an hwloc of their own do not get a second from us. */
#include "core/hardware.h"

#include "base/compiler.h"
#include "base/kernel_file.h"

#include <glob.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SCHEME "hwloc://"

static const struct {
    const char *name;
    const char *other_name;
} names[RUCT_HW_TYPES] = {
    {SCHEME "Machine", "mpi_shared_memory"},
    {SCHEME "Package", "socket"},
    {SCHEME "NUMANode", "numa"},
    {SCHEME "L3Cache", "l3"},
    {SCHEME "L2Cache", "l2"},
    {SCHEME "L1Cache", "l1"},
    {SCHEME "Core", "core"},
    {SCHEME "PU", "hwthread"},
};

const char *ruct_hw_type_name(ruct_hw_type type)
{
    return names[type].name;
}

ruct_hw_type ruct_hw_type_parse(const char *name)
{
    size_t scheme = strlen(SCHEME);
    name += strncasecmp(name, SCHEME, scheme) == 0 ? scheme : 0;
    ruct_hw_type type = 0;
    while (type < RUCT_HW_TYPES && strcasecmp(name, names[type].name + scheme) != 0 &&
           strcasecmp(name, names[type].other_name) != 0) {
        type++;
    }
    return type;
}

/* A resource is identified by the first, and so lowest, CPU in its list. */
static int first_cpu_of(const char *cpu_folder, const char *list)
{
    return (int)ruct_kernel_file_number(cpu_folder, list);
}

static int cache_of(const char *cpu_folder, int level)
{
    char folder[PATH_MAX + 16];
    ruct_cache_info cache;
    snprintf(folder, sizeof folder, "%s/cache", cpu_folder);
    return ruct_cpus_read_cache(folder, level, &cache) ? cache.first_cpu : RUCT_NO_INSTANCE;
}

static int numa_node_of(const char *cpu_folder)
{
    char pattern[PATH_MAX + 16];
    snprintf(pattern, sizeof pattern, "%s/node[0-9]*", cpu_folder);
    glob_t found = {0};
    int node = RUCT_NO_INSTANCE;
    if (glob(pattern, 0, NULL, &found) == 0) {
        node = (int)strtol(found.gl_pathv[0] + strlen(cpu_folder) + strlen("/node"), NULL, 10);
    }
    globfree(&found);
    return node;
}

static int instance_of(ruct_hw_type type, int cpu, const char *root)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/cpu%d", root, cpu);
    switch (type) {
    case RUCT_HW_PACKAGE:
        return first_cpu_of(folder, "topology/core_siblings_list");
    case RUCT_HW_NUMA_NODE:
        return numa_node_of(folder);
    case RUCT_HW_L3:
        return cache_of(folder, 3);
    case RUCT_HW_L2:
        return cache_of(folder, 2);
    case RUCT_HW_L1:
        return cache_of(folder, 1);
    case RUCT_HW_CORE:
        return first_cpu_of(folder, "topology/thread_siblings_list");
    case RUCT_HW_THREAD:
        return cpu;
    default:
        return 0;
    }
}

int ruct_hw_instance(ruct_hw_type type, const ruct_cpus *cpus, const char *root)
{
    int common = RUCT_NO_INSTANCE;
    for (int cpu = 0; cpu < RUCT_CPUS_MAX; cpu++) {
        if (CPU_ISSET_S((size_t)cpu, sizeof *cpus, (const cpu_set_t *)cpus)) {
            int instance = instance_of(type, cpu, root);
            if (instance == RUCT_NO_INSTANCE ||
                (common != RUCT_NO_INSTANCE && instance != common)) {
                return RUCT_NO_INSTANCE;
            }
            common = instance;
        }
    }
    return common;
}
