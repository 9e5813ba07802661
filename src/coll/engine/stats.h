/* Tells the profile (diag/profile.h) of collectives. Callers test ruct_profiling first. */
#pragma once

#include "coll/engine/task.h"
#include "diag/profile.h"

/* When the program makes the call. */
RUCT_NOINLINE void ruct_stats_begin_task(ruct_task *task);

/* When its task has ended. For a blocking one that has begun, also earlier. */
RUCT_NOINLINE void ruct_stats_note_task(const ruct_task *task);

/* For an Allreduce on the fast path, which is no task. */
RUCT_NOINLINE void ruct_stats_note_fast_path(const ruct_team *team, size_t bytes);
