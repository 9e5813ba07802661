/* The agent's end of forwarding stdin (stdin_source.h): it writes one chunk at a time to rank 0,
 * and counts how much of it the rank has read.
 *
 * The pipe holds a single page, so it polls as writable only when the rank has emptied it.
 */
#pragma once

#include "base/byte_queue.h"

/* Its descriptors stay open until the process exits. */
typedef struct {
    int ends[2]; /* The first is rank 0's stdin. */
    ruct_byte_queue waiting;
    size_t given; /* Bytes of the current chunk that have been written to the pipe. */
} ruct_stdin_sink;

RUCT_MUST_USE ruct_error ruct_stdin_sink_open(ruct_stdin_sink *sink);

/* Copies a chunk. An empty one ends the input. */
RUCT_MUST_USE ruct_error ruct_stdin_sink_add(ruct_stdin_sink *sink, const char *bytes,
                                             size_t length);

/* The descriptor to poll for writing, or -1 if there is no chunk. */
int ruct_stdin_sink_descriptor(const ruct_stdin_sink *sink);

/* Call when that is writable. Returns the chunk's length once the rank has read all of it, and
 * otherwise 0. */
size_t ruct_stdin_sink_serve(ruct_stdin_sink *sink);

/* Call once the rank is gone. Returns how much it read of the current chunk, and drops the rest. */
size_t ruct_stdin_sink_stop(ruct_stdin_sink *sink);
