/* Stores to a window's memory. A target that polls a word may change it as soon as it has seen it,
 * so a word must be stored once. memcpy and ruct_copy store a short range as two that overlap. */
#pragma once

#include "datatype/data.h"

/* False if `size` is not that of a word, and it has done nothing. The two may overlap. */
RUCT_INLINE bool ruct_store_word(void *to, const void *from, size_t size)
{
    if (size == sizeof(uint64_t)) {
        memmove(to, from, sizeof(uint64_t));
    } else if (size == sizeof(uint32_t)) {
        memmove(to, from, sizeof(uint32_t));
    } else if (size == sizeof(uint16_t)) {
        memmove(to, from, sizeof(uint16_t));
    } else {
        return false;
    }
    return true;
}

/* In place of ruct_data_write. */
RUCT_MUST_USE RUCT_INLINE ruct_error ruct_store(const ruct_data *view, size_t offset, size_t size,
                                                const void *packed)
{
    return ruct_data_is_plain(view) && ruct_store_word(view->base + offset, packed, size)
               ? RUCT_OK
               : ruct_data_write(view, offset, size, packed);
}
