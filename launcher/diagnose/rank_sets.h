/* A roll of ranks with a sentence for each. Ranks with the same sentence share a line, and only a
 * few lines are written, so a report is as short for 1,000 ranks as for 4. */
#pragma once

#include "launcher/diagnose/snapshot.h"

#include <stdio.h>

/* A zeroed roll is empty. For want of memory it leaves ranks out. */
typedef struct {
    struct ruct_rank_sets_entry *entries;
    size_t count;
    size_t capacity;
} ruct_rank_sets;

/* Lines of a lower `order` come first, and then those of more ranks. */
RUCT_PRINTF(4, 5)
void ruct_rank_sets_add(ruct_rank_sets *sets, int rank, int order, const char *format, ...);

/* Writes the lines, and empties the roll. `rest` ends the line that counts those left out. */
void ruct_rank_sets_write(ruct_rank_sets *sets, const ruct_snapshot *snapshot, bool with_pids,
                          const char *rest, FILE *stream);

typedef struct {
    char text[128];
} ruct_rank_list;

/* For ranks in rising order: "rank 2", "ranks 0-1,3" or "ranks 0,2,4,6,8,10,... (500 in all)". */
ruct_rank_list ruct_format_ranks(const int *ranks, size_t count);
