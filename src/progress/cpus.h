/* How many CPUs a host's ranks can really use, and how much cache. */
#pragma once

#include <limits.h>
#include <stdbool.h>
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

typedef struct {
    size_t size;   /* In bytes; 0 if unknown. */
    int first_cpu; /* The lowest CPU that shares it, which identifies it; -1 if unknown. */
    int cpu_count; /* How many share it; at least 1. */
} ruct_cache_info;

/* Reads one CPU's data or unified cache of a level, from a folder such as
 * /sys/devices/system/cpu/cpu0/cache. Returns false if there is none. */
bool ruct_cpus_read_cache(const char *folder, int level, ruct_cache_info *info);

/* In bytes. */
typedef struct {
    size_t own;   /* A core's second-level cache. */
    size_t share; /* One rank's share of the last-level cache. */
} ruct_caches;

/* The cache sizes for `ranks` on a host of `cpus`, from such a folder. Sizes that it lacks default
 * to those of a typical server. */
ruct_caches ruct_cpus_caches(const char *folder, int cpus, int ranks);
