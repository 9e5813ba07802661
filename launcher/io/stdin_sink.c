#include "launcher/io/stdin_sink.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

ruct_error ruct_stdin_sink_open(ruct_stdin_sink *sink)
{
    *sink = (ruct_stdin_sink){0};
    if (pipe2(sink->ends, O_CLOEXEC) != 0) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot make a pipe for stdin");
    }
    fcntl(sink->ends[1], F_SETFL, O_NONBLOCK);
    fcntl(sink->ends[1], F_SETPIPE_SZ, 1); /* The kernel rounds this up to a page. */
    return RUCT_OK;
}

ruct_error ruct_stdin_sink_add(ruct_stdin_sink *sink, const char *bytes, size_t length)
{
    if (length == 0 && sink->ends[1] >= 0) {
        close(sink->ends[1]);
        sink->ends[1] = -1;
    }
    return ruct_byte_queue_append(&sink->waiting, bytes, length);
}

int ruct_stdin_sink_descriptor(const ruct_stdin_sink *sink)
{
    return sink->waiting.length > 0 || sink->given > 0 ? sink->ends[1] : -1;
}

size_t ruct_stdin_sink_serve(ruct_stdin_sink *sink)
{
    if (sink->waiting.length == 0) {
        size_t length = sink->given;
        sink->given = 0;
        return length;
    }
    ssize_t written =
        write(sink->ends[1], ruct_byte_queue_front(&sink->waiting), sink->waiting.length);
    if (written > 0) {
        ruct_byte_queue_drop(&sink->waiting, (size_t)written);
        sink->given += (size_t)written;
    }
    return 0;
}

size_t ruct_stdin_sink_stop(ruct_stdin_sink *sink)
{
    int unread = 0;
    ioctl(sink->ends[0], FIONREAD, &unread);
    size_t length = sink->given - RUCT_MIN(sink->given, (size_t)unread);
    sink->given = 0;
    ruct_byte_queue_clear(&sink->waiting);
    return length;
}
