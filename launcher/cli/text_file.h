/* Text files that users write: program files, rankfiles and the like. They may have been saved with
 * CRLF or CR line ends, with a byte-order mark, or without a last newline. */
#pragma once

#include "base/error.h"

#include <stddef.h>

/* Reads a file, or a pipe, of at most `limit` bytes, which is a whole number of MiB. `kind` is for
 * messages, as in "rankfile". The caller frees `*text`, which ends at its only NUL. */
RUCT_MUST_USE ruct_error ruct_text_file_read(const char *path, const char *kind, size_t limit,
                                             char **text);

/* Cuts the next line off `*text`, without its line end. Returns NULL after the last. */
char *ruct_text_file_next_line(char **text);
