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
    RUCT_INPUT_CHUNK = 65536
};

/* ructrun's end. */
typedef struct {
    int fd;
    int mirror[2]; /* For looking into a pipe. */
    bool is_file;
} ruct_input;

/* For a terminal it starts a process, which stays in the caller's group and must be killed. */
RUCT_MUST_USE ruct_error ruct_input_open(ruct_input *input);

/* When `fd` is readable. Gives the number of bytes, 0 at the end, or -1 if there are none yet. */
ssize_t ruct_input_look(ruct_input *input, char bytes[RUCT_INPUT_CHUNK]);
void ruct_input_take(ruct_input *input, size_t length);

/* The agent's end: a pipe so small that it is writable only when it is empty. */
typedef struct {
    int ends[2]; /* Rank 0 gets the first. */
    ruct_byte_queue waiting;
    size_t given; /* Of the chunk in hand, or 0 if there is none. */
} ruct_feed;

RUCT_MUST_USE ruct_error ruct_feed_open(ruct_feed *feed);

/* Takes a chunk; an empty one ends the input. */
RUCT_MUST_USE ruct_error ruct_feed_add(ruct_feed *feed, const char *bytes, size_t length);

/* To be polled for writing, or -1. */
int ruct_feed_descriptor(const ruct_feed *feed);

/* When that is writable. Gives the chunk's length once all of it has been read, and else 0. */
size_t ruct_feed_serve(ruct_feed *feed);

/* Once the rank is gone: gives how much it read of the chunk in hand, and drops the rest. */
size_t ruct_feed_stop(ruct_feed *feed);
