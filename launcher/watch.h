/* Keeps watch on a job: it surveys the ranks' status pages while any rank is held up, and says
 * when they disagree, have stalled or have timed out. It never blocks and knows no socket.
 *
 * A few times a second it asks each host whether a rank there is held up. Only then does it ask
 * for the pages themselves, so a job that is getting on sends next to nothing.
 */
#pragma once

#include "launcher/survey.h"

typedef struct {
    /* Each host is to answer by ruct_watch_hear, now or later; with the pages if `in_full`. */
    void (*ask)(void *context, int round, bool in_full);
    /* Sets `host` and `has_joined`. */
    void (*locate)(void *context, int rank, ruct_surveyed_rank *seen);
    /* Whole lines, lent for the call. After a `fatal` report the job is to end. */
    void (*report)(void *context, const char *lines, bool fatal);
    void *context;
} ruct_watch_hooks;

/* A zeroed watch is closed, and does nothing. The fields are its own. */
typedef struct {
    ruct_watch_hooks hooks;
    ruct_survey survey;   /* Open during a full round. */
    uint64_t *reported;   /* By rank: the latest of its waits that a report has shown. */
    int64_t deadline;     /* For this round's answers, or else for the next round to begin. */
    int64_t asked_at;     /* 0 between rounds. */
    int64_t suspected_at; /* When a fault was first seen that is not yet clear, or 0. */
    int size;
    int hosts;
    int round;
    int answers;
    int reports;
    bool held_up;
    bool hurried;
    bool requested;
    bool lenient;
} ruct_watch;

RUCT_MUST_USE ruct_error ruct_watch_open(int size, int hosts, ruct_watch_hooks hooks, int64_t now,
                                         ruct_watch *watch);
void ruct_watch_close(ruct_watch *watch);

/* Serve when the deadline has come. */
int64_t ruct_watch_deadline(const ruct_watch *watch);
void ruct_watch_serve(ruct_watch *watch, int64_t now);

void ruct_watch_hear(ruct_watch *watch, int round, bool held_up, const char *pages, size_t length);

/* A rank has raised an alarm. */
void ruct_watch_hurry(ruct_watch *watch);

/* The user wants a report now. */
void ruct_watch_request(ruct_watch *watch);

/* The job has failed. Survivors give up at different calls, so they are compared no more. */
void ruct_watch_relent(ruct_watch *watch);
