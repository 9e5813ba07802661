/* RUCT_STATS: calls, bytes and time, by collective and algorithm. */
#pragma once

#include "base/compiler.h"
#include "base/signature.h"

/* `algorithm` must last until the report. */
RUCT_COLD void ruct_stats_add(ruct_coll_kind kind, const char *algorithm, size_t bytes,
                              int64_t nanoseconds);

/* Logs this rank's table. */
void ruct_stats_report(void);
