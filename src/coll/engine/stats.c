#include "coll/engine/stats.h"

#include "base/clock.h"
#include "base/log.h"
#include "bootstrap/bootstrap.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ALGORITHMS_MAX = 16 /* For one collective. */
};

typedef struct {
    const char *algorithm;
    uint64_t calls;
    uint64_t bytes;
    int64_t nanoseconds;
} row;

static row table[RUCT_COLL_KINDS][ALGORITHMS_MAX];

/* Where the ranks have no size in common: what this one sends or receives, whichever is more. */
static size_t bytes_of(const ruct_call *call)
{
    if (call->kind != RUCT_COLL_GATHERV && call->kind != RUCT_COLL_SCATTERV &&
        call->kind != RUCT_COLL_ALLTOALLV && call->kind != RUCT_COLL_ALLTOALLW) {
        return call->bytes;
    }
    return ruct_call_own_bytes(call);
}

void ruct_stats_add(const ruct_call *call, const char *algorithm, int64_t nanoseconds)
{
    ruct_stats_count(call->kind, algorithm, bytes_of(call), nanoseconds);
}

void ruct_stats_count(ruct_coll_kind kind, const char *algorithm, size_t bytes, int64_t nanoseconds)
{
    for (row *r = table[kind]; r < table[kind] + ALGORITHMS_MAX; r++) {
        if (r->algorithm == NULL || strcmp(r->algorithm, algorithm) == 0) {
            *r = (row){algorithm, r->calls + 1, r->bytes + bytes, r->nanoseconds + nanoseconds};
            return;
        }
    }
}

void ruct_stats_report(void)
{
    char *text = NULL;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    if (stream == NULL) {
        return;
    }
    fprintf(stream, "\n  %-24s %-28s %10s %16s %14s", "call", "algorithm", "calls", "bytes",
            "seconds");
    for (ruct_coll_kind kind = 0; kind < RUCT_COLL_INTERNAL; kind++) {
        for (const row *r = table[kind]; r < table[kind] + ALGORITHMS_MAX && r->calls > 0; r++) {
            fprintf(stream, "\n  %-24s %-28s %10" PRIu64 " %16" PRIu64 " %7" PRId64 ".%06" PRId64,
                    ruct_coll_kind_name(kind), r->algorithm, r->calls, r->bytes,
                    r->nanoseconds / RUCT_SECOND, r->nanoseconds % RUCT_SECOND / RUCT_MICROSECOND);
        }
    }
    if (fclose(stream) == 0) {
        ruct_log("the collectives of rank %d of %d%s", ruct_job.rank, ruct_job.size, text);
    }
    free(text);
}
