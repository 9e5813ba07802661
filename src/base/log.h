/* The library's own messages. Each is written whole, to stderr or to the sink that replaces it. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>

/* Takes complete lines. Gives false if it could not deliver them; they then go to stderr. With
 * `once`, it drops them if any rank has logged the same before. */
typedef bool (*ruct_log_sink)(const char *text, size_t length, bool once);

/* NULL restores stderr. */
void ruct_log_set_sink(ruct_log_sink sink);
bool ruct_log_has_sink(void);

/* Writes "ructmpi: ", the text and a newline. */
RUCT_COLD RUCT_PRINTF(1, 2) void ruct_log(const char *format, ...);

/* The same, for a line that many ranks may write alike. A sink shows it once for the job. */
RUCT_COLD RUCT_PRINTF(1, 2) void ruct_log_once(const char *format, ...);

/* This host's name, for messages and for MPI_Get_processor_name. */
const char *ruct_host_name(void);
