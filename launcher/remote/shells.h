/* The processes that start the agents: a remote shell for each host, or one srun for them all.
 * This host's agent needs neither.
 *
 * A command line names only the host and our own executable. The agent reads the rest of what it
 * needs, its ticket, from stdin: four lines, with our version, the tracker's address, the token
 * and its host's name, which is empty where Slurm gives that.
 */
#pragma once

#include "launcher/procs/spawn.h"
#include "launcher/resources/layout.h"
#include "tracker/tracker.h"

#define RUCT_AGENT_FLAG "--agent"

/* The owner sets `output_fd` to -1, and zeroes the rest. */
typedef struct {
    pid_t pid;     /* 0 unless it is running. */
    int output_fd; /* Its stdout and stderr, which never block; -1 once they have ended. */
    char output[768];
} ruct_shell;

typedef struct {
    const ruct_options *options;
    const ruct_layout *layout;
    const ruct_tracker *tracker;
    const ruct_inherited_state *inherited;
} ruct_shell_config;

/* Whether one shell starts every agent. */
bool ruct_shells_use_srun(const ruct_shell_config *config);

/* Gives it a session of its own, where no key of the terminal reaches it. */
RUCT_MUST_USE ruct_error ruct_shell_start(const ruct_shell_config *config, int host,
                                          ruct_shell *shell);

/* Keeps the last of what it has said, as one line. */
void ruct_shell_read_output(ruct_shell *shell);

/* Whether srun has said that a task has ended, which it outlives while others run. */
bool ruct_shell_has_lost_a_task(const ruct_shell *shell);

/* Whether "NAME=VALUE" describes the user's tasks, so that srun must not apply it to the agents. */
bool ruct_shells_hide_from_srun(const char *entry);
