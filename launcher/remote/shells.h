/* The processes that start the agents: a remote shell such as ssh for each host, or one srun for
 * all. Without srun, this host's own agent is executed directly. Each hands on a ticket (ticket.h).
 */
#pragma once

#include "launcher/procs/spawn.h"
#include "launcher/resources/layout.h"
#include "tracker/network.h"
#include "tracker/tracker.h"

/* The owner sets `output_fd` to -1 and zeroes the rest. It also reaps the process, removes
 * the ticket, and closes `output_fd` if that is still open. */
typedef struct {
    pid_t pid;         /* 0 unless it is running. */
    int output_fd;     /* Its stdout and stderr, non-blocking; -1 after end of file. */
    char *ticket_file; /* NULL unless the ticket is in one. */
    char advice[64];   /* To follow the host's name if its agent does not start; often empty. */
    char output[768];
} ruct_shell;

typedef struct {
    const ruct_options *options;
    const ruct_layout *layout;
    const ruct_tracker *tracker;
    const ruct_inherited_state *inherited;
    char address[RUCT_ADDRESS_MAX]; /* The tracker's, for other hosts; see addresses.h. */
} ruct_shell_config;

/* Whether one srun starts every agent. Only host 0 then has a ruct_shell that runs. */
bool ruct_shells_use_srun(const ruct_shell_config *config);

/* The shell gets a session of its own, so that signals from the terminal do not reach it. */
RUCT_MUST_USE ruct_error ruct_shell_start(const ruct_shell_config *config, int host,
                                          ruct_shell *shell);

/* For when the agent has called, or never will. */
void ruct_shell_remove_ticket(ruct_shell *shell);

/* Reads what the shell has printed, and keeps the end of it in `output`, as one line. */
void ruct_shell_read_output(ruct_shell *shell);

/* Whether srun has printed that a task has ended. srun itself stays while other tasks run. */
bool ruct_shell_has_lost_a_task(const ruct_shell *shell);
