/* These copies are bound by caches and memory, so vectors wider than 16 bytes gain almost
 * nothing. */
#include "base/copy.h"

#include "base/clock.h"

#include <stdatomic.h>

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

/* Ordinary stores can be timed fairly only on lines that were last written the same way. So a trial
 * follows a period of ordinary stores that is longer than any of our buffers. Streaming also lasts
 * only for a period, after which the cycle restarts. */
#define ORDINARY_PERIOD (4 * RUCT_MIB)
#define STREAMING_PERIOD (32 * ORDINARY_PERIOD)
#define WINS_NEEDED 3 /* A single win may be due to an interrupt. */

static void stream_and_fence(char *to, const char *from, size_t size)
{
    ruct_copy_streaming(to, from, size);
    ruct_copy_fence();
}

/* The fence pairs with nothing: it makes earlier stores complete before the clock is read. */
static int64_t time_when_stored(void)
{
    atomic_thread_fence(memory_order_seq_cst);
    return ruct_clock_now();
}

static bool streaming_wins(char *to, const char *from, size_t size)
{
    size_t sample = RUCT_MIN(size / 2, RUCT_COPY_OUTWARD_MIN);
    int64_t start = time_when_stored();
    ruct_copy(to, from, sample);
    int64_t middle = time_when_stored();
    stream_and_fence(to + sample, from + sample, sample);
    int64_t end = time_when_stored();
    ruct_copy(to + 2 * sample, from + 2 * sample, size - 2 * sample);
    /* It must win clearly, since the readers then pay for a trip to memory. */
    return 4 * (end - middle) < 3 * (middle - start);
}

void ruct_copy_outward(ruct_copy_policy *policy, void *to, const void *from, size_t size)
{
    if (policy->copied >= STREAMING_PERIOD) {
        *policy = (ruct_copy_policy){0};
    }
    if (size < RUCT_COPY_OUTWARD_MIN) {
        ruct_copy(to, from, size);
    } else if (policy->wins == WINS_NEEDED) {
        stream_and_fence(to, from, size);
        policy->copied += size;
    } else if (policy->copied < ORDINARY_PERIOD) {
        ruct_copy(to, from, size);
        policy->copied += size;
    } else if (!streaming_wins(to, from, size)) {
        *policy = (ruct_copy_policy){0};
    } else {
        policy->wins++;
    }
}
