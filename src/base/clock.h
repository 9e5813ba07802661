/* Time that never goes backwards. Integers, so that reading it raises no floating-point trap. */
#pragma once

#include <stdint.h>
#include <time.h>

#define RUCT_MICROSECOND INT64_C(1000)
#define RUCT_MILLISECOND INT64_C(1000000)
#define RUCT_SECOND INT64_C(1000000000)

/* In nanoseconds. */
static inline int64_t ruct_clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * RUCT_SECOND + now.tv_nsec;
}
