/* How much more memory this process could use before the kernel would kill something. */
#pragma once

#include <stddef.h>

typedef struct {
    size_t bytes;      /* SIZE_MAX if the kernel does not say. */
    const char *limit; /* "this host" or "this process's cgroup", for a message. */
} ruct_free_memory;

/* `proc` is "/proc" and `cgroups` is "/sys/fs/cgroup", except in tests. Cached files count as free.
 */
ruct_free_memory ruct_free_memory_find(const char *proc, const char *cgroups);
