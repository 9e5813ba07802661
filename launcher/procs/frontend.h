/* ructrun is two processes, so that whichever is killed, the other clears the job away.
 *
 * The frontend is the one that the user started. It stays in the shell's process group with the
 * ranks, so that job control and the terminal work as for any program, and it only relays signals.
 * Its child, the supervisor, does everything else, from a group of its own.
 */
#pragma once

#include "base/error.h"

#include <signal.h>
#include <stdbool.h>

typedef struct {
    unsigned char signal;
    bool from_terminal; /* Then the whole process group has had it already. */
} ruct_relayed_signal;

/* What the supervisor knows of the frontend. */
typedef struct {
    pid_t pid;
    pid_t group;
    int relay;            /* Gives ruct_relayed_signal, without blocking; ends with the frontend. */
    sigset_t relayed;     /* Those that ructrun was not told to ignore. */
    sigset_t signal_mask; /* As ructrun was started. */
} ruct_frontend;

/* Returns in the supervisor, a subreaper with all signals blocked. The frontend exits as it does.
 */
RUCT_MUST_USE ruct_error ruct_frontend_fork(ruct_frontend *frontend);

#define RUCT_FRONTEND_ECHO SIGCHLD

/* Has the frontend relay RUCT_FRONTEND_ECHO, after any SIGHUP, SIGINT or SIGTERM that has reached
 * it. Gives false if it is gone. */
bool ruct_frontend_ask_for_echo(const ruct_frontend *frontend);
