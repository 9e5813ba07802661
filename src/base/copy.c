/* Caches and memory set the pace here, so vectors wider than 16 bytes gain next to nothing. */
#include "base/copy.h"

#include <stdint.h>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

typedef long long vector __attribute__((vector_size(16), aligned(1), may_alias));

enum {
    PER_LINE = RUCT_CACHE_LINE / sizeof(vector)
};

/* A streaming store needs an aligned address. */
RUCT_INLINE void move_line(char *to, const char *from, bool streaming)
{
    vector line[PER_LINE];
#pragma GCC unroll 4
    for (size_t i = 0; i < PER_LINE; i++) {
        line[i] = ((const vector *)from)[i];
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < PER_LINE; i++) {
#ifdef __x86_64__
        if (streaming) {
            _mm_stream_si128((__m128i *)(void *)to + i, line[i]);
            continue;
        }
#else
        (void)streaming;
#endif
        ((vector *)to)[i] = line[i];
    }
}

RUCT_INLINE void move_bytes(char *out, char *staged, const char *in, size_t from, size_t to)
{
    if (from < to) {
        memcpy(out + from, staged + from, to - from);
        if (in != NULL) {
            memcpy(staged + from, in + from, to - from);
        }
    }
}

/* With no `in`, `staged` is only read. */
RUCT_INLINE void move(char *out, char *staged, const char *in, size_t size, bool streaming)
{
    size_t done = RUCT_MIN(size, -(uintptr_t)out % sizeof(vector));
    move_bytes(out, staged, in, 0, done);
    for (; size - done >= RUCT_CACHE_LINE; done += RUCT_CACHE_LINE) {
        move_line(out + done, staged + done, streaming);
        if (in != NULL) {
            move_line(staged + done, in + done, false);
        }
    }
    move_bytes(out, staged, in, done, size);
}

void ruct_copy_long(void *to, const void *from, size_t size)
{
    size_t ahead = ((uintptr_t)to - (uintptr_t)from) % (4 * RUCT_KIB);
    if (ahead > 0 && ahead < RUCT_CACHE_LINE) {
        move(to, (char *)from, NULL, size, false);
    } else {
        memcpy(to, from, size);
    }
}

void ruct_copy_streaming(void *to, const void *from, size_t size)
{
    move(to, (char *)from, NULL, size, true);
}

void ruct_copy_relay(char *out, char *staged, const char *in, size_t size, bool streaming)
{
    if (streaming) {
        move(out, staged, in, size, true);
    } else {
        move(out, staged, in, size, false);
    }
}

void ruct_copy_fence(void)
{
#ifdef __x86_64__
    _mm_sfence();
#endif
}
