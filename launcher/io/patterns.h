/* Hydra's patterns, for the start of a line and for the names of files. In them %r is the rank, %h
 * its host, %t the whole seconds since the start, %g the number of the job, which is 0, and %% a
 * percent sign. cli/flags.c has refused any other letter.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What stands before each line of a rank. With a zeroed one, nothing does. */
typedef struct {
    const char *pattern; /* Or NULL. */
    int64_t started_at;
    bool timestamps; /* The date and the local time come first. */
} ruct_line_prefix;

bool ruct_pattern_has(const char *pattern, char letter);

/* These two return the text's length. That is size - 1 if it may have been cut short. */
size_t ruct_pattern_expand(const char *pattern, int rank, int64_t elapsed, char *text, size_t size);
size_t ruct_line_prefix_expand(const ruct_line_prefix *prefix, int rank, char *text, size_t size);
