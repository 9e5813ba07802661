/* What the keeper knows of a job, and the rules by which each event sets the time of its end and
 * the verdict. job.c finds the events, and acts when that time comes. */
#pragma once

#include "base/clock.h"
#include "launcher/agents.h"
#include "launcher/front.h"
#include "launcher/verdict.h"

/* For the ranks' handlers, when the user has asked the job to end. */
#define AFTER_SIGNAL (5 * RUCT_SECOND)
/* Signals this close together are one request: `timeout` sends to a process and then its group. */
#define SAME_REQUEST (200 * RUCT_MILLISECOND)

#define NEVER INT64_MAX

typedef struct {
    const ruct_options *options;
    const ruct_front *front;
    ruct_layout *layout;
    ruct_tracker *tracker;
    ruct_crew crew;      /* For a job on this host alone, */
    ruct_agents *agents; /* and for any other. */
    ruct_output output;
    ruct_watch watch;
    ruct_verdict verdict;
    bool *has_exited; /* By rank. */
    int size;         /* 0 until the ranks are started. */
    int running;
    int signals;           /* A signalfd. */
    int never_joined;      /* The first rank that exited with 0 before MPI_Init, or -1. */
    int culprit;           /* The rank that failed first, while it has yet to exit; or -1. */
    bool provisional;      /* The culprit's exit status will say more than the verdict does. */
    bool abandoned;        /* The front is dead. */
    bool front_has_echoed; /* Or will not. */
    int end_signal;        /* By which the user has asked the job to end, or 0. */
    int64_t asked_at;      /* When that came. */
    int64_t failed_at;     /* When the culprit was found. */
    int64_t term_at;       /* When the processes get SIGTERM. */
    int64_t idle_until;  /* The same, for what the ranks have left behind; NEVER while one runs. */
    int64_t grace_until; /* NEVER until a death has started the grace. */
    int64_t kill_at;     /* NEVER until they have had it. */
} ruct_keeper;

void ruct_ending_within(ruct_keeper *j, int64_t delay);
const char *ruct_ending_host_of(const ruct_keeper *j, int rank);

/* The hooks of the tracker, the crew and the agents, whose context is the keeper. */
void ruct_ending_on_aborted(void *context, int rank, int code, const char *reason);
void ruct_ending_on_lost(void *context, int rank, const char *cause);
void ruct_ending_on_rank_exit(void *context, int rank, int wait_status, const char *complaint);
void ruct_ending_on_host_failed(void *context, int host, int exit_status, const char *cause);

void ruct_ending_on_request(ruct_keeper *j, ruct_relayed_signal request);

/* A wrapper may exit and leave the process that joined the job running. */
bool ruct_ending_any_rank_is_left(const ruct_keeper *j);
void ruct_ending_check_ranks(ruct_keeper *j);
void ruct_ending_blame_signal(ruct_keeper *j);
