#include "base/thread.h"

#include "base/compiler.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The PyTorch adapter names its watchdog so too (python/ructmpi/torch/_ending.py). */
#define OWN_PREFIX "ructmpi-"

int ruct_thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    for (size_t i = 0; i < RUCT_LENGTH(faults); i++) {
        sigdelset(&blocked, faults[i]);
    }
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    int error = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (error == 0) {
        pthread_setname_np(*thread, OWN_PREFIX "service");
    }
    return error;
}

/* `name` is followed by its closing bracket. One of CUDA's has a name such as "cuda00001400006". */
static bool belongs_to_a_library(const char *name)
{
    static const char *const prefixes[] = {OWN_PREFIX, "async)", "cuda-EvtHandlr)", "cuda000"};
    for (size_t i = 0; i < RUCT_LENGTH(prefixes); i++) {
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0) {
            return true;
        }
    }
    return false;
}

/* A thread that nobody has named has the first 15 bytes of the program's name, whatever that is. */
static bool is_name_of_program(const char *name, size_t length)
{
    return length == strnlen(program_invocation_short_name, 15) &&
           memcmp(name, program_invocation_short_name, length) == 0;
}

static void count_thread(long id, bool only_waits, ruct_other_threads *others)
{
    char path[64];
    char line[128]; /* "id (name) state ..." */
    snprintf(path, sizeof path, "/proc/self/task/%ld/stat", id);
    FILE *file = fopen(path, "re");
    bool was_read = file != NULL && fgets(line, sizeof line, file) != NULL;
    if (file != NULL) {
        fclose(file);
    }
    const char *name = was_read ? strchr(line, '(') : NULL;
    const char *end = name != NULL ? strrchr(name, ')') : NULL;
    if (end == NULL || end[1] == '\0') {
        others->count++;
    } else if (is_name_of_program(name + 1, (size_t)(end - name - 1)) ||
               !belongs_to_a_library(name + 1)) {
        others->count++;
        others->running += !only_waits && (end[2] == 'R' || end[2] == 'D');
    }
}

ruct_other_threads ruct_thread_find_others(bool (*only_waits)(pid_t thread))
{
    DIR *tasks = opendir("/proc/self/task");
    if (tasks == NULL) {
        return (ruct_other_threads){1, 1};
    }
    ruct_other_threads others = {0};
    for (const struct dirent *task; (task = readdir(tasks)) != NULL;) {
        long id = strtol(task->d_name, NULL, 10);
        if (id > 0 && id != gettid()) {
            count_thread(id, only_waits((pid_t)id), &others);
        }
    }
    closedir(tasks);
    return others;
}
