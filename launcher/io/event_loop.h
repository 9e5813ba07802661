/* How the launcher waits: for descriptors, until a deadline on ruct_clock_now's clock.
 *
 * Nothing is registered or kept between calls. A caller lists what it waits for on each pass, so
 * the list always reflects its current state. A signal may end a wait early, so every caller loops
 * on a condition of its own.
 */
#pragma once

#include "base/clock.h"

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>

#define RUCT_NO_DEADLINE INT64_MAX

enum {
    RUCT_EVENT_SOURCES_MAX = 8
};

/* Returns false to end the pass. The sources after it are then left for the next pass. */
typedef bool (*ruct_event_handler)(void *context);

/* The handler runs when the descriptor is ready or the deadline has passed. */
typedef struct {
    int fd;       /* -1 for none. */
    short events; /* As for poll. */
    int64_t deadline;
    ruct_event_handler handle;
} ruct_event_source;

/* One pass of an event loop. Waits until a source is due or `deadline` has passed, and then runs
 * the handler of each source that is due, in the order of the list. Returns false if a handler
 * ended the pass. */
bool ruct_event_dispatch(const ruct_event_source *sources, size_t count, int64_t deadline,
                         void *context);

/* Waits without handlers, and sets each `revents`. Returns 0, or the errno of a failure. */
int ruct_event_wait_any(struct pollfd *fds, size_t count, int64_t deadline);

/* Waits for one descriptor, or just sleeps if that is -1. Returns its `revents`. */
short ruct_event_wait(int fd, short events, int64_t deadline);
