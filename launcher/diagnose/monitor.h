/* The reader of the status pages (diag/status_page.h) of one host's ranks.
 *
 * It owns the memfd that holds the pages, and the Unix socket from which each rank fetches that
 * memfd. A rank also connects to the socket to announce that it has raised an alarm.
 */
#pragma once

#include "base/byte_queue.h"
#include "diag/status_page.h"

#include <sys/types.h>

/* A zeroed monitor is closed, and so is one that could not be opened: its ranks then report their
 * own faults. Every call works on a closed monitor. */
typedef struct {
    struct ruct_page_mapping *mappings; /* By local rank. */
    int count;
    int memory;
    int listener;
} ruct_monitor;

/* For `count` local ranks. The socket is named after `tracker`, the address that they are given. */
void ruct_monitor_open(const char *tracker, int job_size, int count, ruct_monitor *monitor);
void ruct_monitor_close(ruct_monitor *monitor);

/* Call ruct_monitor_serve when the descriptor, which may be -1, is readable. It returns true if
 * some rank has raised an alarm. */
int ruct_monitor_descriptor(const ruct_monitor *monitor);
bool ruct_monitor_serve(ruct_monitor *monitor);

/* Whether the rank is in a wait, has unfinished collectives or has raised an alarm. */
bool ruct_monitor_is_blocked(ruct_monitor *monitor, int local_rank, int rank);

/* Appends the rank's record for a snapshot (snapshot.h). `pid` is used if the page has none. */
RUCT_MUST_USE ruct_error ruct_monitor_read(ruct_monitor *monitor, int local_rank, int rank,
                                           pid_t pid, ruct_byte_queue *out);
