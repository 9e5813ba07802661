#include "bootstrap/streams.h"

#include "base/clock.h"

#include <fcntl.h>
#include <poll.h>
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
