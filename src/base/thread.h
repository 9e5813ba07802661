/* Starting the library's own threads. */
#pragma once

#include <pthread.h>

/* pthread_create, which gives an errno value. The thread takes none of the program's signals: only
 * those that its own faults raise, so that they are reported like any other thread's. */
int ruct_thread_start(pthread_t *thread, void *(*run)(void *), void *argument);
