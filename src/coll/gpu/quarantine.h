/* The banks of calls that were abandoned.
 *
 * A peer that has not heard of the death may still write to such a bank. So it is lent out again
 * only once every living member has left the call.
 */
#pragma once

#include "coll/engine/team.h"
#include "gpu/slots.h"

/* Takes over the bank, which may be NULL. Every member of the team must have entered the call. */
void ruct_quarantine_add(ruct_gpu_bank *bank, const ruct_team *team);

/* Gives back the banks to which nobody writes any more. */
void ruct_quarantine_review(void);
