#include "base/process.h"

#include "base/kernel_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool ruct_process_read(pid_t pid, ruct_process *process)
{
    char folder[32];
    char text[256];
    snprintf(folder, sizeof folder, "/proc/%d", pid);
    if (!ruct_kernel_file_read(folder, "stat", text, sizeof text)) {
        return false;
    }

    /* "pid (name) state parent group ...", where the name may hold any character. */
    const char *name = strchr(text, '(');
    char *field = strrchr(text, ')');
    if (name == NULL || field == NULL || strlen(field) < strlen(") S 0 0")) {
        return false;
    }
    process->pid = pid;
    snprintf(process->name, sizeof process->name, "%.*s", (int)(field - name - 1), name + 1);
    process->state = field[strlen(") ")];
    process->parent = (pid_t)strtol(field + strlen(") S"), &field, 10);
    process->group = (pid_t)strtol(field, NULL, 10);
    return true;
}
