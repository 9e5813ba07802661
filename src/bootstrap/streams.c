#include "bootstrap/streams.h"

#include "base/clock.h"
#include "base/thread.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

/* The launcher's pipe or log file makes stdout fully buffered. Lines would then show late, and be
 * lost when another rank's failure ends the job. A buffer that the program chose is left alone. */
void ruct_streams_flush_by_line(void)
{
    struct stat file;
    size_t buffer = __fbufsize(stdout);
    if (fstat(STDOUT_FILENO, &file) == 0 &&
        (S_ISFIFO(file.st_mode) || (fcntl(STDOUT_FILENO, F_GETFL) & O_APPEND)) &&
        (buffer == 0 || buffer == (size_t)file.st_blksize)) {
        setvbuf(stdout, NULL, _IOLBF, 0);
        fflush(stdout);
    }
}

static atomic_bool fortran_is_flushed;

static void *flush_fortran(void *function)
{
    void (*flush)(const int *unit);
    *(void **)&flush = function;
    flush(NULL);
    fortran_is_flushed = true;
    return NULL;
}

/* In a thread of its own, which would wait for ever if this one is inside an I/O statement, or if
 * another is blocked in a READ. */
void ruct_streams_flush_fortran(void)
{
    void *flush = dlsym(RTLD_DEFAULT, "_gfortran_flush_i4");
    pthread_t thread;
    if (flush == NULL || ruct_thread_start(&thread, flush_fortran, flush) != 0) {
        return;
    }
    pthread_detach(thread);
    int64_t deadline = ruct_clock_now() + 2 * RUCT_SECOND;
    while (!fortran_is_flushed && ruct_clock_now() < deadline) {
        poll(NULL, 0, 1);
    }
}

static bool has_unread_bytes(int fd)
{
    struct stat file;
    int bytes;
    return fstat(fd, &file) == 0 && S_ISFIFO(file.st_mode) && ioctl(fd, FIONREAD, &bytes) == 0 &&
           bytes > 0;
}

void ruct_streams_await_reader(void)
{
    int64_t deadline = ruct_clock_now() + RUCT_SECOND;
    while ((has_unread_bytes(STDOUT_FILENO) || has_unread_bytes(STDERR_FILENO)) &&
           ruct_clock_now() < deadline) {
        poll(NULL, 0, 1);
    }
}
