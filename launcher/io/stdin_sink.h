/* The agent's end of forwarding stdin (stdin_source.h): it writes each chunk to the ranks that read
 * stdin, and counts how much the fastest of them has read. A slower one has the rest kept for it,
 * since it may be waiting for the fastest and never read at all.
 *
 * Each pipe holds a single page, so it polls as writable only when its rank has emptied it.
 */
#pragma once

#include "base/byte_queue.h"

#include <stdbool.h>

/* A zeroed sink has no readers. Its memory and descriptors last until the process exits. */
typedef struct {
    struct ruct_stdin_reader *readers;
    int count;
    int epoll;
    size_t consumed; /* In all, by the fastest reader. */
    bool has_ended;
} ruct_stdin_sink;

RUCT_MUST_USE ruct_error ruct_stdin_sink_open(int most_readers, ruct_stdin_sink *sink);

/* Gives the descriptor that is to be one more rank's stdin. */
RUCT_MUST_USE ruct_error ruct_stdin_sink_add_reader(ruct_stdin_sink *sink, int *fd);

/* Copies a chunk. An empty one ends the input. */
RUCT_MUST_USE ruct_error ruct_stdin_sink_add(ruct_stdin_sink *sink, const char *bytes,
                                             size_t length);

/* The descriptor to poll for reading, or -1. */
int ruct_stdin_sink_descriptor(const ruct_stdin_sink *sink);

/* Call when that is readable. Once a rank is the first to have read all that was added, it returns
 * how many more bytes that makes, and otherwise 0. */
size_t ruct_stdin_sink_serve(ruct_stdin_sink *sink);

/* Call once the ranks are gone. Returns how many more bytes were read, and drops the rest. */
size_t ruct_stdin_sink_stop(ruct_stdin_sink *sink);
