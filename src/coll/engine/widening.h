/* Widens the chunks of a collective in shared memory, once a program moves it on with tests.
 *
 * Ranks that wait do best with chunks that stay in their caches. But a rank can be only one step
 * ahead of its peers, so a test that finds them computing takes two steps at most, and a long
 * vector would need hundreds of tests. A rank that is being tested therefore sets a flag in its
 * steps. All members see the same flags, so all widen from the same chunk on, to the task's end.
 *
 * A rank that cannot afford wide chunks sets another flag, which vetoes them.
 */
#pragma once

#include "coll/engine/task.h"
#include "shm/team.h"

/* No algorithm uses these two of a signature's flags. */
#define RUCT_WIDEN_FLAG 0x80U
#define RUCT_VETO_FLAG 0x40U

/* Under RUCT_CHECK=0, a rank with a larger count than its peer's could read beyond the mapping. */
static inline bool ruct_widening_is_affordable(const ruct_task *task, ruct_shm_team *shm)
{
    return task->call.nonblocking && ruct_settings.check && !ruct_arena.address_space_is_limited &&
           ruct_shm_team_reserve_wide(shm);
}

/* What the task publishes in the step that it has just filled. */
static inline ruct_signature ruct_widening_signature(const ruct_task *task, ruct_shm_team *shm)
{
    ruct_signature signature = task->signature;
    unsigned wish = task->steps.wants_widening ? RUCT_WIDEN_FLAG : 0;
    ruct_signature_add_flags(&signature,
                             ruct_widening_is_affordable(task, shm) ? wish : RUCT_VETO_FLAG);
    return signature;
}

/* For a task that has seen its latest step of every member. */
static inline bool ruct_widening_is_due(const ruct_task *task, const ruct_shm_team *shm)
{
    return RUCT_UNLIKELY(shm->flags & RUCT_WIDEN_FLAG) && !(shm->flags & RUCT_VETO_FLAG) &&
           task->steps.published > 0 && task->steps.first_wide == 0;
}

/* Widens the `left` chunks that are still to be published, of which there is at least one. Each
 * takes `payload` bytes. Gives how many they become. */
static inline size_t ruct_widening_begin(ruct_task *task, size_t left, size_t payload)
{
    size_t chunks = ruct_divide_up(left, RUCT_SHM_WIDE_PAYLOAD_MAX / payload);
    task->steps.first_wide = task->steps.published;
    task->steps.width = (unsigned)ruct_divide_up(left, chunks);
    return ruct_divide_up(left, task->steps.width);
}

static inline bool ruct_chunk_is_wide(const ruct_task *task, size_t index)
{
    return RUCT_UNLIKELY(task->steps.first_wide > 0) && index >= task->steps.first_wide;
}

/* The index-th chunk's size, unless the vector ends in it. */
static inline size_t ruct_chunk_size(const ruct_task *task, size_t index)
{
    return task->steps.chunk * (ruct_chunk_is_wide(task, index) ? task->steps.width : 1);
}

/* The index-th chunk of [0, total); empty beyond the end. */
static inline ruct_range ruct_chunk_range(const ruct_task *task, size_t total, size_t index)
{
    size_t size = ruct_chunk_size(task, index);
    size_t usual = ruct_chunk_is_wide(task, index) ? task->steps.first_wide : index;
    size_t offset = RUCT_MIN(usual * task->steps.chunk + (index - usual) * size, total);
    return (ruct_range){offset, RUCT_MIN(size, total - offset)};
}

static inline ruct_span ruct_chunk_span(const ruct_task *task, ruct_span span, size_t index)
{
    ruct_range range = ruct_chunk_range(task, span.size, index);
    return ruct_span_of(&span.data, span.offset + range.offset, range.size);
}
