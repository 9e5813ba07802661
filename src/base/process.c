#include "base/process.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool ruct_process_read(pid_t pid, ruct_process *process)
{
    char text[256];
    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    int fd = open(text, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        return false;
    }
    ssize_t length = read(fd, text, sizeof text - 1);
    close(fd);
    text[length > 0 ? length : 0] = '\0';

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
