/* How many CPUs a host's ranks can really use, and how much cache. */
#pragma once

#include <limits.h>
#include <stddef.h>

enum {
    RUCT_CPUS_MAX = 4096
};

typedef struct {
    unsigned long words[RUCT_CPUS_MAX / (sizeof(long) * CHAR_BIT)];
} ruct_cpus;

/* The calling thread's affinity; every CPU if the kernel will not say. */
void ruct_cpus_get_own(ruct_cpus *cpus);

void ruct_cpus_add(ruct_cpus *cpus, const ruct_cpus *more);
int ruct_cpus_count(const ruct_cpus *cpus);

/* The tightest CPU quota, rounded up, of the cgroups that `membership` lists (as
 * /proc/self/cgroup does) and of their ancestors under `root`. INT_MAX if there is none. */
int ruct_cpus_quota(const char *membership, const char *root);

/* In bytes. */
typedef struct {
    size_t own;   /* A core's second-level cache. */
    size_t share; /* One rank's share of the last-level cache. */
} ruct_caches;

/* The cache sizes for `ranks` on a host of `cpus`. `folder` describes one CPU's caches, as
 * /sys/devices/system/cpu/cpu0/cache does. Sizes that it lacks default to those of a typical
 * server. */
ruct_caches ruct_cpus_caches(const char *folder, int cpus, int ranks);
