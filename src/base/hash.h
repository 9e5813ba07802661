/* FNV-1a, for short names and fingerprints. It is not cryptographic. Hashes appear in file names,
 * tokens and frames, so their values must not change. */
#pragma once

#include <stdint.h>

#define RUCT_HASH_START UINT64_C(0xcbf29ce484222325)

/* Adds one byte, or one whole number, to a 64-bit hash. */
static inline uint64_t ruct_hash_add(uint64_t hash, uint64_t value)
{
    return (hash ^ value) * UINT64_C(0x100000001b3);
}

/* Adds a text with its NUL, so that "a" then "bc" differs from "ab" then "c". NULL counts as "". */
static inline uint64_t ruct_hash_text(uint64_t hash, const char *text)
{
    const char *next = text ? text : "";
    do {
        hash = ruct_hash_add(hash, (unsigned char)*next);
    } while (*next++ != '\0');
    return hash;
}

/* The 32-bit variant, of one text without its NUL. The tracker's protocol fixes this form. */
static inline uint32_t ruct_hash32_text(const char *text)
{
    uint32_t hash = UINT32_C(0x811c9dc5);
    for (; *text != '\0'; text++) {
        hash = (hash ^ (unsigned char)*text) * UINT32_C(0x01000193);
    }
    return hash;
}
