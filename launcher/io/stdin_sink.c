#include "launcher/io/stdin_sink.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    BATCH = 64
};

typedef struct ruct_stdin_reader {
    int ends[2]; /* The first is the rank's stdin. */
    ruct_byte_queue waiting;
    size_t given;    /* Bytes that have been written to the pipe, in all. */
    bool is_watched; /* It has bytes to read, here or in the pipe. */
} reader;

ruct_error ruct_stdin_sink_open(int most_readers, ruct_stdin_sink *sink)
{
    *sink = (ruct_stdin_sink){.readers = calloc((size_t)most_readers + 1, sizeof(reader)),
                              .epoll = epoll_create1(EPOLL_CLOEXEC)};
    return sink->readers != NULL && sink->epoll >= 0
               ? RUCT_OK
               : ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot forward stdin");
}

ruct_error ruct_stdin_sink_add_reader(ruct_stdin_sink *sink, int *fd)
{
    int *ends = sink->readers[sink->count].ends;
    if (pipe2(ends, O_CLOEXEC) != 0) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot make a pipe for stdin");
    }
    fcntl(ends[1], F_SETFL, O_NONBLOCK);
    fcntl(ends[1], F_SETPIPE_SZ, 1); /* The kernel rounds this up to a page. */
    sink->count++;
    *fd = ends[0];
    return RUCT_OK;
}

static void stop_watching(const ruct_stdin_sink *sink, reader *r)
{
    if (r->is_watched) {
        epoll_ctl(sink->epoll, EPOLL_CTL_DEL, r->ends[1], NULL);
        r->is_watched = false;
    }
    if (sink->has_ended && r->ends[1] >= 0) {
        close(r->ends[1]);
        r->ends[1] = -1;
    }
}

ruct_error ruct_stdin_sink_add(ruct_stdin_sink *sink, const char *bytes, size_t length)
{
    sink->has_ended |= length == 0;
    for (int i = 0; i < sink->count; i++) {
        reader *r = &sink->readers[i];
        RUCT_TRY(ruct_byte_queue_append(&r->waiting, bytes, length));
        if (!r->is_watched && length == 0) {
            stop_watching(sink, r);
        } else if (!r->is_watched) {
            struct epoll_event event = {.events = EPOLLOUT, .data.ptr = r};
            if (epoll_ctl(sink->epoll, EPOLL_CTL_ADD, r->ends[1], &event) != 0) {
                return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot forward stdin");
            }
            r->is_watched = true;
        }
    }
    return RUCT_OK;
}

int ruct_stdin_sink_descriptor(const ruct_stdin_sink *sink)
{
    return sink->count > 0 ? sink->epoll : -1;
}

size_t ruct_stdin_sink_serve(ruct_stdin_sink *sink)
{
    size_t before = sink->consumed;
    struct epoll_event events[BATCH];
    for (int i = epoll_wait(sink->epoll, events, BATCH, 0) - 1; i >= 0; i--) {
        reader *r = events[i].data.ptr;
        if (r->waiting.length == 0) {
            sink->consumed = RUCT_MAX(sink->consumed, r->given);
            stop_watching(sink, r);
            continue;
        }
        ssize_t written = write(r->ends[1], ruct_byte_queue_front(&r->waiting), r->waiting.length);
        if (written > 0) {
            ruct_byte_queue_drop(&r->waiting, (size_t)written);
            r->given += (size_t)written;
        }
    }
    return sink->consumed - before;
}

size_t ruct_stdin_sink_stop(ruct_stdin_sink *sink)
{
    size_t before = sink->consumed;
    for (int i = 0; i < sink->count; i++) {
        reader *r = &sink->readers[i];
        int unread = 0;
        ioctl(r->ends[0], FIONREAD, &unread);
        sink->consumed = RUCT_MAX(sink->consumed, r->given - RUCT_MIN(r->given, (size_t)unread));
        ruct_byte_queue_clear(&r->waiting);
        stop_watching(sink, r);
    }
    return sink->consumed - before;
}
