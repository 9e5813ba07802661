/* Commands as words: splitting one that a user gives, and quoting a word for a remote shell. */
#pragma once

#include "base/error.h"

#include <stddef.h>

/* Splits `text` at the blanks outside '...' and "...". A backslash has its meaning in sh, and
 * nothing is expanded. `*words` ends with NULL, has room for `spare` more, and is freed as one. */
RUCT_MUST_USE ruct_error ruct_shell_words_split(const char *text, size_t spare, char ***words);

/* Writes `word` so that sh, csh and fish all read it back, and gives the end of that, a NUL. It
 * takes at most four bytes for each of the word's, and three more. */
char *ruct_shell_words_quote(const char *word, char *quoted);
