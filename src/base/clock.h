/* Time that never goes backwards. Integers, so that reading it raises no floating-point trap. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define RUCT_MICROSECOND INT64_C(1000)
#define RUCT_MILLISECOND INT64_C(1000000)
#define RUCT_SECOND INT64_C(1000000000)

/* In nanoseconds. */
static inline int64_t ruct_clock_read(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * RUCT_SECOND + now.tv_nsec;
}

static inline int64_t ruct_clock_now(void)
{
    return ruct_clock_read(CLOCK_MONOTONIC);
}

/* It moves only in ticks of the kernel's clock, and takes a few nanoseconds to read. */
static inline int64_t ruct_clock_coarse(void)
{
    return ruct_clock_read(CLOCK_MONOTONIC_COARSE);
}

/* True at most once in such a tick, for one `latest`. */
static inline bool ruct_clock_has_ticked(int64_t *latest)
{
    int64_t before = *latest;
    *latest = ruct_clock_coarse();
    return *latest != before;
}

/* What to give poll so that it sleeps until `deadline`, or for ever if that is INT64_MAX. */
static inline int ruct_clock_timeout(int64_t deadline)
{
    if (deadline == INT64_MAX) {
        return -1;
    }
    int64_t left = (deadline - ruct_clock_now() + RUCT_MILLISECOND - 1) / RUCT_MILLISECOND;
    return left < 0 ? 0 : left > INT32_MAX ? INT32_MAX : (int)left;
}
