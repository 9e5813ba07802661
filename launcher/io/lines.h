/* Merges the output of many writers into one stream of whole lines. It does no I/O itself.
 *
 * A partial line is held back until its newline comes, unless it is long or has waited too long, as
 * a prompt does. Then it goes out, and its writer gets a lease on the stream: no other writer's
 * output follows until the newline, or until RUCT_LINES_LEASE has passed. In the latter case the
 * other writer starts on a new line.
 */
#pragma once

#include "base/byte_queue.h"
#include "base/clock.h"
#include "launcher/io/patterns.h"

#include <stdbool.h>

/* A partial line goes out once its writer has been silent this long, as after a prompt. */
#define RUCT_LINES_IDLE_DELAY (100 * RUCT_MILLISECOND)
/* It goes out after this long in any case, since a progress bar is never silent. */
#define RUCT_LINES_MAX_DELAY RUCT_SECOND
#define RUCT_LINES_LEASE (2 * RUCT_SECOND)
/* A line that grows by this much renews its lease. */
#define RUCT_LINES_RENEWAL (4 * RUCT_KIB)
/* The caller adds no more to a writer that has this much waiting. */
#define RUCT_LINES_BUFFER_MAX (256 * RUCT_KIB)

typedef struct {
    ruct_byte_queue waiting;
    size_t whole;          /* How many of the waiting bytes are whole lines. */
    int64_t partial_since; /* When the partial line after those began. */
    int64_t last_input;    /* When bytes were last added. */
    int tag;               /* The rank for the prefix of each line, or -1 for none. */
    bool ended;
} ruct_writer;

/* The caller provides the writers and the prefix, zeroes the rest, and clears the queues in the
 * end. */
typedef struct {
    ruct_writer *writers;
    int count;
    ruct_line_prefix prefix;
    ruct_byte_queue merged; /* For the caller to write out and drop. */
    ruct_writer *open;      /* The writer whose line in `merged` is unfinished, or NULL. */
    int64_t lease_end;
    size_t since_renewal;
} ruct_lines;

RUCT_MUST_USE ruct_error ruct_writer_add(ruct_writer *writer, const char *bytes, size_t length,
                                         int64_t now);

/* Moves whatever may go out now to `merged`. */
RUCT_MUST_USE ruct_error ruct_lines_merge(ruct_lines *lines, int64_t now);

/* When a merge will next move something even if nothing is added, or RUCT_NO_DEADLINE. */
int64_t ruct_lines_deadline(const ruct_lines *lines);
