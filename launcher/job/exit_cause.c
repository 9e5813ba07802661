#include "launcher/job/exit_cause.h"

#include "launcher/procs/signals.h"
#include "tracker/protocol.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/wait.h>

void ruct_exit_cause_set(ruct_exit_cause *exit_cause, int status, const char *format, ...)
{
    if (exit_cause->failed) {
        return;
    }
    exit_cause->failed = true;
    exit_cause->status = status;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(exit_cause->message, sizeof exit_cause->message, format, arguments);
    va_end(arguments);
}

void ruct_exit_cause_set_rank(ruct_exit_cause *exit_cause, int status, int rank, const char *host,
                              const char *what)
{
    ruct_exit_cause_set(exit_cause, status, "rank %d on %s%s", rank, host, what);
}

void ruct_exit_cause_set_abort(ruct_exit_cause *exit_cause, int rank, const char *host, int code,
                               const char *reason)
{
    ruct_exit_cause_set(exit_cause, ruct_abort_exit_status(code), "rank %d on %s: %s", rank, host,
                        reason);
}

void ruct_exit_cause_set_wait_status(ruct_exit_cause *exit_cause, int rank, const char *host,
                                     int wait_status)
{
    char what[128];
    if (WIFSIGNALED(wait_status)) {
        int signal = WTERMSIG(wait_status);
        snprintf(what, sizeof what, " was killed by %s%s", ruct_signal_name(signal),
                 signal == SIGKILL        ? ", perhaps for lack of memory"
                 : WCOREDUMP(wait_status) ? ", and dumped core"
                                          : "");
        ruct_exit_cause_set_rank(exit_cause, 128 + signal, rank, host, what);
    } else {
        snprintf(what, sizeof what, " exited with status %d", WEXITSTATUS(wait_status));
        ruct_exit_cause_set_rank(exit_cause, WEXITSTATUS(wait_status), rank, host, what);
    }
}
