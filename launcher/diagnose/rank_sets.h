/* Formats the body of a report from one sentence for each rank. Ranks with the same sentence share
 * a line, as in "ranks 0-3,7: ...". Only a few lines are written, so a report is as short for 1,000
 * ranks as for 4. */
#pragma once

#include "launcher/diagnose/snapshot.h"

#include <stdio.h>

/* A zeroed value is empty. If memory runs out, ranks are left out. */
typedef struct {
    struct ruct_rank_sets_entry *entries;
    size_t count;
    size_t capacity;
} ruct_rank_sets;

/* Lines with a lower `order` come first, and among those the lines with more ranks. */
RUCT_PRINTF(4, 5)
void ruct_rank_sets_add(ruct_rank_sets *sets, int rank, int order, const char *format, ...);

/* Writes the lines and frees the sets. Lines that do not fit become "and N more <rest>". */
void ruct_rank_sets_write(ruct_rank_sets *sets, const ruct_snapshot *snapshot, bool with_pids,
                          const char *rest, FILE *stream);

typedef struct {
    char text[128];
} ruct_rank_list;

/* For ranks in rising order: "rank 2", "ranks 0-1,3" or "ranks 0,2,4,6,8,10,... (500 in all)". */
ruct_rank_list ruct_format_ranks(const int *ranks, size_t count);
