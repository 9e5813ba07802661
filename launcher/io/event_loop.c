#include "launcher/io/event_loop.h"

#include "base/compiler.h"

#include <errno.h>
#include <stdlib.h>

int ruct_event_wait_any(struct pollfd *fds, size_t count, int64_t deadline)
{
    return poll(fds, count, ruct_clock_timeout(deadline)) < 0 && errno != EINTR ? errno : 0;
}

short ruct_event_wait(int fd, short events, int64_t deadline)
{
    struct pollfd one = {.fd = fd, .events = events};
    ruct_event_wait_any(&one, 1, deadline);
    return one.revents;
}

bool ruct_event_dispatch(const ruct_event_source *sources, size_t count, int64_t deadline,
                         void *context)
{
    struct pollfd fds[RUCT_EVENT_SOURCES_MAX];
    if (count > RUCT_LENGTH(fds)) {
        abort(); /* Every list is a fixed array, so its first use shows this. */
    }
    for (size_t i = 0; i < count; i++) {
        fds[i] = (struct pollfd){.fd = sources[i].fd, .events = sources[i].events};
        deadline = RUCT_MIN(deadline, sources[i].deadline);
    }
    ruct_event_wait_any(fds, count, deadline);
    for (size_t i = 0; i < count; i++) {
        bool is_due = fds[i].revents != 0 || ruct_clock_now() >= sources[i].deadline;
        if (is_due && !sources[i].handle(context)) {
            return false;
        }
    }
    return true;
}
