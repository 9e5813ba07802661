/* Text that a user gave, inside a JSON file. */
#pragma once

#include <stdio.h>

/* Writes `text` in quotes, up to its NUL or its first `size` bytes. A byte that is no part of valid
 * UTF-8, as at the end of a name that was cut short, becomes U+FFFD. */
void ruct_json_write_string(FILE *out, const char *text, size_t size);
