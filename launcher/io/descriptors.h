/* Small operations on file descriptors that several parts of the launcher need. */
#pragma once

#include <stddef.h>
#include <sys/resource.h>
#include <unistd.h>

/* Skips those that are -1. */
static inline void ruct_descriptors_close(const int *fds, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (fds[i] >= 0) {
            close(fds[i]);
        }
    }
}

/* Raises the soft limit on open files to the hard limit, since every rank or host costs a few
 * descriptors. Returns the limits as they were. */
static inline struct rlimit ruct_descriptors_raise_limit(void)
{
    struct rlimit old;
    getrlimit(RLIMIT_NOFILE, &old);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){old.rlim_max, old.rlim_max});
    return old;
}
