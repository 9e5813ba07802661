#include "launcher/procs/signals.h"

#include <stdio.h>

void ruct_signals_not_ignored(const int *signals, size_t count, sigset_t *set)
{
    sigemptyset(set);
    for (size_t i = 0; i < count; i++) {
        struct sigaction action;
        if (sigaction(signals[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN) {
            sigaddset(set, signals[i]);
        }
    }
}

const char *ruct_signal_name(int signal)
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
