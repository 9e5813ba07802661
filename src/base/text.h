/* Parsing numbers that users type, and suggesting corrections for misspelt words. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* True if the whole of `text`, blanks aside, is a decimal number in [min, max]. */
bool ruct_text_to_long(const char *text, long min, long max, long *value);

/* The candidate that `word` most likely misspells, or NULL if none is close. */
const char *ruct_text_suggest(const char *word, const char *const *candidates, size_t count);
