/* Shell syntax: splitting a command that the user gives, and quoting a word for a remote shell. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>

/* Splits `text` at the blanks outside '...' and "...". A backslash means what it does in sh, and
 * nothing is expanded. `*words` ends with NULL and has room for `spare` more pointers. It is one
 * allocation, which the caller frees. */
RUCT_MUST_USE ruct_error ruct_shell_words_split(const char *text, size_t spare, char ***words);

/* Ends `line` at the first "#" that begins a word, or at a backslash that continues it, and gives
 * true for the latter. The lines that it continues lie before it, from `start`. `*quote` is the
 * one that they have left open, or NUL, and is brought up to date. */
bool ruct_shell_words_end_line(const char *start, char *line, char *quote);

/* Quotes `word` so that sh, csh and fish all read it back unchanged. `quoted` needs 4 *
 * strlen(word) + 3 bytes. Returns a pointer to the terminating NUL. */
char *ruct_shell_words_quote(const char *word, char *quoted);
