/* Carries ructrun's stdin to a rank 0 that an agent has started.
 *
 * As on one host, what the rank does not read stays unread, if stdin is a file or a pipe: ructrun
 * only looks at the bytes that it sends, and takes them once the agent says that the rank has.
 */
#pragma once

#include "base/byte_queue.h"

#include <stdbool.h>
#include <sys/types.h>

enum {
    RUCT_STDIN_CHUNK = 65536
};

/* ructrun's end. */
typedef struct {
    int fd;
    int peek_pipe[2]; /* For looking into a pipe. */
    bool is_file;
} ruct_stdin_source;

/* For a terminal it starts a process, which stays in the caller's group and must be killed. */
RUCT_MUST_USE ruct_error ruct_stdin_source_open(ruct_stdin_source *input);

/* When `fd` is readable. Gives the number of bytes, 0 at the end, or -1 if there are none yet. */
ssize_t ruct_stdin_source_peek(ruct_stdin_source *input, char bytes[RUCT_STDIN_CHUNK]);
void ruct_stdin_source_consume(ruct_stdin_source *input, size_t length);

/* The agent's end: a pipe so small that it is writable only when it is empty. */
typedef struct {
    int ends[2]; /* Rank 0 gets the first. */
    ruct_byte_queue waiting;
    size_t given; /* Of the chunk in hand, or 0 if there is none. */
} ruct_stdin_sink;

RUCT_MUST_USE ruct_error ruct_stdin_sink_open(ruct_stdin_sink *sink);

/* Takes a chunk; an empty one ends the input. */
RUCT_MUST_USE ruct_error ruct_stdin_sink_add(ruct_stdin_sink *sink, const char *bytes,
                                             size_t length);

/* To be polled for writing, or -1. */
int ruct_stdin_sink_descriptor(const ruct_stdin_sink *sink);

/* When that is writable. Gives the chunk's length once all of it has been read, and else 0. */
size_t ruct_stdin_sink_serve(ruct_stdin_sink *sink);

/* Once the rank is gone: gives how much it read of the chunk in hand, and drops the rest. */
size_t ruct_stdin_sink_stop(ruct_stdin_sink *sink);
