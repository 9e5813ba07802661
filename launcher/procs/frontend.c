#include "launcher/procs/frontend.h"

#include "launcher/procs/descendants.h"
#include "launcher/procs/signals.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Linux delivers pending signals lowest first, and SIGHUP, SIGINT and SIGTERM are all below this.
 */
#define ECHO_SIGNAL SIGCHLD

static void choose_signals(sigset_t *relayed)
{
    static const int signals[] = {SIGHUP,  SIGINT, SIGTERM, SIGUSR1, SIGUSR2,
                                  SIGALRM, SIGURG, SIGXCPU, SIGTSTP, SIGCONT};
    ruct_signals_not_ignored(signals, RUCT_LENGTH(signals), relayed);
    /* Always relayed: a script makes its background commands ignore SIGQUIT, but here it only asks
     * for a report. */
    sigaddset(relayed, SIGQUIT);
}

/* Raises a blocked signal, and unblocks it for long enough to have its default effect. */
static void take_default_action(int signal)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, signal);
    raise(signal);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    sigprocmask(SIG_BLOCK, &one, NULL);
}

static _Noreturn void exit_like_supervisor(int wait_status, bool interrupted)
{
    if (WIFSIGNALED(wait_status)) {
        ruct_descendants_kill();
        fprintf(stderr, "ructrun: the process that keeps the job was killed by %s\n",
                ruct_signal_name(WTERMSIG(wait_status)));
        _exit(128 + WTERMSIG(wait_status));
    }
    /* After Ctrl-C, a shell leaves its loop or script only if the command died of it. */
    if (interrupted && WEXITSTATUS(wait_status) == 128 + SIGINT) {
        take_default_action(SIGINT);
    }
    _exit(WEXITSTATUS(wait_status));
}

static _Noreturn void relay_signals(pid_t supervisor, int relay, sigset_t awaited)
{
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, SIGPIPE);
    sigprocmask(SIG_SETMASK, &awaited, NULL);
    for (bool interrupted = false;;) {
        siginfo_t info;
        int signal = sigwaitinfo(&awaited, &info);
        /* An echo request and the supervisor's exit are both SIGCHLD, and two that are pending
         * merge into one. So reap after either. */
        if (signal == SIGCHLD) {
            int wait_status;
            for (pid_t child; (child = ruct_descendants_reap(&wait_status)) > 0;) {
                if (child == supervisor) {
                    exit_like_supervisor(wait_status, interrupted);
                }
            }
        }
        if (signal == SIGCHLD ? info.si_code == SI_USER && info.si_pid == supervisor
                              : signal > 0 && signal != SIGPIPE) {
            bool is_key = signal == SIGINT || signal == SIGQUIT || signal == SIGTSTP;
            ruct_relayed_signal message = {(unsigned char)signal,
                                           is_key && info.si_code == SI_KERNEL};
            interrupted |= signal == SIGINT && message.from_terminal;
            if (write(relay, &message, sizeof message) > 0 && signal == SIGTSTP) {
                take_default_action(SIGTSTP);
            }
        }
    }
}

ruct_error ruct_frontend_fork(ruct_frontend *frontend)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot make a pipe");
    }
    *frontend = (ruct_frontend){.pid = getpid(), .group = getpgrp(), .relay = ends[0]};
    choose_signals(&frontend->relayed);
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &frontend->signal_mask);
    signal(SIGCHLD, SIG_DFL); /* If it were ignored, exit statuses would be lost. */
    ruct_descendants_become_subreaper();

    pid_t supervisor = fork();
    if (supervisor < 0) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot start a process (see ulimit -u)");
    }
    if (supervisor > 0) {
        close(ends[0]);
        relay_signals(supervisor, ends[1], frontend->relayed);
    }
    close(ends[1]);
    ruct_descendants_become_subreaper();
    /* With another name, the supervisor survives `killall ructrun` and can kill the job. */
    prctl(PR_SET_NAME, RUCT_SUPERVISOR_NAME);
    return RUCT_OK;
}

bool ruct_frontend_next_signal(ruct_frontend *frontend, ruct_relayed_signal *relayed)
{
    ssize_t got;
    while ((got = read(frontend->relay, relayed, sizeof *relayed)) == sizeof *relayed) {
        if (relayed->signal != ECHO_SIGNAL) {
            return true;
        }
        frontend->has_echoed = true;
    }
    frontend->is_gone = got == 0;
    return false;
}

bool ruct_frontend_send_signal(const ruct_frontend *frontend, int signal)
{
    /* Once it is no longer our parent, its pid may belong to another process. */
    return getppid() == frontend->pid && kill(frontend->pid, signal) == 0;
}

bool ruct_frontend_ask_for_echo(const ruct_frontend *frontend)
{
    return ruct_frontend_send_signal(frontend, ECHO_SIGNAL);
}
