/* Starting the library's own threads. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <sys/types.h>

/* pthread_create, which gives an errno value. The thread takes none of the program's signals: only
 * those that its own faults raise, so that they are reported like any other thread's. Its name
 * marks it as the library's, so a new name must also begin with "ructmpi-". */
int ruct_thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

typedef struct {
    int count;
    int running; /* Those that compute, or wait for a disk. */
} ruct_other_threads;

/* This process's threads, but for the caller and those that are known to be this library's, UCX's
 * or CUDA's. If /proc cannot be read, it gives one that runs. A thread for which `only_waits` is
 * true does not run, even if it is awake. */
ruct_other_threads ruct_thread_find_others(bool (*only_waits)(pid_t thread));
