/* What /proc says of a process. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    pid_t pid;
    pid_t parent;
    pid_t group;
    char name[16];
    char state; /* As ps shows it: 'S' is asleep. */
} ruct_process;

/* False, with `process` unchanged, if there is no such process or it is hidden from us. */
bool ruct_process_read(pid_t pid, ruct_process *process);
