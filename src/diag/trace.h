/* RUCT_TRACE: the buffer in which a rank keeps its latest calls.
 *
 * Under ructrun it lies behind the status pages, in the launcher's memory, and so outlives a rank
 * that is killed. Only the rank writes it, under the library's lock (profile.h). It is read once
 * the rank has stopped writing, and packed for whoever writes the file (trace_file.h).
 */
#pragma once

#include "base/byte_queue.h"
#include "diag/ticks.h"

#include <limits.h>
#include <stdalign.h>
#include <stdatomic.h>

enum {
    RUCT_TRACE_EVENTS_MAX = 1 << 17,
    RUCT_TRACE_OPEN_MAX = 1024,    /* Calls in progress, in all threads. */
    RUCT_TRACE_PENDING_MAX = 1024, /* Nonblocking collectives in progress. */
    RUCT_TRACE_NAMES_MAX = 4096,

    /* As a peer or a tag. */
    RUCT_TRACE_NONE = -1,
    RUCT_TRACE_SEVERAL = -2,

    /* As the thread of a nonblocking collective, which lasts beyond the call that starts it. */
    RUCT_TRACE_NO_THREAD = UINT16_MAX,
};

typedef struct {
    int64_t start; /* In ticks, like the next two. 0 in an unused entry. */
    int64_t end;   /* 0 while the call is in progress. */
    int64_t waited;
    uint64_t bytes;
    uint64_t communicator_id; /* Its journal's. */
    int32_t destination;      /* These two are ranks of the job. */
    int32_t source;
    int32_t tag;
    uint32_t repeats; /* Further calls that the event stands for. */
    uint16_t call;    /* This and the next two are numbers of names; 0 is none. */
    uint16_t algorithm;
    uint16_t communicator;
    uint16_t thread;
} ruct_trace_event;

typedef struct {
    char text[80];
} ruct_trace_name;

/* At `local` on a host's ruct_clock_now, the job's clock showed `job`. */
typedef struct {
    int64_t local;
    int64_t job;
} ruct_clock_reading;

typedef struct {
    int32_t job_size; /* 0 in a buffer that no rank has begun to use. */
    int32_t rank;
    int32_t host;
    uint32_t uses_counter;
    ruct_anchor first;
    ruct_anchor last; /* Taken when the buffer is packed. */
    /* From the start and the end of the job, or zero. Only a host's lowest rank has them. */
    ruct_clock_reading readings[2];
    int64_t aborted_at; /* When it called MPI_Abort, in ticks; or 0. */
    uint64_t dropped;
    uint32_t name_count;
    uint32_t event_count; /* Once packed. */
    char host_name[72];
    char path[PATH_MAX];
} ruct_trace_header;

typedef struct {
    ruct_trace_header header;
    _Atomic uint64_t written;
    uint64_t capacity; /* A power of two. */
    /* The calls in progress, and from RUCT_TRACE_OPEN_MAX on, the nonblocking collectives. */
    alignas(RUCT_CACHE_LINE) ruct_trace_event open[RUCT_TRACE_OPEN_MAX + RUCT_TRACE_PENDING_MAX];
    ruct_trace_name names[RUCT_TRACE_NAMES_MAX];
    ruct_trace_event ring[RUCT_TRACE_EVENTS_MAX];
} ruct_trace;

/* A multiple of any machine's page size. */
#define RUCT_TRACE_STRIDE ruct_round_up(sizeof(ruct_trace), 64 * RUCT_KIB)

/* For a zeroed buffer. The ranks of a large job get shorter rings, so that the file stays small
 * enough for a browser. */
void ruct_trace_begin(ruct_trace *trace, const ruct_trace_header *header);

/* The number of a name, which is added if it is new. When room is short, the program's names all
 * get one number, so that the library's still fit. */
uint16_t ruct_trace_intern(ruct_trace *trace, const char *text, bool is_the_programs);

/* Adds an event that has just ended, and gives its number. */
RUCT_INLINE uint64_t ruct_trace_append(ruct_trace *trace, const ruct_trace_event *event,
                                       int64_t end)
{
    uint64_t number = atomic_load_explicit(&trace->written, memory_order_relaxed);
    ruct_trace_event *entry = &trace->ring[number & (trace->capacity - 1)];
    *entry = *event;
    entry->end = end;
    /* Release, to pair with ruct_trace_pack: a rank that is killed here has counted no half. */
    atomic_store_explicit(&trace->written, number + 1, memory_order_release);
    return number;
}

/* NULL once the event has been overwritten. */
static inline ruct_trace_event *ruct_trace_find(ruct_trace *trace, uint64_t number)
{
    uint64_t age = atomic_load_explicit(&trace->written, memory_order_relaxed) - number;
    return age <= trace->capacity ? &trace->ring[number & (trace->capacity - 1)] : NULL;
}

/* Appends the header, the names, the ring's events from the oldest on, and the unfinished ones.
 * Call it on the rank's host. */
RUCT_MUST_USE ruct_error ruct_trace_pack(const ruct_trace *trace, ruct_byte_queue *out);
