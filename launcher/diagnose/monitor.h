/* The status pages of one host's ranks (diag/status_page.h), from the side that reads them. */
#pragma once

#include "base/byte_queue.h"
#include "diag/status_page.h"

#include <sys/types.h>

/* A zeroed monitor is closed. So is one that could not be made, and its ranks then report their own
 * faults; all calls work on it. */
typedef struct {
    struct ruct_page_mapping *mappings; /* By place on this host. */
    int count;
    int memory;
    int listener;
} ruct_monitor;

/* `tracker` is the address that the ranks are given. */
void ruct_monitor_open(const char *tracker, int job_size, int count, ruct_monitor *monitor);
void ruct_monitor_close(ruct_monitor *monitor);

/* Serve when the descriptor, which may be -1, is readable. True if a rank has knocked to raise an
 * alarm. */
int ruct_monitor_descriptor(const ruct_monitor *monitor);
bool ruct_monitor_serve(ruct_monitor *monitor);

/* Whether the rank waits, has unfinished collectives or has raised an alarm. */
bool ruct_monitor_is_blocked(ruct_monitor *monitor, int local_rank, int rank);

/* Appends the rank's part of a snapshot (snapshot.h). `pid` serves if the rank has not given its
 * own.
 */
RUCT_MUST_USE ruct_error ruct_monitor_read(ruct_monitor *monitor, int local_rank, int rank,
                                           pid_t pid, ruct_byte_queue *out);
