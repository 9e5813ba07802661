#include "launcher/front.h"

#include "launcher/descendants.h"
#include "launcher/verdict.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void choose_signals(sigset_t *relayed)
{
    static const int signals[] = {SIGHUP,  SIGINT, SIGTERM, SIGUSR1, SIGUSR2,
                                  SIGALRM, SIGURG, SIGXCPU, SIGTSTP, SIGCONT};
    sigemptyset(relayed);
    /* A script has its background commands ignore this one, but it only asks for a report. */
    sigaddset(relayed, SIGQUIT);
    for (size_t i = 0; i < RUCT_LENGTH(signals); i++) {
        struct sigaction action;
        if (sigaction(signals[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN) {
            sigaddset(relayed, signals[i]);
        }
    }
}

/* Lets a blocked signal do to this process what it does by default. */
static void suffer(int signal)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, signal);
    raise(signal);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    sigprocmask(SIG_BLOCK, &one, NULL);
}

static _Noreturn void follow_keeper(int wait_status, bool interrupted)
{
    if (WIFSIGNALED(wait_status)) {
        ruct_descendants_kill();
        fprintf(stderr, "ructrun: the process that keeps the job was killed by %s\n",
                ruct_verdict_name_signal(WTERMSIG(wait_status)));
        _exit(128 + WTERMSIG(wait_status));
    }
    /* After Ctrl-C, a shell leaves its loop or script only if the command died of it. */
    if (interrupted && WEXITSTATUS(wait_status) == 128 + SIGINT) {
        suffer(SIGINT);
    }
    _exit(WEXITSTATUS(wait_status));
}

static _Noreturn void relay_signals(pid_t keeper, int relay, sigset_t awaited)
{
    sigaddset(&awaited, SIGCHLD);
    sigaddset(&awaited, SIGPIPE);
    sigprocmask(SIG_SETMASK, &awaited, NULL);
    for (bool interrupted = false;;) {
        siginfo_t info;
        int signal = sigwaitinfo(&awaited, &info);
        /* An echo that is pending swallows the news of the keeper's exit, so it must reap too. */
        if (signal == SIGCHLD) {
            int wait_status;
            for (pid_t child; (child = ruct_descendants_reap(&wait_status)) > 0;) {
                if (child == keeper) {
                    follow_keeper(wait_status, interrupted);
                }
            }
        }
        if (signal == SIGCHLD ? info.si_code == SI_USER && info.si_pid == keeper
                              : signal > 0 && signal != SIGPIPE) {
            bool is_key = signal == SIGINT || signal == SIGQUIT || signal == SIGTSTP;
            ruct_relayed_signal message = {(unsigned char)signal,
                                           is_key && info.si_code == SI_KERNEL};
            interrupted |= signal == SIGINT && message.from_terminal;
            if (write(relay, &message, sizeof message) > 0 && signal == SIGTSTP) {
                suffer(SIGTSTP);
            }
        }
    }
}

ruct_error ruct_front_split(ruct_front *front)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot make a pipe");
    }
    *front = (ruct_front){.pid = getpid(), .group = getpgrp(), .relay = ends[0]};
    choose_signals(&front->relayed);
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &front->signal_mask);
    signal(SIGCHLD, SIG_DFL); /* If it is ignored, exit statuses are thrown away. */
    ruct_descendants_adopt();

    pid_t keeper = fork();
    if (keeper < 0) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot start a process (see ulimit -u)");
    }
    if (keeper > 0) {
        close(ends[0]);
        relay_signals(keeper, ends[1], front->relayed);
    }
    close(ends[1]);
    ruct_descendants_adopt();
    /* Another name, so that killing ructrun by name leaves the keeper to clear up. */
    prctl(PR_SET_NAME, RUCT_KEEPER_NAME);
    return RUCT_OK;
}

/* Pending signals are taken lowest first, and those that end a job are all below this one. */
bool ruct_front_ask_for_echo(const ruct_front *front)
{
    return getppid() == front->pid && kill(front->pid, RUCT_FRONT_ECHO) == 0;
}
