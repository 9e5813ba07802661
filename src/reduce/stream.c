/* Copying past the cache. */
#include "reduce/reduce.h"

#include <stdint.h>
#include <string.h>

#ifdef __x86_64__

#include <emmintrin.h>

/* Memory sets the pace here, so vectors wider than SSE2's would gain nothing. */
void ruct_copy_streaming(void *to, const void *from, size_t size)
{
    if (size == 0) {
        return;
    }
    char *target = to;
    const char *source = from;
    /* Only whole cache lines are streamed: a part of one would have to be read first. */
    size_t done = RUCT_MIN(size, -(uintptr_t)to % RUCT_CACHE_LINE);
    memcpy(target, source, done);
    for (; size - done >= RUCT_CACHE_LINE; done += RUCT_CACHE_LINE) {
        const __m128i_u *line = (const void *)(source + done);
        __m128i *copy = (void *)(target + done);
        __m128i a = line[0], b = line[1], c = line[2], d = line[3];
        _mm_stream_si128(copy, a);
        _mm_stream_si128(copy + 1, b);
        _mm_stream_si128(copy + 2, c);
        _mm_stream_si128(copy + 3, d);
    }
    memcpy(target + done, source + done, size - done);
    _mm_sfence();
}

#else

void ruct_copy_streaming(void *to, const void *from, size_t size)
{
    if (size > 0) {
        memcpy(to, from, size);
    }
}

#endif
