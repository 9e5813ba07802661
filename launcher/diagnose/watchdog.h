/* Keeps watchdog on a job: it surveys the ranks' status pages while any rank is held up, and says
 * when they disagree, have stalled or have timed out. It never blocks and knows no socket.
 *
 * A few times a second it asks each host whether a rank there is held up. Only then does it ask
 * for the pages themselves, so a job that is getting on sends next to nothing.
 */
#pragma once

#include "launcher/diagnose/snapshot.h"

typedef struct {
    /* Each host is to answer by ruct_watchdog_add_reply, now or later; with the pages if
     * `with_pages`. */
    void (*probe)(void *context, int round, bool with_pages);
    /* Sets `host` and `has_joined`. */
    void (*locate)(void *context, int rank, ruct_snapshot_rank *seen);
    /* Whole lines, lent for the call. After a `fatal` report the job is to end. */
    void (*report)(void *context, const char *lines, bool fatal);
    void *context;
} ruct_watchdog_hooks;

/* A zeroed watchdog is closed, and does nothing. The fields are its own. */
typedef struct {
    ruct_watchdog_hooks hooks;
    ruct_snapshot snapshot; /* Open during a full round. */
    uint64_t *reported;     /* By rank: the latest of its waits that a report has shown. */
    int64_t deadline;       /* For this round's answers, or else for the next round to begin. */
    int64_t probed_at;      /* 0 between rounds. */
    int64_t suspected_at;   /* When a fault was first seen that is not yet clear, or 0. */
    int size;
    int hosts;
    int round;
    int replies;
    int reports;
    bool blocked;
    bool is_urgent;
    bool report_requested;
    bool stopped_comparing;
} ruct_watchdog;

RUCT_MUST_USE ruct_error ruct_watchdog_open(int size, int hosts, ruct_watchdog_hooks hooks,
                                            int64_t now, ruct_watchdog *watchdog);
void ruct_watchdog_close(ruct_watchdog *watchdog);

/* Serve when the deadline has come. */
int64_t ruct_watchdog_deadline(const ruct_watchdog *watchdog);
void ruct_watchdog_serve(ruct_watchdog *watchdog, int64_t now);

void ruct_watchdog_add_reply(ruct_watchdog *watchdog, int round, bool blocked, const char *pages,
                             size_t length);

/* A rank has raised an alarm. */
void ruct_watchdog_alarm(ruct_watchdog *watchdog);

/* The user wants a report now. */
void ruct_watchdog_request_report(ruct_watchdog *watchdog);

/* The job has failed. Survivors give up at different calls, so they are compared no more. */
void ruct_watchdog_stop_comparing(ruct_watchdog *watchdog);
