/* FNV-1a, to make short names of long ones. It hides nothing from someone who tries. */
#pragma once

#include <stdint.h>

#define RUCT_HASH_START UINT64_C(0xcbf29ce484222325)

/* The NUL counts, so that a chain of texts has one reading. NULL is taken for "". */
static inline uint64_t ruct_hash_text(uint64_t hash, const char *text)
{
    const char *next = text ? text : "";
    do {
        hash = (hash ^ (unsigned char)*next) * UINT64_C(0x100000001b3);
    } while (*next++ != '\0');
    return hash;
}
