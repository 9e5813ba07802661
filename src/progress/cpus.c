#include "progress/cpus.h"

#include "base/compiler.h"
#include "base/kernel_file.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void ruct_cpus_get_own(ruct_cpus *cpus)
{
    if (sched_getaffinity(0, sizeof *cpus, (cpu_set_t *)cpus) != 0) {
        memset(cpus, 0xff, sizeof *cpus);
    }
}

void ruct_cpus_add(ruct_cpus *cpus, const ruct_cpus *more)
{
    for (size_t i = 0; i < RUCT_LENGTH(cpus->words); i++) {
        cpus->words[i] |= more->words[i];
    }
}

int ruct_cpus_count(const ruct_cpus *cpus)
{
    return CPU_COUNT_S(sizeof *cpus, (const cpu_set_t *)cpus);
}

/* Version 2 has both numbers in one file, where "max" for no quota reads as 0. */
static int quota_of(const char *folder, int version)
{
    char text[64];
    char *rest;
    ruct_kernel_file_read(folder, version == 2 ? "cpu.max" : "cpu.cfs_quota_us", text, sizeof text);
    long quota = strtol(text, &rest, 10);
    long period = version == 1 && quota > 0 ? ruct_kernel_file_number(folder, "cpu.cfs_period_us")
                                            : strtol(rest, NULL, 10);
    if (quota <= 0 || period <= 0) {
        return INT_MAX;
    }
    return (int)RUCT_MIN(ruct_divide_up((size_t)quota, (size_t)period), (size_t)INT_MAX);
}

static int quota_up_to_root(const char *root, const char *group, int version)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%s%s/", root, version == 2 ? "" : "/cpu", group);
    int tightest = INT_MAX;
    for (char *slash; (slash = strrchr(folder, '/')) != NULL && slash >= folder + strlen(root);) {
        *slash = '\0';
        int quota = quota_of(folder, version);
        tightest = RUCT_MIN(tightest, quota);
    }
    return tightest;
}

int ruct_cpus_quota(const char *membership, const char *root)
{
    FILE *file = fopen(membership, "re");
    if (file == NULL) {
        return INT_MAX;
    }
    int tightest = INT_MAX;
    char line[PATH_MAX / 2];
    while (fgets(line, sizeof line, file) != NULL) {
        line[strcspn(line, "\n")] = '\0';
        const char *group = strstr(line, ":/");
        int version = strncmp(line, "0::", 3) == 0                                     ? 2
                      : strstr(line, ":cpu:") != NULL || strstr(line, ":cpu,") != NULL ? 1
                                                                                       : 0;
        if (group != NULL && version != 0) {
            int quota = quota_up_to_root(root, group + 1, version);
            tightest = RUCT_MIN(tightest, quota);
        }
    }
    fclose(file);
    return tightest;
}

/* Returns the level of a cache, or -1 if there is no such index, and gives its folder. */
static long level_at(const char *folder, int index, char cache[PATH_MAX])
{
    snprintf(cache, PATH_MAX, "%s/index%d", folder, index);
    return ruct_kernel_file_number(cache, "level");
}

/* The kernel lists caches by level, with a data cache before its instruction cache. Usually only
 * level 1 is split, so that a higher level is at its own index and needs no search. */
static bool find_cache(const char *folder, int level, char cache[PATH_MAX])
{
    long found = level > 1 ? level_at(folder, level, cache) : 0;
    for (int index = 0; found != level; index++) {
        if ((found = level_at(folder, index, cache)) < 0) {
            return false;
        }
    }
    return true;
}

/* Counts a list such as "0-7,32-39". */
static int count_cpus(const char *list)
{
    long count = 0;
    for (char *end; *list >= '0' && *list <= '9'; list = end + (*end == ',')) {
        long first = strtol(list, &end, 10);
        count += *end == '-' ? strtol(end + 1, &end, 10) - first + 1 : 1;
    }
    return (int)count;
}

bool ruct_cpus_read_cache(const char *folder, int level, ruct_cache_info *info)
{
    char cache[PATH_MAX];
    char list[4 * RUCT_KIB];
    if (!find_cache(folder, level, cache)) {
        return false;
    }
    long kib = ruct_kernel_file_number(cache, "size");
    ruct_kernel_file_read(cache, "shared_cpu_list", list, sizeof list);
    int count = count_cpus(list);
    *info = (ruct_cache_info){.size = (size_t)RUCT_MAX(kib, 0) * RUCT_KIB,
                              .first_cpu = count > 0 ? (int)strtol(list, NULL, 10) : -1,
                              .cpu_count = RUCT_MAX(count, 1)};
    return true;
}

ruct_caches ruct_cpus_caches(const char *folder, int cpus, int ranks)
{
    ruct_caches found = {.own = RUCT_MIB, .share = 2 * RUCT_MIB};
    for (int level = 2; level <= 3; level++) {
        ruct_cache_info cache;
        if (ruct_cpus_read_cache(folder, level, &cache) && cache.size > 0) {
            size_t instances = (size_t)RUCT_MAX(cpus / cache.cpu_count, 1);
            found.own = level == 2 ? cache.size : found.own;
            found.share = cache.size / ruct_divide_up((size_t)ranks, instances);
        }
    }
    return found;
}
