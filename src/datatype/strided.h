/* Copies equal rows between strided and packed form in the host's memory. Rows need no alignment,
 * and no byte between them is read or written. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* From this many rows on, an unrolled loop makes up for the call and its dispatch. */
#define RUCT_STRIDED_MANY 16

void ruct_strided_pack_many(uintptr_t address, uintptr_t stride, char *packed, size_t width,
                            size_t count);
void ruct_strided_unpack_many(uintptr_t address, uintptr_t stride, char *packed, size_t width,
                              size_t count);

/* Copies rows of `unit` to 2 * `unit` bytes, each as two moves of constant size. */
RUCT_INLINE void ruct_copy_short_rows(uintptr_t to, uintptr_t to_step, uintptr_t from,
                                      uintptr_t from_step, size_t width, size_t count, size_t unit)
{
    for (; count > 0; count--, to += to_step, from += from_step) {
        memcpy((void *)to, (void *)from, unit);
        if (!__builtin_constant_p(width) || width != unit) {
            memcpy((void *)(to + width - unit), (void *)(from + width - unit), unit);
        }
    }
}

/* A call to memcpy would cost several times as much as moving a small block. */
RUCT_INLINE void ruct_copy_rows(uintptr_t to, uintptr_t to_step, uintptr_t from,
                                uintptr_t from_step, size_t width, size_t count)
{
    if (width == 8) {
        ruct_copy_short_rows(to, to_step, from, from_step, 8, count, 8);
    } else if (width == 4) {
        ruct_copy_short_rows(to, to_step, from, from_step, 4, count, 4);
    } else if (width > 64) {
        for (; count > 0; count--, to += to_step, from += from_step) {
            memcpy((void *)to, (void *)from, width);
        }
    } else if (width > 32) {
        ruct_copy_short_rows(to, to_step, from, from_step, width, count, 32);
    } else if (width > 16) {
        ruct_copy_short_rows(to, to_step, from, from_step, width, count, 16);
    } else if (width > 8) {
        ruct_copy_short_rows(to, to_step, from, from_step, width, count, 8);
    } else if (width > 4) {
        ruct_copy_short_rows(to, to_step, from, from_step, width, count, 4);
    } else if (width > 1) {
        ruct_copy_short_rows(to, to_step, from, from_step, width, count, 2);
    } else {
        ruct_copy_short_rows(to, to_step, from, from_step, 1, count, 1);
    }
}

/* Copies `count` rows of `width` bytes, which start `stride` apart at `address`. */
RUCT_INLINE void ruct_strided_copy(bool unpacking, uintptr_t address, uintptr_t stride,
                                   char *packed, size_t width, size_t count)
{
    if (RUCT_UNLIKELY(count >= RUCT_STRIDED_MANY)) {
        (unpacking ? ruct_strided_unpack_many : ruct_strided_pack_many)(address, stride, packed,
                                                                        width, count);
    } else if (unpacking) {
        ruct_copy_rows(address, stride, (uintptr_t)packed, width, width, count);
    } else {
        ruct_copy_rows((uintptr_t)packed, width, address, stride, width, count);
    }
}
