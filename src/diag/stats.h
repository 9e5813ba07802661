/* RUCT_STATS: the ranks' tables of calls, added up to one report. */
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <stdio.h>

/* As the algorithm of a call that has none. */
#define RUCT_STATS_NO_ALGORITHM "-"

/* One rank's calls of one function with one algorithm. It holds no pointers, so it may be sent. */
typedef struct {
    char call[48];
    char algorithm[32];
    uint64_t calls;
    uint64_t bytes;
    int64_t time; /* In nanoseconds, like the next; in ticks while it is being recorded. */
    int64_t waited;
} ruct_stats_row;

/* Zeroed but for the size of the job, it is empty. */
typedef struct {
    int job_size;
    struct ruct_stats_sum *sums;
    size_t sum_count;
    struct ruct_stats_rank *ranks;
    int rank_count;
    int64_t elapsed; /* The longest of any rank. */
} ruct_stats;

/* Adds a rank that has been running for `elapsed`, and then each of its rows. */
RUCT_MUST_USE ruct_error ruct_stats_add_rank(ruct_stats *stats, int rank, const char *host,
                                             int64_t elapsed);
RUCT_MUST_USE ruct_error ruct_stats_add_row(ruct_stats *stats, const ruct_stats_row *row);

/* Writes the report, without its last newline. Its length does not grow with the job. */
void ruct_stats_write(ruct_stats *stats, FILE *out);

void ruct_stats_clear(ruct_stats *stats);
