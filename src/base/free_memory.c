#include "base/free_memory.h"

#include "base/compiler.h"
#include "base/kernel_file.h"

#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TEXT_MAX (4 * RUCT_KIB)

/* What follows `key` at the start of a line, or NULL. */
static const char *after(const char *text, const char *key)
{
    for (const char *at = text; (at = strstr(at, key)) != NULL; at++) {
        if (at == text || at[-1] == '\n') {
            return at + strlen(key);
        }
    }
    return NULL;
}

static size_t number_after(const char *text, const char *key)
{
    const char *value = after(text, key);
    return value != NULL ? strtoull(value, NULL, 10) : 0;
}

static size_t free_in_group(const char *folder, bool is_version_2)
{
    long limit =
        ruct_kernel_file_number(folder, is_version_2 ? "memory.max" : "memory.limit_in_bytes");
    if (limit < 0) {
        return SIZE_MAX;
    }
    char text[TEXT_MAX];
    ruct_kernel_file_read(folder, "memory.stat", text, sizeof text);
    size_t used = number_after(text, is_version_2 ? "anon " : "total_rss ") +
                  number_after(text, is_version_2 ? "shmem " : "total_shmem ");
    return (size_t)limit - RUCT_MIN(used, (size_t)limit);
}

/* The least in this process's cgroup and those above it. */
static size_t free_in_groups(const char *proc, const char *cgroups)
{
    char text[TEXT_MAX];
    ruct_kernel_file_read(proc, "self/cgroup", text, sizeof text);
    const char *old = strstr(text, ":memory:");
    const char *group = old != NULL ? old + strlen(":memory:") : after(text, "0::");
    if (group == NULL) {
        return SIZE_MAX;
    }
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%s%.*s/", cgroups, old != NULL ? "/memory" : "",
             (int)strcspn(group, "\n"), group);
    size_t least = SIZE_MAX;
    for (char *slash; (slash = strrchr(folder + strlen(cgroups), '/')) != NULL;) {
        *slash = '\0';
        size_t bytes = free_in_group(folder, old == NULL);
        least = RUCT_MIN(least, bytes);
    }
    return least;
}

ruct_free_memory ruct_free_memory_find(const char *proc, const char *cgroups)
{
    char text[TEXT_MAX];
    ruct_kernel_file_read(proc, "meminfo", text, sizeof text);
    size_t on_host =
        after(text, "MemAvailable:") != NULL
            ? (number_after(text, "MemAvailable:") + number_after(text, "SwapFree:")) * RUCT_KIB
            : SIZE_MAX;
    size_t in_groups = free_in_groups(proc, cgroups);
    return in_groups < on_host ? (ruct_free_memory){in_groups, "this process's cgroup"}
                               : (ruct_free_memory){on_host, "this host"};
}
