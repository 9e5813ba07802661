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

#define FORTRAN_STDOUT 6

static atomic_bool fortran_is_flushed;

/* The entry points of gfortran's run-time library, or of flang's. */
static struct {
    void (*flush_units)(const int *unit);
    void *(*begin_flush)(int unit, const char *file, int line);
    int (*end_statement)(void *statement);
} fortran;

static void *flush_fortran(void *unused)
{
    if (fortran.flush_units != NULL) {
        fortran.flush_units(NULL);
    }
    if (fortran.begin_flush != NULL && fortran.end_statement != NULL) {
        fortran.end_statement(fortran.begin_flush(FORTRAN_STDOUT, NULL, 0));
    }
    fortran_is_flushed = true;
    return unused;
}

/* In a thread of its own, which would wait for ever if this one is inside an I/O statement, or if
 * another is blocked in a READ. */
void ruct_streams_flush_fortran(void)
{
    *(void **)&fortran.flush_units = dlsym(RTLD_DEFAULT, "_gfortran_flush_i4");
    *(void **)&fortran.begin_flush = dlsym(RTLD_DEFAULT, "_FortranAioBeginFlush");
    *(void **)&fortran.end_statement = dlsym(RTLD_DEFAULT, "_FortranAioEndIoStatement");
    pthread_t thread;
    if ((fortran.flush_units == NULL && fortran.begin_flush == NULL) ||
        ruct_thread_start(&thread, flush_fortran, NULL) != 0) {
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
