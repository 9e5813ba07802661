#include "launcher/io/stdin_source.h"

#include "launcher/io/event_loop.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define BACKGROUND_RETRY_INTERVAL (100 * RUCT_MILLISECOND)

/* Only the foreground process group may read a terminal, and the supervisor leaves it, so this
 * child reads for it. SIGTTIN is blocked, so a read from the background fails and is retried.
 * Polling first ensures that no read is in progress when Ctrl-Z hands the terminal back to the
 * shell. */
static _Noreturn void copy_terminal(int to)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (;;) {
        char bytes[PIPE_BUF];
        short events = ruct_event_wait(STDIN_FILENO, POLLIN, RUCT_NO_DEADLINE);
        ssize_t got = read(STDIN_FILENO, bytes, sizeof bytes);
        if (got < 0 && events == POLLIN && (errno == EIO || errno == EAGAIN)) {
            ruct_event_wait(-1, 0, ruct_clock_now() + BACKGROUND_RETRY_INTERVAL);
        } else if (got <= 0 || write(to, bytes, (size_t)got) != got) {
            _exit(0);
        }
    }
}

ruct_error ruct_stdin_source_open(ruct_stdin_source *input)
{
    struct stat file = {0};
    fstat(STDIN_FILENO, &file);
    *input = (ruct_stdin_source){
        .fd = STDIN_FILENO, .peek_pipe = {-1, -1}, .is_file = S_ISREG(file.st_mode)};
    bool good = !S_ISFIFO(file.st_mode) || pipe2(input->peek_pipe, O_CLOEXEC) == 0;
    if (isatty(STDIN_FILENO)) {
        int ends[2];
        pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
        if (child == 0) {
            copy_terminal(ends[1]);
        }
        good = child > 0;
        if (good) {
            close(ends[1]);
            input->fd = ends[0];
        }
    }
    return good ? RUCT_OK : ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot forward stdin");
}

ssize_t ruct_stdin_source_peek(ruct_stdin_source *input, char bytes[RUCT_STDIN_CHUNK])
{
    ssize_t got;
    if (input->is_file) {
        got = pread(input->fd, bytes, RUCT_STDIN_CHUNK, lseek(input->fd, 0, SEEK_CUR));
    } else if (input->peek_pipe[0] >= 0) {
        got = tee(input->fd, input->peek_pipe[1], RUCT_STDIN_CHUNK, SPLICE_F_NONBLOCK);
        got = got > 0 ? read(input->peek_pipe[0], bytes, (size_t)got) : got;
    } else {
        got = read(input->fd, bytes, RUCT_STDIN_CHUNK);
    }
    return got < 0 && errno != EAGAIN && errno != EINTR ? 0 : got;
}

void ruct_stdin_source_consume(ruct_stdin_source *input, size_t length)
{
    char bytes[RUCT_STDIN_CHUNK];
    int held = 0;
    if (input->is_file) {
        lseek(input->fd, (off_t)length, SEEK_CUR);
    } else if (input->peek_pipe[0] >= 0 && ioctl(input->fd, FIONREAD, &held) == 0) {
        /* Read no more than the pipe holds, or this would block: another process may have read from
         * it. */
        length = RUCT_MIN(RUCT_MIN(length, (size_t)held), sizeof bytes);
        while (read(input->fd, bytes, length) < 0 && errno == EINTR) {
        }
    }
}
