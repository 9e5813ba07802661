/* The clock of RUCT_STATS and RUCT_TRACE: the CPU's own counter, which is read in a fraction of
 * clock_gettime's time. Ticks become nanoseconds only in a report, by way of two anchors. */
#pragma once

#include "base/clock.h"
#include "base/compiler.h"

/* Whether the kernel itself keeps time by that counter, and so has found it steady and the same on
 * all CPUs. Otherwise a tick is a nanosecond of ruct_clock_now. */
bool ruct_ticks_can_use_counter(void);

RUCT_INLINE int64_t ruct_ticks_now(bool uses_counter)
{
    if (RUCT_LIKELY(uses_counter)) {
#if defined(__x86_64__)
        return (int64_t)__builtin_ia32_rdtsc();
#elif defined(__aarch64__)
        int64_t ticks;
        __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
        return ticks;
#endif
    }
    return ruct_clock_now();
}

/* One moment on two clocks. */
typedef struct {
    int64_t ticks;
    int64_t time; /* In nanoseconds. */
} ruct_anchor;

/* Now, with the time of ruct_clock_now. */
ruct_anchor ruct_anchor_take(bool uses_counter);

/* The length of so many ticks, at the rate between the two anchors. */
int64_t ruct_ticks_to_duration(int64_t ticks, ruct_anchor first, ruct_anchor last);

static inline int64_t ruct_ticks_to_time(int64_t ticks, ruct_anchor first, ruct_anchor last)
{
    return first.time + ruct_ticks_to_duration(ticks - first.ticks, first, last);
}
