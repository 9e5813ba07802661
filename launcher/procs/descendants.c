#include "launcher/procs/descendants.h"

#include "base/byte_queue.h"
#include "base/clock.h"
#include "base/process.h"
#include "base/text.h"
#include "launcher/procs/sysv_segments.h"

#include <dirent.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define KILL_TIMEOUT (10 * RUCT_SECOND)
#define RESCAN_INTERVAL (20 * RUCT_MILLISECOND)

void ruct_descendants_become_subreaper(void)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    ruct_sysv_segments_begin();
}

/* In a new PID namespace, /proc may still be that of the outer one, whose pids differ. */
static bool proc_is_ours(void)
{
    char text[32] = "";
    long pid;
    return readlink("/proc/self", text, sizeof text - 1) > 0 &&
           ruct_text_to_long(text, 1, INT_MAX, &pid) && pid == getpid();
}

static bool list_processes(ruct_byte_queue *list)
{
    DIR *proc = proc_is_ours() ? opendir("/proc") : NULL;
    if (proc == NULL) {
        return false;
    }
    ruct_error error = RUCT_OK;
    for (struct dirent *entry; error == RUCT_OK && (entry = readdir(proc)) != NULL;) {
        long pid;
        ruct_process process;
        if (ruct_text_to_long(entry->d_name, 1, INT_MAX, &pid) &&
            ruct_process_read((pid_t)pid, &process)) {
            error = ruct_byte_queue_append(list, &process, sizeof process);
        }
    }
    closedir(proc);
    return error == RUCT_OK && list->length > 0;
}

/* Moves the descendants to the start of the array, breadth first, and returns their number. */
static size_t select_descendants(ruct_process *processes, size_t count, bool with_nested_jobs)
{
    size_t found = 0;
    for (size_t visited = 0; visited <= found; visited++) {
        pid_t parent = visited == 0 ? getpid() : processes[visited - 1].pid;
        for (size_t i = found; i < count; i++) {
            if (processes[i].parent == parent &&
                (with_nested_jobs || strcmp(processes[i].name, RUCT_SUPERVISOR_NAME) != 0)) {
                ruct_process child = processes[i];
                processes[i] = processes[found];
                processes[found++] = child;
            }
        }
    }
    return found;
}

bool ruct_descendants_signal(int signal, pid_t skipped_group)
{
    ruct_byte_queue list = {0};
    bool listed = list_processes(&list);
    if (listed) {
        ruct_process *processes = (void *)ruct_byte_queue_front(&list);
        size_t count =
            select_descendants(processes, list.length / sizeof *processes, signal == SIGKILL);
        for (size_t i = 0; i < count; i++) {
            if (processes[i].group != skipped_group) {
                kill(processes[i].pid, signal);
            }
            /* Note it now, since a wrapper may reap it and we would not see it die. */
            if (signal == SIGKILL || signal == SIGTERM) {
                ruct_sysv_segments_note_creator(processes[i].pid);
            }
        }
    }
    ruct_byte_queue_clear(&list);
    return listed;
}

pid_t ruct_descendants_reap(int *wait_status)
{
    pid_t pid = waitpid(-1, wait_status, WNOHANG);
    if (pid > 0 && *wait_status != 0) {
        ruct_sysv_segments_note_creator(pid);
    }
    return pid;
}

bool ruct_descendants_kill(void)
{
    int64_t deadline = ruct_clock_now() + KILL_TIMEOUT;
    int64_t next_scan = 0;
    int wait_status;
    for (pid_t reaped; (reaped = ruct_descendants_reap(&wait_status)) >= 0;) {
        int64_t now = ruct_clock_now();
        if (now >= deadline) {
            return false;
        }
        /* Scan repeatedly, because a process can fork between a scan and its death. */
        if (reaped == 0 && now >= next_scan) {
            if (!ruct_descendants_signal(SIGKILL, -1)) {
                deadline = RUCT_MIN(deadline, now + RESCAN_INTERVAL);
            }
            next_scan = ruct_clock_now() + RESCAN_INTERVAL;
        } else if (reaped == 0) {
            nanosleep(&(struct timespec){.tv_nsec = 200 * RUCT_MICROSECOND}, NULL);
        }
    }
    ruct_sysv_segments_remove_leaked();
    return true;
}
