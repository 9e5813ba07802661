/* ructrun's end of forwarding its stdin to ranks that agents have started. The agent's end is
 * stdin_sink.h.
 *
 * If stdin is a file or a pipe, what no rank reads stays unread, as in a job on one host.
 * So ructrun only peeks at the bytes that it sends, and consumes them once an agent reports that
 * a rank has read them.
 */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <sys/types.h>

enum {
    RUCT_STDIN_CHUNK = 65536
};

/* Its descriptors stay open until the process exits. */
typedef struct {
    int fd;
    int peek_pipe[2]; /* If stdin is a pipe, tee(2) copies its bytes here. Otherwise -1. */
    bool is_file;
} ruct_stdin_source;

/* If stdin is a terminal, this forks a process to read it. That stays in the caller's current
 * process group, and the caller must kill it in the end. */
RUCT_MUST_USE ruct_error ruct_stdin_source_open(ruct_stdin_source *input);

/* Call when `fd` is readable. Returns the number of bytes, 0 at the end, or -1 if there are none
 * yet. */
ssize_t ruct_stdin_source_peek(ruct_stdin_source *input, char bytes[RUCT_STDIN_CHUNK]);
void ruct_stdin_source_consume(ruct_stdin_source *input, size_t length);
