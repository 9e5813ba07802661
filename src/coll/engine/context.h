/* The allocator of this rank's context ids.
 *
 * Each rank picks its own context for a team and tells the other members (team_ops.h), so ranks
 * never have to agree on a free id. A sender puts the receiver's context in a message's tag. A
 * context also indexes its rank's control blocks in shared memory and its journals.
 */
#pragma once

#include "base/error.h"
#include "msg/envelope.h"

#include <stdint.h>

#define RUCT_CONTEXTS RUCT_CONTEXT_SUBGROUP

/* The first two calls give every rank 0 and 1. */
RUCT_MUST_USE ruct_error ruct_context_reserve(uint16_t *context);

/* The epoch of the latest reservation, which tells apart the uses of one context. */
uint32_t ruct_context_epoch(void);

/* For a context that no team has taken over. */
void ruct_context_release(uint16_t context);
