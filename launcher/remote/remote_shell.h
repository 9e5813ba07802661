/* The command that starts the agent on one other host: ssh, the user's, or the scheduler's own,
 * under which the scheduler counts and ends the ranks. */
#pragma once

#include "launcher/resources/layout.h"

#include <limits.h>

typedef struct {
    char **words;        /* With room for the host and the agent's command. */
    char path[PATH_MAX]; /* Of the scheduler's command, if we chose that; or empty. */
    const char *option;  /* One that the command needs before the host, or NULL. */
    bool is_like_ssh;
    bool runs_no_shell;    /* It takes the agent's words as they are, and passes on no stdin. */
    bool passes_variables; /* It gives the agent its own environment. */
} ruct_remote_shell;

/* The caller frees `words`. */
RUCT_MUST_USE ruct_error ruct_remote_shell_choose(const ruct_options *options,
                                                  const ruct_layout *layout,
                                                  ruct_remote_shell *shell);

/* Becomes the command. `ticket_file` is for one that runs no shell. Returns only on failure. */
void ruct_remote_shell_exec(const ruct_remote_shell *shell, const ruct_host *host, char *self,
                            char *ticket_file);
