/* RUCT_STATS: calls, bytes and time, by collective and algorithm. */
#pragma once

#include "coll/engine/call.h"

/* `algorithm` must last until the report. */
RUCT_COLD void ruct_stats_add(const ruct_call *call, const char *algorithm, int64_t nanoseconds);

/* The same for a collective that is no task. */
RUCT_COLD void ruct_stats_count(ruct_coll_kind kind, const char *algorithm, size_t bytes,
                                int64_t nanoseconds);

/* Logs this rank's table. */
void ruct_stats_report(void);
