/* The few things that we ask of the compiler beyond C11. GCC and Clang have them all. */
#pragma once

#include <stddef.h>

#define RUCT_MUST_USE __attribute__((warn_unused_result))
#define RUCT_COLD __attribute__((cold, noinline))
#define RUCT_INLINE static inline __attribute__((always_inline))
/* For the few calls whose cost is a matter of instructions: the compiler inlines all that such a
 * function calls, across the layers, except what is RUCT_NOINLINE or RUCT_COLD. */
#define RUCT_FLATTEN __attribute__((flatten))
#define RUCT_NOINLINE __attribute__((noinline))
#define RUCT_PRINTF(format_at, arguments_at) \
    __attribute__((format(printf, format_at, arguments_at)))

#define RUCT_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define RUCT_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define RUCT_LENGTH(array) (sizeof(array) / sizeof((array)[0]))
#define RUCT_CONTAINER(pointer, type, member) \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* These evaluate their arguments twice. */
#define RUCT_MIN(a, b) ((a) < (b) ? (a) : (b))
#define RUCT_MAX(a, b) ((a) > (b) ? (a) : (b))

#define RUCT_KIB ((size_t)1 << 10)
#define RUCT_MIB ((size_t)1 << 20)
#define RUCT_CACHE_LINE ((size_t)64)

static inline size_t ruct_divide_up(size_t value, size_t unit)
{
    return (value + unit - 1) / unit;
}

static inline size_t ruct_round_up(size_t value, size_t unit)
{
    return ruct_divide_up(value, unit) * unit;
}

/* Begins to take a cache line from other cores, for a store that is to come. */
static inline void ruct_prefetch_to_write(const void *address)
{
#if defined(__x86_64__)
    /* The builtin fetches only to read, unless the whole build is for a newer CPU. */
    __asm__ volatile("prefetchw %0" : : "m"(*(const char *)address));
#else
    __builtin_prefetch(address, 1);
#endif
}

/* Tells the CPU that this is a spin loop. */
static inline void ruct_cpu_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb"); /* `yield` does nothing on a core with one thread, as servers have. */
#endif
}
