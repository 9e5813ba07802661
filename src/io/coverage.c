#include "io/coverage.h"

#include "base/compiler.h"

#include <string.h>

void ruct_coverage_clear(const ruct_coverage *coverage)
{
    memset(coverage->words, 0, ruct_coverage_size((size_t)(coverage->high - coverage->low)));
}

void ruct_coverage_add(const ruct_coverage *coverage, const ruct_file_rows *rows)
{
    uint64_t *words = coverage->words;
    uint64_t width = (uint64_t)rows->width;
    uint64_t stride = (uint64_t)rows->stride;
    uint64_t first = (uint64_t)(rows->offset - coverage->low);
    for (int64_t left = rows->count; left > 0; left--, first += stride) {
        uint64_t last = first + width - 1;
        uint64_t mask = UINT64_MAX << first % 64;
        for (uint64_t word = first / 64; word < last / 64; word++) {
            words[word] |= mask;
            mask = UINT64_MAX;
        }
        words[last / 64] |= mask & UINT64_MAX >> (63 - last % 64);
    }
}

int64_t ruct_coverage_find(const ruct_coverage *coverage, int64_t from, bool covered)
{
    uint64_t flip = covered ? 0 : UINT64_MAX;
    uint64_t first = (uint64_t)(from - coverage->low);
    uint64_t last_word = (uint64_t)(coverage->high - coverage->low) / 64;
    uint64_t word = first / 64;
    uint64_t bits = (coverage->words[word] ^ flip) & UINT64_MAX << first % 64;
    while (bits == 0 && word < last_word) {
        bits = coverage->words[++word] ^ flip;
    }
    if (bits == 0) {
        return coverage->high;
    }
    int64_t found = coverage->low + (int64_t)word * 64 + __builtin_ctzll(bits);
    return RUCT_MIN(found, coverage->high);
}
