/* A snapshot: what the status pages of a job's ranks said, each at about the same moment.
 *
 * A host sends its part as bytes: for each rank a ruct_rank_state, then its waits, then its
 * journals. A rank can write anything on its page, so the snapshot trusts no count and no string in
 * them.
 */
#pragma once

#include "diag/status_page.h"

typedef struct {
    uint64_t last_op;
    int32_t rank;
    int32_t pid; /* 0 if it is not known. */
    uint16_t wait_count;
    uint16_t journal_count;
    uint8_t phase;
    uint8_t alarm;
    uint8_t has_page;
    uint8_t compares;
    char process_state; /* As ps shows it; 0 if the process is gone. */
    char complaint[247];
} ruct_rank_state;

typedef struct {
    ruct_rank_state state;
    ruct_page_wait *waits;
    ruct_journal_view *journals; /* Of communicators with other members, and perhaps not of all. */
    bool has_replied;
    /* The caller sets these two. */
    bool has_joined;
    const char *host;
} ruct_snapshot_rank;

typedef struct {
    ruct_snapshot_rank *ranks;
    const ruct_journal_view **journals; /* By communicator, then by owner. */
    size_t journal_count;
    int size;
} ruct_snapshot;

/* The caller closes the snapshot, even after a failure. A zeroed one is closed. */
RUCT_MUST_USE ruct_error ruct_snapshot_open(int size, ruct_snapshot *snapshot);
void ruct_snapshot_close(ruct_snapshot *snapshot);

/* Takes in as much of a host's part as makes sense. */
void ruct_snapshot_add(ruct_snapshot *snapshot, const char *bytes, size_t length);

/* After the last part, and before the calls below. */
RUCT_MUST_USE ruct_error ruct_snapshot_index(ruct_snapshot *snapshot);

/* NULL if the snapshot does not have it. */
const ruct_journal_view *ruct_snapshot_journal(const ruct_snapshot *snapshot, int rank,
                                               unsigned context);

/* The journals of one communicator's members, as far as the snapshot has them. */
typedef struct {
    const ruct_journal_view *const *members;
    size_t count;
} ruct_snapshot_comm;

ruct_snapshot_comm ruct_snapshot_find_comm(const ruct_snapshot *snapshot, uint64_t id);
