/* Which bytes of a part of a file have been given, as a bit for each.
 *
 * An aggregator writes only those. To count the bytes would not do, since ranks may give the same
 * ones, and so hide a gap.
 */
#pragma once

#include "io/rows.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    uint64_t *words; /* The caller's: ruct_coverage_size bytes. */
    int64_t low;
    int64_t high;
} ruct_coverage;

static inline size_t ruct_coverage_size(size_t bytes)
{
    return (bytes / 64 + 1) * sizeof(uint64_t);
}

void ruct_coverage_clear(const ruct_coverage *coverage);
void ruct_coverage_add(const ruct_coverage *coverage, const ruct_file_rows *rows);

/* The first offset from `from` on that is `covered`, or is not; `high` if there is none. */
int64_t ruct_coverage_find(const ruct_coverage *coverage, int64_t from, bool covered);
