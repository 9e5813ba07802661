/* Times a rank's MPI calls, for RUCT_STATS (stats.h) and RUCT_TRACE (trace.h).
 *
 * The frame of the bindings enters and leaves each call. In between, whichever layer knows the
 * call's peer, size or algorithm notes it, and the wait loop says which of its time was idle. A
 * note goes to the calling thread's innermost call, and is ignored if there is none. Calls that
 * only ask or build something locally are left out.
 *
 * Callers hold the library's lock, and test ruct_profiling first.
 */
#pragma once

#include "diag/journal.h"
#include "diag/stats.h"
#include "diag/trace.h"

extern bool ruct_profile_is_on __attribute__((visibility("hidden")));

RUCT_INLINE bool ruct_profiling(void)
{
    return RUCT_UNLIKELY(ruct_profile_is_on);
}

/* `trace` is NULL, or one that has been begun. This sets its clock. */
void ruct_profile_start(ruct_trace *trace);

/* `function` is its PMPI_ name, at the same address in both. A leave with no enter is ignored. */
RUCT_NOINLINE void ruct_profile_enter(const char *function);
RUCT_NOINLINE void ruct_profile_leave(const char *function);

/* Stands for `function` while the rank waits for the others at the end of the job. */
extern const char ruct_profile_finalize[];

/* Names the communicator, window or file that this journal belongs to. The first note counts. */
RUCT_NOINLINE void ruct_profile_note_object(ruct_journal *journal);

/* These add to the call's bytes. `peer` is a rank of the job; it and `tag` are negative if there is
 * none, or it is not known yet. */
RUCT_NOINLINE void ruct_profile_note_send(ruct_journal *journal, int peer, int tag, size_t bytes);
RUCT_NOINLINE void ruct_profile_note_receive(ruct_journal *journal, int peer, int tag,
                                             size_t bytes);

typedef struct {
    ruct_journal *journal;
    const char *name; /* Of its blocking form. This text and the next must last. */
    const char *algorithm;
    size_t bytes;
    int root; /* A rank of the job, or RUCT_TRACE_NONE. */
} ruct_profile_collective;

/* A blocking one. If it only serves another call, such as MPI_Comm_split, it names the object. */
RUCT_NOINLINE void ruct_profile_note_collective(const ruct_profile_collective *collective);

/* A nonblocking one starts, and may never end, so the trace shows it as unfinished from now on. Its
 * algorithm may be NULL. The result is not 0, and must be passed once to the next function. */
RUCT_NOINLINE int64_t ruct_profile_begin_nonblocking(const ruct_profile_collective *collective);

/* A nonblocking one has ended, in whichever call or thread. It is counted but takes no time in the
 * statistics, as the program may have been computing meanwhile. `started` is from the function
 * above. */
RUCT_NOINLINE void ruct_profile_add_nonblocking(const ruct_profile_collective *collective,
                                                int64_t started);

/* For the wait loop. The first says that a wait begins, or that something has just moved. The
 * second says that nothing has since the last of either call. */
RUCT_NOINLINE void ruct_profile_note_busy(void);
RUCT_NOINLINE void ruct_profile_note_idle(void);

/* The call is a test that has found nothing, so all of it is waiting. */
RUCT_NOINLINE void ruct_profile_note_fruitless(void);

/* Any thread may call this, without the lock. */
void ruct_profile_note_abort(void);

/* Appends the rows of the calls so far, and gives the time since the start. */
RUCT_MUST_USE ruct_error ruct_profile_read(ruct_byte_queue *rows, int64_t *elapsed);
