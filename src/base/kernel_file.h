/* Reading the small text files of /proc and /sys. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Reads the start of `folder`/`name` into `text`, and ends it with a NUL. Returns false, with
 * `text` empty, if the file is empty or cannot be read. */
bool ruct_kernel_file_read(const char *folder, const char *name, char *text, size_t capacity);

/* The decimal number with which the file begins, or -1 if there is none. */
long ruct_kernel_file_number(const char *folder, const char *name);
