/* What the long Reduce and Scan in shared memory have in common: each rank reduces its slice of
 * every chunk.
 *
 * The payload of step k holds the rank's input of chunk k, followed by its results for its slice of
 * chunk k - 1. So c chunks take c + 1 steps, and a chunk of the input is published before that
 * chunk of the output is written.
 */
#pragma once

#include "coll/engine/shm_pipeline.h"

RUCT_MUST_USE ruct_error ruct_slices_begin(ruct_task *task);

/* Of the chunk whose results a step carries. */
static inline size_t ruct_slices_size(const ruct_task *task, size_t step)
{
    return ruct_chunk_size(task, step > 0 ? step - 1 : 0) / (size_t)task->call.team->size;
}

/* A member's slice of the chunk whose results a step carries, within the chunk. */
static inline ruct_range ruct_slices_of(const ruct_task *task, size_t step, int member)
{
    size_t chunk = step > 0 ? ruct_pipeline_chunk(task, step - 1).size : 0;
    return ruct_range_piece(chunk, ruct_slices_size(task, step), (size_t)member);
}

/* Writes the step's input to the outbox, and gives the room for results, which is a chunk long. */
RUCT_MUST_USE ruct_error ruct_slices_write_input(const ruct_task *task, ruct_shm_team *shm,
                                                 size_t step, char **results);

/* Writes each member's slice to the output, from `offset` in that member's results. */
RUCT_MUST_USE ruct_error ruct_slices_collect(const ruct_task *task, const ruct_shm_team *shm,
                                             size_t step, size_t offset);
