#include "launcher/diagnose/rank_sets.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum {
    LINES_MAX = 6,
    RANGES_MAX = 6,
    PIDS_MAX = 3,
};

typedef struct ruct_rank_sets_entry {
    char *sentence;
    int rank;
    int order;
} entry;

typedef struct {
    const char *sentence;
    const int *ranks;
    size_t count;
    int order;
} line;

ruct_rank_list ruct_format_ranks(const int *ranks, size_t count)
{
    ruct_rank_list list;
    char *end = stpcpy(list.text, count == 1 ? "rank" : "ranks");
    size_t first = 0;
    for (int range = 0; range < RANGES_MAX && first < count; range++) {
        size_t last = first;
        while (last + 1 < count && ranks[last + 1] == ranks[last] + 1) {
            last++;
        }
        end += snprintf(end, 7, "%c%u", range == 0 ? ' ' : ',', (uint16_t)ranks[first]);
        end += last > first ? snprintf(end, 7, "-%u", (uint16_t)ranks[last]) : 0;
        first = last + 1;
    }
    if (first < count) {
        snprintf(end, 40, ",... (%zu in all)", count);
    }
    return list;
}

void ruct_rank_sets_add(ruct_rank_sets *sets, int rank, int order, const char *format, ...)
{
    if (sets->count == sets->capacity) {
        entry *more = realloc(sets->entries, (2 * sets->capacity + 16) * sizeof *more);
        if (more == NULL) {
            return;
        }
        sets->entries = more;
        sets->capacity = 2 * sets->capacity + 16;
    }
    char *sentence;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&sentence, format, arguments) >= 0) {
        sets->entries[sets->count++] = (entry){sentence, rank, order};
    }
    va_end(arguments);
}

static int compare_entries(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    int by_sentence = strcmp(a->sentence, b->sentence);
    return by_sentence != 0 ? by_sentence : a->rank - b->rank;
}

static int compare_lines(const void *left, const void *right)
{
    const line *a = left, *b = right;
    if (a->order != b->order) {
        return a->order - b->order;
    }
    return a->count != b->count ? (a->count < b->count ? 1 : -1) : a->ranks[0] - b->ranks[0];
}

/* Merges the entries with equal sentences into lines, and returns their number. Each array has room
 * for all entries. */
static size_t group(ruct_rank_sets *sets, int *ranks, line *lines)
{
    qsort(sets->entries, sets->count, sizeof(entry), compare_entries);
    size_t count = 0;
    for (size_t i = 0; i < sets->count; i++) {
        const entry *e = &sets->entries[i];
        if (count == 0 || strcmp(e->sentence, lines[count - 1].sentence) != 0) {
            lines[count++] = (line){e->sentence, ranks, 0, e->order};
        } else if (e->rank == e[-1].rank) {
            continue; /* Two threads of one rank have the same sentence. */
        }
        *ranks++ = e->rank;
        lines[count - 1].count++;
        lines[count - 1].order = RUCT_MIN(lines[count - 1].order, e->order);
    }
    qsort(lines, count, sizeof *lines, compare_lines);
    return count;
}

static void write_rank(const ruct_snapshot *snapshot, int rank, bool with_pid, FILE *stream)
{
    const ruct_snapshot_rank *seen = &snapshot->ranks[rank];
    fprintf(stream, "rank %d (%s", rank, seen->host);
    if (with_pid && seen->state.pid > 0) {
        fprintf(stream, ", pid %d", seen->state.pid);
    }
    fputc(')', stream);
}

static void write_line(const line *l, const ruct_snapshot *snapshot, bool with_pids, FILE *stream)
{
    fputs("  ", stream);
    if (l->count == 1) {
        write_rank(snapshot, l->ranks[0], with_pids, stream);
    } else {
        fputs(ruct_format_ranks(l->ranks, l->count).text, stream);
    }
    fprintf(stream, ": %s\n", l->sentence);
    if (with_pids && l->count > 1) {
        for (size_t i = 0; i < l->count && i < PIDS_MAX; i++) {
            fputs(i == 0 ? "    " : ", ", stream);
            write_rank(snapshot, l->ranks[i], true, stream);
        }
        fputs(l->count > PIDS_MAX ? ", ...\n" : "\n", stream);
    }
}

void ruct_rank_sets_write(ruct_rank_sets *sets, const ruct_snapshot *snapshot, bool with_pids,
                          const char *rest, FILE *stream)
{
    int *ranks = calloc(sets->count + 1, sizeof *ranks);
    line *lines = calloc(sets->count + 1, sizeof *lines);
    size_t count =
        ranks != NULL && lines != NULL && sets->count > 0 ? group(sets, ranks, lines) : 0;
    size_t left_out = 0;
    for (size_t i = 0; i < count; i++) {
        if (i < LINES_MAX || count == LINES_MAX + 1) {
            write_line(&lines[i], snapshot, with_pids, stream);
        } else {
            left_out += lines[i].count;
        }
    }
    if (left_out > 0) {
        fprintf(stream, "  and %zu more %s\n", left_out, rest);
    }
    free(lines);
    free(ranks);
    for (size_t i = 0; i < sets->count; i++) {
        free(sets->entries[i].sentence);
    }
    free(sets->entries);
    *sets = (ruct_rank_sets){0};
}
