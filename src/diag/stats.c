#include "diag/stats.h"

#include "base/clock.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    NAMED_MAX = 3,
    /* A rank stands out if the others waited this much of the run longer than it did. */
    NOTABLE_PERCENT = 5,
};
#define NOTABLE_MIN RUCT_MILLISECOND

typedef struct ruct_stats_sum {
    ruct_stats_row row;
    int ranks;
} sum;

typedef struct ruct_stats_rank {
    int rank;
    int64_t waited;
    char host[72];
} rank_total;

ruct_error ruct_stats_add_rank(ruct_stats *stats, int rank, const char *host, int64_t elapsed)
{
    if (stats->ranks == NULL) {
        stats->ranks = calloc((size_t)stats->job_size, sizeof *stats->ranks);
        if (stats->ranks == NULL) {
            return ruct_fail_no_memory("the statistics");
        }
    }
    rank_total *total = &stats->ranks[stats->rank_count++];
    total->rank = rank;
    snprintf(total->host, sizeof total->host, "%s", host);
    stats->elapsed = RUCT_MAX(stats->elapsed, elapsed);
    return RUCT_OK;
}

static int compare_names(const ruct_stats_row *a, const ruct_stats_row *b)
{
    int order = strcmp(a->call, b->call);
    return order != 0 ? order : strcmp(a->algorithm, b->algorithm);
}

ruct_error ruct_stats_add_row(ruct_stats *stats, const ruct_stats_row *row)
{
    stats->ranks[stats->rank_count - 1].waited += row->waited;
    for (size_t i = 0; i < stats->sum_count; i++) {
        sum *s = &stats->sums[i];
        if (compare_names(&s->row, row) == 0) {
            s->row.calls += row->calls;
            s->row.bytes += row->bytes;
            s->row.time += row->time;
            s->row.waited += row->waited;
            s->ranks++;
            return RUCT_OK;
        }
    }
    sum *grown = realloc(stats->sums, (stats->sum_count + 1) * sizeof *grown);
    if (grown == NULL) {
        return ruct_fail_no_memory("the statistics");
    }
    stats->sums = grown;
    grown[stats->sum_count++] = (sum){*row, 1};
    return RUCT_OK;
}

typedef struct {
    char text[32];
} number;

/* With integers, since the program may have floating-point traps on, or another decimal mark. */
static number seconds(int64_t nanoseconds)
{
    number n;
    snprintf(n.text, sizeof n.text, "%" PRId64 ".%06d", nanoseconds / RUCT_SECOND,
             (int)(nanoseconds % RUCT_SECOND / RUCT_MICROSECOND));
    return n;
}

static uint64_t rounded_mean(uint64_t total, int count)
{
    return (total + (uint64_t)count / 2) / (uint64_t)count;
}

static int by_time_falling(const void *left, const void *right)
{
    const ruct_stats_row *a = &((const sum *)left)->row;
    const ruct_stats_row *b = &((const sum *)right)->row;
    return a->time != b->time ? (a->time < b->time) - (a->time > b->time) : compare_names(a, b);
}

static void write_table(ruct_stats *stats, FILE *out)
{
    int call_width = (int)strlen("call");
    int algorithm_width = (int)strlen("algorithm");
    for (size_t i = 0; i < stats->sum_count; i++) {
        call_width = RUCT_MAX(call_width, (int)strlen(stats->sums[i].row.call));
        algorithm_width = RUCT_MAX(algorithm_width, (int)strlen(stats->sums[i].row.algorithm));
    }
    if (stats->sum_count > 0) {
        qsort(stats->sums, stats->sum_count, sizeof(sum), by_time_falling);
    }
    fprintf(out, "\n  %-*s  %-*s %9s %13s %11s %11s %11s %6s", call_width, "call", algorithm_width,
            "algorithm", "calls", "bytes", "seconds", "waiting", "moving", "ranks");
    for (size_t i = 0; i < stats->sum_count; i++) {
        const ruct_stats_row *row = &stats->sums[i].row;
        int ranks = stats->sums[i].ranks;
        fprintf(out, "\n  %-*s  %-*s %9" PRIu64 " %13" PRIu64 " %11s %11s %11s %6d", call_width,
                row->call, algorithm_width, row->algorithm, rounded_mean(row->calls, ranks),
                rounded_mean(row->bytes, ranks), seconds(row->time / ranks).text,
                seconds(row->waited / ranks).text,
                seconds(RUCT_MAX(row->time - row->waited, 0) / ranks).text, ranks);
    }
}

static int by_waiting_rising(const void *left, const void *right)
{
    const rank_total *a = left;
    const rank_total *b = right;
    return a->waited != b->waited ? (a->waited > b->waited) - (a->waited < b->waited)
                                  : a->rank - b->rank;
}

/* All ranks leave MPI_Init together and meet again in MPI_Finalize. So whatever one spends longer
 * on its own work, the others spend waiting, somewhere. To blame each wait on its peer instead
 * would name every rank that only passes a delay on, as in a halo exchange. */
static void write_stragglers(ruct_stats *stats, FILE *out)
{
    int count = stats->rank_count;
    rank_total *ranks = stats->ranks;
    qsort(ranks, (size_t)count, sizeof *ranks, by_waiting_rising);
    int64_t total = 0;
    for (int i = 0; i < count; i++) {
        total += ranks[i].waited;
    }
    fprintf(out, "\n  waiting in all: %s s in the mean, from %s s (rank %d) to %s s (rank %d)",
            seconds(total / count).text, seconds(ranks[0].waited).text, ranks[0].rank,
            seconds(ranks[count - 1].waited).text, ranks[count - 1].rank);

    int64_t notable = RUCT_MAX(stats->elapsed / 100 * NOTABLE_PERCENT, NOTABLE_MIN);
    int late = 0;
    for (; late < count; late++) {
        int64_t delay = (total - ranks[late].waited) / (count - 1) - ranks[late].waited;
        if (delay < notable) {
            break;
        }
        if (late < NAMED_MAX) {
            fprintf(out, "%s rank %d on %s (%s s)",
                    late == 0 ? "\n  the others waited most for" : ",", ranks[late].rank,
                    ranks[late].host, seconds(delay).text);
        }
    }
    if (late == 0) {
        fputs("\n  no rank kept the others waiting much more than they kept it", out);
    } else if (late > NAMED_MAX) {
        fprintf(out, " and %d more", late - NAMED_MAX);
    }
}

void ruct_stats_write(ruct_stats *stats, FILE *out)
{
    fprintf(out, "the calls of %d", stats->rank_count);
    if (stats->rank_count < stats->job_size) {
        fprintf(out, " of %d", stats->job_size);
    }
    fprintf(out, " rank%s in %s s; a row is the mean of the ranks that made the call",
            stats->job_size > 1 ? "s" : "", seconds(stats->elapsed).text);
    write_table(stats, out);
    if (stats->rank_count > 1) {
        write_stragglers(stats, out);
    }
}

void ruct_stats_clear(ruct_stats *stats)
{
    free(stats->sums);
    free(stats->ranks);
    *stats = (ruct_stats){0};
}
