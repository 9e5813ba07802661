/* A rank's record of the collectives that it has called on one communicator.
 *
 * It lies in the rank's status page. The rank alone writes it, and another process may copy it at
 * any moment. Calls are numbered from 1, and a run of equal ones takes one entry, so that a loop
 * costs one store a call and evicts no earlier entry.
 */
#pragma once

#include "base/compiler.h"
#include "diag/signature.h"

#include <stdalign.h>
#include <stdatomic.h>

enum {
    RUCT_JOURNAL_RUNS = 16,
};

typedef struct {
    uint64_t first;  /* The number of its first call. */
    uint64_t digest; /* Of its signature and of all earlier calls, as far as ranks must agree. */
    ruct_signature signature;
} ruct_journal_run;

typedef enum {
    RUCT_JOURNAL_OPEN,
    RUCT_JOURNAL_FREED,
    RUCT_JOURNAL_FINALIZED,
} ruct_journal_state;

typedef struct {
    char name[80];          /* Of the communicator. */
    char internal_call[32]; /* The MPI function behind the latest RUCT_COLL_INTERNAL. */
    int32_t size;
    int32_t rank;
} ruct_journal_label;

typedef struct {
    alignas(RUCT_CACHE_LINE) _Atomic uint64_t calls;
    ruct_signature latest;
    uint64_t last_op; /* The page's last_op for a collective on this communicator. */
    _Atomic uint64_t run_count;
    _Atomic uint64_t id; /* The same on every member, and never used again; 0 for none. */
    _Atomic ruct_journal_state state;
    uint16_t traced_name; /* The number of its name in the rank's trace, or 0 if none yet. */
    alignas(RUCT_CACHE_LINE) ruct_journal_label label;
    ruct_journal_run runs[RUCT_JOURNAL_RUNS]; /* A ring. */
} ruct_journal;

void ruct_journal_open(ruct_journal *journal, uint64_t id, int rank, int size);
RUCT_PRINTF(2, 3) void ruct_journal_name(ruct_journal *journal, const char *format, ...);

/* Closes an open journal, and gives a checksum. The checksums of all members add up to 0 if they
 * made the same calls. */
uint64_t ruct_journal_close(ruct_journal *journal, ruct_journal_state why);

/* Takes the journal out of every comparison, since the members now stop at different calls. */
static inline void ruct_journal_withdraw(ruct_journal *journal)
{
    journal->id = 0;
}

void ruct_journal_begin_run(ruct_journal *journal, ruct_signature signature);

/* Gives the call's number. */
RUCT_INLINE uint64_t ruct_journal_add(ruct_journal *journal, ruct_signature signature)
{
    if (signature.shape != journal->latest.shape || signature.call != journal->latest.call) {
        ruct_journal_begin_run(journal, signature);
    }
    uint64_t number = atomic_load_explicit(&journal->calls, memory_order_relaxed) + 1;
    /* Release, to pair with ruct_journal_copy: whoever sees the call sees its run. */
    atomic_store_explicit(&journal->calls, number, memory_order_release);
    return number;
}

/* A journal as it was at one moment. It holds no pointers, so it may be sent to another host. */
typedef struct {
    uint64_t id;
    uint64_t calls;
    uint32_t state;
    uint32_t run_count;
    int32_t owner;    /* The caller fills in these two: a rank in the job, */
    uint32_t context; /* and the journal's index in its page. */
    ruct_journal_label label;
    ruct_journal_run runs[RUCT_JOURNAL_RUNS]; /* The latest, oldest first. */
} ruct_journal_view;

/* False if the journal is unused, or has just passed to another communicator. */
bool ruct_journal_copy(const ruct_journal *journal, ruct_journal_view *view);

/* NULL if that call has not been made, or is too long ago. */
const ruct_journal_run *ruct_journal_find(const ruct_journal_view *view, uint64_t number);

/* For members of one communicator: the number of the first call in which the views show that they
 * differ, or have differed; 0 if there is none. A closed journal differs from any further call. */
uint64_t ruct_journal_first_conflict(const ruct_journal_view *const *views, size_t count);
