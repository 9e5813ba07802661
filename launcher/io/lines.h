/* Merges the output of many writers into one stream of whole lines. It does no I/O itself.
 *
 * An unfinished line is held back until its newline, unless it is long, or looks like a prompt.
 * Then it goes out, and its writer owns the stream until the newline or for RUCT_LINES_LEASE.
 * Only after that can another cut in, on a new line.
 */
#pragma once

#include "base/byte_queue.h"
#include "base/clock.h"

#include <stdbool.h>

#define RUCT_LINES_IDLE_DELAY (100 * RUCT_MILLISECOND) /* After this, a part line is a prompt. */
#define RUCT_LINES_MAX_DELAY RUCT_SECOND               /* A progress bar is never silent. */
#define RUCT_LINES_LEASE (2 * RUCT_SECOND)
#define RUCT_LINES_BUFFER_MAX                                                                      \
    (256 * RUCT_KIB)                      /* Give a writer no more while it has this much waiting. \
                                           */
#define RUCT_LINES_RENEWAL (4 * RUCT_KIB) /* A line that grows by this much renews its lease. */

typedef struct {
    ruct_byte_queue waiting;
    size_t whole;          /* The waiting bytes up to the last newline. */
    int64_t partial_since; /* When the part line after those began to wait. */
    int64_t last_input;    /* When bytes last came. */
    int tag;               /* Shown before each line, unless negative. */
    bool ended;
} ruct_writer;

/* The caller provides the writers, zeroes the rest, and clears the queues. */
typedef struct {
    ruct_writer *writers;
    int count;
    ruct_byte_queue merged; /* For the caller to write out and drop. */
    ruct_writer *open;      /* Whose line is unfinished, if anyone's. */
    int64_t lease_end;
    size_t since_renewal;
} ruct_lines;

RUCT_MUST_USE ruct_error ruct_writer_add(ruct_writer *writer, const char *bytes, size_t length,
                                         int64_t now);

/* Moves whatever may go out now to `merged`. */
RUCT_MUST_USE ruct_error ruct_lines_merge(ruct_lines *lines, int64_t now);

/* When a merge will move something even if nothing is added, or INT64_MAX. */
int64_t ruct_lines_deadline(const ruct_lines *lines);
