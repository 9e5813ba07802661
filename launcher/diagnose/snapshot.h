/* A snapshot: a copy of the status pages of all of a job's ranks, taken at about the same time.
 *
 * Each host sends its part as bytes: for each rank a ruct_rank_state, then its waits, then its
 * journals. A faulty rank can write anything on its page, so every count and string is checked. The
 * snapshot owns its copies.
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
    uint8_t check_enabled; /* RUCT_CHECK is on. */
    char process_state;    /* As ps shows it; 0 if the process is gone. */
    char alarm_reason[247];
} ruct_rank_state;

typedef struct {
    ruct_rank_state state;
    ruct_page_wait *waits;
    ruct_journal_view *journals; /* Omits one-rank communicators, and may omit others. */
    bool has_replied;            /* Its host has sent its record. */
    /* The caller sets these two. */
    bool has_joined;
    const char *host;
} ruct_snapshot_rank;

typedef struct {
    ruct_snapshot_rank *ranks;
    const ruct_journal_view **journals; /* Sorted by communicator, then by rank. */
    size_t journal_count;
    int size;
} ruct_snapshot;

/* The caller closes the snapshot, even after a failure. A zeroed one is closed. */
RUCT_MUST_USE ruct_error ruct_snapshot_open(int size, ruct_snapshot *snapshot);
void ruct_snapshot_close(ruct_snapshot *snapshot);

/* Copies a host's part, up to the first record that is malformed. */
void ruct_snapshot_add(ruct_snapshot *snapshot, const char *bytes, size_t length);

/* Call after the last part, and before the functions below. */
RUCT_MUST_USE ruct_error ruct_snapshot_index(ruct_snapshot *snapshot);

/* NULL if the snapshot does not have it. */
const ruct_journal_view *ruct_snapshot_journal(const ruct_snapshot *snapshot, int rank,
                                               unsigned context);

/* The journals that the snapshot has of one communicator's members. */
typedef struct {
    const ruct_journal_view *const *members;
    size_t count;
} ruct_snapshot_comm;

ruct_snapshot_comm ruct_snapshot_find_comm(const ruct_snapshot *snapshot, uint64_t id);
