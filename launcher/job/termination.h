/* What the supervisor knows of a job, and the rules by which each event sets the time of its end
 * and the exit cause. job.c finds the events, and acts when that time comes. */
#pragma once

#include "base/clock.h"
#include "launcher/job/exit_cause.h"
#include "launcher/procs/frontend.h"
#include "launcher/remote/agents.h"

/* For the ranks' handlers, when the user has asked the job to end. */
#define AFTER_SIGNAL (5 * RUCT_SECOND)
/* Signals this close together are one request: `timeout` sends to a process and then its group. */
#define SAME_REQUEST (200 * RUCT_MILLISECOND)

#define NEVER INT64_MAX

typedef struct {
    const ruct_options *options;
    const ruct_frontend *frontend;
    ruct_layout *layout;
    ruct_tracker *tracker;
    ruct_local_procs procs; /* For a job on this host alone, */
    ruct_agents *agents;    /* and for any other. */
    ruct_output output;
    ruct_watchdog watchdog;
    ruct_exit_cause exit_cause;
    bool *has_exited; /* By rank. */
    int size;         /* 0 until the ranks are started. */
    int running;
    int signals;      /* A signalfd. */
    int never_joined; /* The first rank that exited with 0 before MPI_Init, or -1. */
    int culprit;      /* The rank that failed first, while it has yet to exit; or -1. */
    bool provisional; /* The culprit's exit status will say more than the exit cause does. */
    bool abandoned;   /* The frontend is dead. */
    bool frontend_has_echoed; /* Or will not. */
    int end_signal;           /* By which the user has asked the job to end, or 0. */
    int64_t asked_at;         /* When that came. */
    int64_t failed_at;        /* When the culprit was found. */
    int64_t term_at;          /* When the processes get SIGTERM. */
    int64_t idle_until;  /* The same, for what the ranks have left behind; NEVER while one runs. */
    int64_t grace_until; /* NEVER until a death has started the grace. */
    int64_t kill_at;     /* NEVER until they have had it. */
} ruct_supervisor;

void ruct_termination_within(ruct_supervisor *j, int64_t delay);
const char *ruct_termination_host_of(const ruct_supervisor *j, int rank);

/* The hooks of the tracker, the crew and the agents, whose context is the supervisor. */
void ruct_termination_on_aborted(void *context, int rank, int code, const char *reason);
void ruct_termination_on_lost(void *context, int rank, const char *cause);
void ruct_termination_on_rank_exit(void *context, int rank, int wait_status,
                                   const char *start_error);
void ruct_termination_on_host_failed(void *context, int host, int exit_status, const char *cause);

void ruct_termination_on_request(ruct_supervisor *j, ruct_relayed_signal request);

/* A wrapper may exit and leave the process that joined the job running. */
bool ruct_termination_any_rank_is_left(const ruct_supervisor *j);
void ruct_termination_check_ranks(ruct_supervisor *j);
void ruct_termination_blame_signal(ruct_supervisor *j);
