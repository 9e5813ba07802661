/* Unrolled loops for the widths that common element types and short blocks of them have. */
#include "datatype/strided.h"

typedef uint64_t word __attribute__((aligned(1), may_alias));
typedef uint64_t word_pair __attribute__((vector_size(16), aligned(1), may_alias));

enum {
    GROUP = 8 /* Rows in one turn of a loop. */
};

RUCT_INLINE void copy_row(bool unpacking, uintptr_t address, char *packed, size_t width)
{
    if (unpacking) {
        memcpy((void *)address, packed, width);
    } else {
        memcpy(packed, (void *)address, width);
    }
}

/* Two rows of 8 bytes share one access to the packed side. */
RUCT_INLINE void copy_two_rows(bool unpacking, uintptr_t first, uintptr_t second, char *packed,
                               size_t width)
{
    if (width != sizeof(word)) {
        copy_row(unpacking, first, packed, width);
        copy_row(unpacking, second, packed + width, width);
    } else if (unpacking) {
        word_pair pair = *(word_pair *)packed;
        *(word *)first = pair[0];
        *(word *)second = pair[1];
    } else {
        *(word_pair *)packed = (word_pair){*(word *)first, *(word *)second};
    }
}

/* Hides how a value was computed. The compiler then addresses four rows from one register, instead
 * of keeping and advancing a register for each. */
RUCT_INLINE uintptr_t opaque(uintptr_t value)
{
    __asm__("" : "+r"(value));
    return value;
}

/* `width` is a constant. */
RUCT_INLINE void copy_fixed(bool unpacking, uintptr_t address, uintptr_t stride, char *packed,
                            size_t width, size_t count)
{
    const char *end = packed + count * width;
    const char *groups_end = packed + count / GROUP * GROUP * width;
    uintptr_t triple = opaque(3 * stride);
    for (; packed != groups_end; packed += GROUP * width) {
#pragma GCC unroll 4
        for (size_t i = 0; i < GROUP; i += 4) {
            char *four = packed + i * width;
            copy_two_rows(unpacking, address, address + stride, four, width);
            copy_two_rows(unpacking, address + 2 * stride, address + triple, four + 2 * width,
                          width);
            address = opaque(address + 4 * stride);
        }
    }
    for (; packed != end; packed += width, address += stride) {
        copy_row(unpacking, address, packed, width);
    }
}

RUCT_INLINE void copy_many(bool unpacking, uintptr_t address, uintptr_t stride, char *packed,
                           size_t width, size_t count)
{
    switch (width) {
#define FIXED(bytes)                                                  \
    case bytes:                                                       \
        copy_fixed(unpacking, address, stride, packed, bytes, count); \
        return;
        FIXED(4)
        FIXED(8)
        FIXED(12)
        FIXED(16)
        FIXED(24)
        FIXED(32)
        FIXED(64)
#undef FIXED
    default:
        break;
    }
    if (unpacking) {
        ruct_copy_rows(address, stride, (uintptr_t)packed, width, width, count);
    } else {
        ruct_copy_rows((uintptr_t)packed, width, address, stride, width, count);
    }
}

void ruct_strided_pack_many(uintptr_t address, uintptr_t stride, char *packed, size_t width,
                            size_t count)
{
    copy_many(false, address, stride, packed, width, count);
}

void ruct_strided_unpack_many(uintptr_t address, uintptr_t stride, char *packed, size_t width,
                              size_t count)
{
    copy_many(true, address, stride, packed, width, count);
}
