/* A collective access whose pieces interleave goes in two phases: the ranks exchange data with a
 * few aggregators, and those read or write long ranges.
 *
 * The file is cut into blocks of one size, counted from its start, which belong to the aggregators
 * in turn. A round covers at most one block of each. Before every round the ranks agree on what
 * they have left, and the round starts at the lowest offset of any, so a sparse file costs no empty
 * rounds. The agreement that finds nothing left, or a failure, is the call's outcome.
 *
 * A rank needs a block, an eighth of that for its coverage, and 5 MiB for data and rows.
 */
#pragma once

#include "io/aggregator.h"

/* For the agreement before each round. Gives nothing after a failure. */
ruct_offer ruct_two_phase_offer(ruct_access *access);

/* The next two look at all ranks' offers, and give the same answer on each. */
bool ruct_two_phase_is_over(const ruct_file *file);
bool ruct_two_phase_pays(const ruct_file *file, bool writing);

/* Takes the buffers. Call it before the first offer, which can then carry a failure. */
RUCT_MUST_USE ruct_error ruct_two_phase_prepare(ruct_access *access);

void ruct_two_phase_begin_round(ruct_access *access);

/* Does all that needs no waiting. True at the end of the round. */
bool ruct_two_phase_step_round(ruct_access *access);

/* The rank of the file that a round waits for. */
int ruct_two_phase_awaited(const ruct_access *access);
