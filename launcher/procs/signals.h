/* Which signals the launcher handles, and their names for messages. */
#pragma once

#include <signal.h>
#include <stddef.h>

/* Fills `set` with those of `signals` that this process does not ignore. One that was ignored at
 * start-up, as under nohup, must stay ignored. */
void ruct_signals_not_ignored(const int *signals, size_t count, sigset_t *set);

/* Such as "signal 11 (SIGSEGV)". The text is valid until the next call. */
const char *ruct_signal_name(int signal);
