/* A seeded generator (SplitMix64), so that a property test repeats on any machine and rank. */
#pragma once

#include <stdint.h>

typedef struct {
    uint64_t state;
} random_source;

static inline uint64_t random_next(random_source *source)
{
    uint64_t bits = source->state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

/* In [0, bound). */
static inline uint64_t random_below(random_source *source, uint64_t bound)
{
    return random_next(source) % bound;
}
