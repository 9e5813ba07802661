#include "progress/cpus.h"

#include "base/compiler.h"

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

/* A file that cannot be read gives "". */
static void read_text(const char *folder, const char *name, char *text, size_t capacity)
{
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    text[file != NULL ? fread(text, 1, capacity - 1, file) : 0] = '\0';
    if (file != NULL) {
        fclose(file);
    }
}

/* Reads up to two numbers. Those that are missing, or the word "max", come back as 0. */
static void read_numbers(const char *folder, const char *name, long numbers[2])
{
    char text[64];
    read_text(folder, name, text, sizeof text);
    char *rest;
    numbers[0] = strtol(text, &rest, 10);
    numbers[1] = strtol(rest, NULL, 10);
}

static int quota_of(const char *folder, int version)
{
    long limit[2];
    read_numbers(folder, version == 2 ? "cpu.max" : "cpu.cfs_quota_us", limit);
    if (version == 1 && limit[0] > 0) {
        long period[2];
        read_numbers(folder, "cpu.cfs_period_us", period);
        limit[1] = period[0];
    }
    if (limit[0] <= 0 || limit[1] <= 0) {
        return INT_MAX;
    }
    return (int)RUCT_MIN(ruct_divide_up((size_t)limit[0], (size_t)limit[1]), (size_t)INT_MAX);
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

/* The kernel writes a set of CPUs in hexadecimal, with commas. */
static int count_sharers(const char *folder)
{
    static const char digits[] = "0123456789abcdef";
    char mask[RUCT_CPUS_MAX / 2];
    read_text(folder, "shared_cpu_map", mask, sizeof mask);
    int count = 0;
    for (const char *c = mask; *c != '\0'; c++) {
        const char *digit = strchr(digits, *c);
        count += digit != NULL ? __builtin_popcount((unsigned)(digit - digits)) : 0;
    }
    return RUCT_MAX(count, 1);
}

ruct_caches ruct_cpus_caches(const char *folder, int cpus, int ranks)
{
    ruct_caches found = {.own = RUCT_MIB, .share = 2 * RUCT_MIB};
    /* The first two are the halves of the first level. */
    for (int index = 2; index <= 3; index++) {
        char cache[PATH_MAX];
        long kib[2];
        snprintf(cache, sizeof cache, "%s/index%d", folder, index);
        read_numbers(cache, "size", kib);
        if (kib[0] > 0) {
            size_t size = (size_t)kib[0] * RUCT_KIB;
            size_t caches = (size_t)RUCT_MAX(cpus / count_sharers(cache), 1);
            found.own = index == 2 ? size : found.own;
            found.share = size / ruct_divide_up((size_t)ranks, caches);
        }
    }
    return found;
}
