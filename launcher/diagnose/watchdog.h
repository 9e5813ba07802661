/* Detects ranks that disagree in a collective, have stalled or have timed out, and reports them. It
 * never blocks, and reaches the hosts only through its hooks.
 *
 * It works in rounds, a few times a second. In each it asks every host whether a rank there is
 * blocked. Only if one is does the next round ask for the status pages too, and make a snapshot of
 * them. So a job that makes progress causes almost no traffic.
 */
#pragma once

#include "launcher/diagnose/snapshot.h"

typedef struct {
    /* Has each host reply through ruct_watchdog_add_reply, during the call or later. */
    void (*probe)(void *context, int round, bool with_pages);
    /* Sets `host` and `has_joined` in `seen`. */
    void (*locate)(void *context, int rank, ruct_snapshot_rank *seen);
    /* `lines` is valid only during the call. After a `fatal` report the job must end. */
    void (*report)(void *context, const char *lines, bool fatal);
    void *context;
} ruct_watchdog_hooks;

/* A zeroed watchdog is closed, and does nothing. The fields are private. */
typedef struct {
    ruct_watchdog_hooks hooks;
    ruct_snapshot snapshot; /* Open during a round that asks for the pages. */
    uint64_t *reported;     /* By rank: the serial of its latest wait that was reported. */
    int64_t deadline;       /* For this round's replies, or else for the next round to begin. */
    int64_t probed_at;      /* When this round began, or 0 between rounds. */
    int64_t suspected_at;   /* When a mismatch that is not yet reported was first seen, or 0. */
    int size;
    int hosts;
    int round;
    int replies;
    int reports;
    bool blocked;
    bool is_urgent;
    bool report_requested;
    bool is_last_report;
    bool stopped_comparing;
} ruct_watchdog;

RUCT_MUST_USE ruct_error ruct_watchdog_open(int size, int hosts, ruct_watchdog_hooks hooks,
                                            int64_t now, ruct_watchdog *watchdog);
void ruct_watchdog_close(ruct_watchdog *watchdog);

/* Call ruct_watchdog_serve when the deadline has passed. */
int64_t ruct_watchdog_deadline(const ruct_watchdog *watchdog);
void ruct_watchdog_serve(ruct_watchdog *watchdog, int64_t now);

/* One host's reply. It is ignored if its round has ended. */
void ruct_watchdog_add_reply(ruct_watchdog *watchdog, int round, bool blocked, const char *pages,
                             size_t length);

/* A rank has raised an alarm, so the next round starts at once and takes a snapshot. */
void ruct_watchdog_alarm(ruct_watchdog *watchdog);

/* The user has asked for a report, with SIGQUIT. */
void ruct_watchdog_request_report(ruct_watchdog *watchdog);

/* The job has reached its time limit. The report that follows is fatal. */
void ruct_watchdog_request_last_report(ruct_watchdog *watchdog);

/* Call once the job has failed. Survivors give up at different calls, which is no mismatch, so from
 * then on their collectives are compared only if one of them raises an alarm. */
void ruct_watchdog_stop_comparing(ruct_watchdog *watchdog);
