/* The supervisor's state, and the passes of its event loop. supervisor.c starts and ends the job,
 * and runs these passes in between. */
#pragma once

#include "launcher/job/failures.h"
#include "launcher/job/job_procs.h"
#include "launcher/procs/frontend.h"

typedef struct {
    const ruct_options *options;
    ruct_layout *layout;
    ruct_frontend *frontend;
    ruct_inherited_state inherited;
    ruct_tracker *tracker; /* NULL once the job's processes have been killed. */
    ruct_job_procs procs;
    ruct_output output;
    ruct_watchdog watchdog;
    ruct_trace_file trace;
    bool expects_traces;
    ruct_failures failures;
    ruct_termination termination;
    int signals;            /* A signalfd, for SIGCHLD and for signals sent to this process. */
    int64_t time_limit_at;  /* RUCT_NO_DEADLINE if there is none, or it has passed. */
    int64_t drain_deadline; /* When to give up on writing the remaining output. */
} ruct_supervisor;

/* Waits for events until the deadline at most, handles them, and draws the consequences. */
void ruct_supervisor_handle_events(ruct_supervisor *s, int64_t deadline);

/* The same, once only the job's output is left. It waits until `drain_deadline` at most. */
void ruct_supervisor_handle_drain_events(ruct_supervisor *s);

/* Fails the job if its output cannot be written. */
void ruct_supervisor_check_output(ruct_supervisor *s);
