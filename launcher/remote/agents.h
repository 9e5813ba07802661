/* ructrun's side of a job on several hosts: it starts an agent (agent.h) on each, owns the
 * connections to them, and passes their reports on through hooks.
 *
 * No rank starts until every agent has reported its hardware and placed its ranks, so a job that
 * cannot run on one host runs on none.
 */
#pragma once

#include "launcher/diagnose/watchdog.h"
#include "launcher/io/stdin_source.h"
#include "launcher/procs/local_procs.h"
#include "launcher/remote/shells.h"

typedef struct ruct_agents ruct_agents;

typedef struct {
    ruct_exit_hook exited;
    /* The job cannot go on. `host` is the one whose agent is lost, or -1. */
    void (*failed)(void *context, int host, int exit_status, const char *cause);
    void *context;
} ruct_agents_hooks;

/* The pointers are borrowed. The tracker must listen on TCP, and the output must have a source for
 * each host. */
typedef struct {
    const ruct_options *options;
    const ruct_inherited_state *inherited;
    ruct_layout *layout;
    ruct_tracker *tracker;
    ruct_output *output;
    ruct_watchdog *watchdog;
    ruct_trace_file *trace;
    ruct_stdin_source input;
    ruct_agents_hooks hooks;
} ruct_agents_config;

/* Remote shells are forked in batches, from now until ruct_agents_are_ready. So the caller must not
 * start a thread, such as the output's, before then. */
RUCT_MUST_USE ruct_error ruct_agents_open(const ruct_agents_config *config, ruct_agents **agents);

/* Call after closing the output, which reads the agents' connections. */
void ruct_agents_close(ruct_agents *all);

/* Call ruct_agents_serve when the descriptor is readable or the deadline has passed,
 * ruct_agents_reap after SIGCHLD, and ruct_agents_attach from the tracker's hook for ATTACH. */
int ruct_agents_descriptor(const ruct_agents *all);
int64_t ruct_agents_deadline(const ruct_agents *all);
void ruct_agents_serve(ruct_agents *all);
void ruct_agents_reap(ruct_agents *all);
void ruct_agents_attach(ruct_agents *all, int fd, const ruct_frame *request);

/* Once they are ready the layout is complete, and ruct_agents_report can print the placement, if
 * the options ask for it. */
bool ruct_agents_are_ready(const ruct_agents *all);
RUCT_MUST_USE ruct_error ruct_agents_report(const ruct_agents *all);

void ruct_agents_start(ruct_agents *all);
void ruct_agents_signal(ruct_agents *all, int signal);

/* Sends the watchdog's probe to every agent. Their replies go straight to the watchdog. */
void ruct_agents_probe(ruct_agents *all, int round, bool with_pages);

/* As ruct_local_procs_is_exiting. It asks the rank's agent without waiting, and returns true until
 * the agent has replied otherwise. */
bool ruct_agents_is_exiting(ruct_agents *all, int rank, pid_t mpi_pid);

/* Whether no process of the job is left on any host that can still be reached. */
bool ruct_agents_are_empty(const ruct_agents *all);

/* Tells each agent to kill the job's processes and send their remaining output. Keep serving until
 * ruct_agents_are_gone. */
void ruct_agents_end(ruct_agents *all);
bool ruct_agents_are_gone(const ruct_agents *all);
