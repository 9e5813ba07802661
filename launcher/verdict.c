#include "launcher/verdict.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/wait.h>

void ruct_verdict_fail(ruct_verdict *verdict, int status, const char *format, ...)
{
    if (verdict->failed) {
        return;
    }
    verdict->failed = true;
    verdict->status = status;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(verdict->cause, sizeof verdict->cause, format, arguments);
    va_end(arguments);
}

void ruct_verdict_blame(ruct_verdict *verdict, int status, int rank, const char *host,
                        const char *what)
{
    ruct_verdict_fail(verdict, status, "rank %d on %s%s", rank, host, what);
}

void ruct_verdict_blame_exit(ruct_verdict *verdict, int rank, const char *host, int wait_status)
{
    char what[128];
    if (WIFSIGNALED(wait_status)) {
        int signal = WTERMSIG(wait_status);
        snprintf(what, sizeof what, " was killed by %s%s", ruct_verdict_name_signal(signal),
                 signal == SIGKILL        ? ", perhaps for lack of memory"
                 : WCOREDUMP(wait_status) ? ", and dumped core"
                                          : "");
        ruct_verdict_blame(verdict, 128 + signal, rank, host, what);
    } else {
        snprintf(what, sizeof what, " exited with status %d", WEXITSTATUS(wait_status));
        ruct_verdict_blame(verdict, WEXITSTATUS(wait_status), rank, host, what);
    }
}

const char *ruct_verdict_name_signal(int signal)
{
#define NAME(name) [SIG##name] = " (SIG" #name ")"
    static const char *const names[NSIG] = {
        NAME(HUP),  NAME(INT),  NAME(QUIT), NAME(ILL),  NAME(TRAP), NAME(ABRT),
        NAME(BUS),  NAME(FPE),  NAME(KILL), NAME(USR1), NAME(SEGV), NAME(USR2),
        NAME(PIPE), NAME(ALRM), NAME(TERM), NAME(XCPU), NAME(XFSZ), NAME(SYS)};
#undef NAME
    static char text[32];
    snprintf(text, sizeof text, "signal %d%s", signal,
             signal < NSIG && names[signal] != NULL ? names[signal] : "");
    return text;
}
