/* Memory and warnings that last as long as the options. ruct_options_free releases both. */
#pragma once

#include "launcher/cli/options.h"

/* These return NULL, and record that as the error, if memory runs out. The first zeroes it. */
void *ruct_storage_allocate(ruct_options *options, size_t count, size_t size);
RUCT_PRINTF(2, 3) char *ruct_storage_format(ruct_options *options, const char *format, ...);

/* Adds a line to the warnings, unless it is there already. */
RUCT_PRINTF(2, 3) void ruct_storage_warn(ruct_options *options, const char *format, ...);

void ruct_storage_free(ruct_options *options);
