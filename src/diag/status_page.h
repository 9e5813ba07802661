/* The status page: what a rank last did and what it waits for, where its launcher can read it even
 * while the rank is outside MPI, or stopped.
 *
 * ructrun, or its agent, keeps one sparse memfd with a page for each rank of the job. It hands that
 * to whoever connects to a Unix socket, and looks for alarms after every connection. Its watchdog
 * also reads the pages a few times a second. A rank that has no such launcher keeps a page for
 * itself. Only the rank writes, under the library's lock.
 */
#pragma once

#include "base/error.h"
#include "diag/journal.h"
#include "diag/trace.h"

/* Appended to the tracker's name, it names the socket. The number changes with the layout below. */
#define RUCT_PAGE_SOCKET_SUFFIX ".pages4"

enum {
    RUCT_PAGE_WAITS = 8,
    RUCT_PAGE_JOURNALS = 1 << 15, /* One for each context. */
    RUCT_PAGE_ANY = -1,           /* As a peer or a tag. */
};

/* A job's first report is due after RUCT_STALL_SECONDS, and each later one only after a wait four
 * times as long as the one before needed, so that a slow job is not flooded. */
static inline bool ruct_page_report_is_due(int64_t waited, int64_t report_after, int reports)
{
    return report_after > 0 && waited >> RUCT_MIN(2 * reports, 62) >= report_after;
}

/* What a wait is for. */
typedef struct {
    char text[240];   /* The call, and what it waits for. */
    uint64_t number;  /* Of a collective, or 0. */
    uint32_t context; /* Of that collective. */
    int32_t peer;     /* The one rank of the job without which it cannot end, or RUCT_PAGE_ANY. */
} ruct_wait_reason;

typedef struct {
    ruct_wait_reason wait_reason;
    uint64_t serial;      /* Counts the rank's waits from 1. It is 0 in an empty slot. */
    int64_t waited;       /* In nanoseconds, less the time for which the rank was suspended. */
    int64_t report_after; /* RUCT_STALL_SECONDS, in nanoseconds. */
    /* A loop of MPI_Test has no end that the library sees, so it counts as a wait only until this
     * time, and only while `last_op` is still the page's. For a blocking call both are 0. */
    int64_t polls_until;
    uint64_t last_op;
} ruct_page_wait;

typedef struct {
    _Atomic uint64_t version; /* Odd while the wait is being written. */
    ruct_page_wait wait;
} ruct_page_slot;

typedef enum {
    RUCT_PHASE_STARTING,
    RUCT_PHASE_RUNNING,
    RUCT_PHASE_FINALIZING,
    RUCT_PHASE_FINISHED,
} ruct_page_phase;

typedef enum {
    RUCT_ALARM_NONE,
    RUCT_ALARM_MISMATCH,
    RUCT_ALARM_TIMEOUT,
} ruct_page_alarm;

typedef struct {
    _Atomic uint64_t last_op; /* The latest communication that it began. */
    _Atomic bool
        has_pending_collectives; /* Nonblocking collectives. Relaxed, as it guards no data. */
    _Atomic int32_t pid;         /* 0 until a rank has taken the page. */
    _Atomic ruct_page_phase phase;
    _Atomic uint32_t journal_count;
    _Atomic ruct_page_alarm alarm;
    bool check_enabled; /* RUCT_CHECK */
    char alarm_reason[RUCT_ERROR_MESSAGE_MAX];
    ruct_page_slot polling;
    ruct_page_slot waits[RUCT_PAGE_WAITS]; /* One for each thread that waits. */
    ruct_journal journals[];
} ruct_page;

/* From one page to the next in the memfd: a multiple of any machine's page size. */
#define RUCT_PAGE_STRIDE \
    ruct_round_up(sizeof(ruct_page) + RUCT_PAGE_JOURNALS * sizeof(ruct_journal), 64 * RUCT_KIB)

/* The ranks' traces follow all the pages. So that of rank `size` gives the memfd's length. */
static inline size_t ruct_page_trace_offset(int rank, int size)
{
    return (size_t)size * RUCT_PAGE_STRIDE + (size_t)rank * RUCT_TRACE_STRIDE;
}

typedef enum {
    RUCT_LAST_OP_NONE,
    RUCT_LAST_OP_SEND,
    RUCT_LAST_OP_RECEIVE,
    RUCT_LAST_OP_COLLECTIVE,
} ruct_last_op_verb;

/* Packs an operation into one word, so that one store publishes it. `object` is a rank of the job,
 * or a collective's context. */
static inline uint64_t ruct_last_op_make(ruct_last_op_verb verb, int object, int tag)
{
    return (uint64_t)verb << 48 | (uint64_t)(uint16_t)object << 32 | (uint32_t)tag;
}

typedef struct {
    ruct_last_op_verb verb;
    int object;
    int tag;
} ruct_last_op;

static inline ruct_last_op ruct_last_op_unpack(uint64_t last_op)
{
    uint16_t object = (uint16_t)(last_op >> 32);
    return (ruct_last_op){last_op >> 48 & 3, object == UINT16_MAX ? RUCT_PAGE_ANY : object,
                          (int32_t)(uint32_t)last_op};
}

/* For any process: false if the slot is empty, or stays half written. */
bool ruct_page_read_slot(const ruct_page_slot *slot, ruct_page_wait *wait);

/* The rest is for the rank. Its page is NULL before ruct_page_open, and then lasts for ever. */
extern ruct_page *ruct_own_page;

RUCT_MUST_USE ruct_error ruct_page_open(int rank, int size);

/* Whether a launcher reads it. */
bool ruct_page_is_watched(void);

/* Gives a zeroed buffer that lasts for ever: the launcher's, if that is wanted and can be had. */
RUCT_MUST_USE ruct_error ruct_page_map_trace(int rank, int size, bool for_launcher,
                                             ruct_trace **trace);

RUCT_INLINE void ruct_page_set_last_op(uint64_t last_op)
{
    atomic_store_explicit(&ruct_own_page->last_op, last_op, memory_order_relaxed);
}

void ruct_page_write_slot(ruct_page_slot *slot, const ruct_page_wait *wait);

ruct_journal *ruct_page_open_journal(unsigned context, uint64_t id, int rank, int size);
void ruct_page_free_journal(ruct_journal *journal);

/* Closes every journal, and gives the sum of the checksums of all that this rank has ever closed.
 * Over all ranks, those sums add up to 0 if all agreed in every call. */
uint64_t ruct_page_finalize(void);

/* Asks the launcher to end the job with a report on all ranks. It returns only if there is no
 * launcher, or none has acted within 5 s; the caller then ends the job itself. */
RUCT_COLD void ruct_page_raise_alarm(ruct_page_alarm alarm, const char *reason);
