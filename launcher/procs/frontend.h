/* ructrun runs as two processes, so that if either is killed, the other kills the job. So does each
 * agent.
 *
 * The frontend is the process that the user started. It stays in the shell's process group with the
 * ranks, so that job control and the terminal work as for any program. All it does is relay signals
 * over a pipe. Its child, the supervisor, does everything else, and moves to a process group of its
 * own.
 */
#pragma once

#include "base/error.h"

#include <signal.h>
#include <stdbool.h>

typedef struct {
    unsigned char signal;
    bool from_terminal; /* Then the whole process group has already received it. */
} ruct_relayed_signal;

/* The supervisor's view of its frontend. */
typedef struct {
    pid_t pid;
    pid_t group;
    int relay;            /* Readable when a signal has been relayed, or the frontend has died. */
    sigset_t relayed;     /* The signals that the frontend relays. */
    sigset_t signal_mask; /* The mask with which ructrun was started. */
    bool is_gone;         /* The frontend has died. */
    bool has_echoed;      /* The echo has come, or the supervisor has stopped waiting for it. */
} ruct_frontend;

/* Returns only in the supervisor, which is a subreaper and has all signals blocked. The frontend
 * exits when the supervisor does, with the same status. */
RUCT_MUST_USE ruct_error ruct_frontend_fork(ruct_frontend *frontend);

/* Takes the next relayed signal without blocking, or returns false. It updates `is_gone` and
 * `has_echoed`. */
bool ruct_frontend_next_signal(ruct_frontend *frontend, ruct_relayed_signal *relayed);

/* Returns false if the frontend is gone. */
bool ruct_frontend_send_signal(const ruct_frontend *frontend, int signal);

/* Flushes the relay: asks the frontend to send a marker, the echo, behind any SIGHUP, SIGINT or
 * SIGTERM that has reached it so far. `has_echoed` is set when that arrives. Returns false if the
 * frontend is gone. */
bool ruct_frontend_ask_for_echo(const ruct_frontend *frontend);
