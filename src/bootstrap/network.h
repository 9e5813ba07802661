/* Finds the interfaces through which the other hosts can reach this one.
 *
 * Addresses alone do not tell: every host may have the same docker0, or a private bridge of its
 * own. So each rank listens for a moment and publishes its addresses, and one that has a choice
 * connects to those of two other hosts. An answer proves that the connection's source address
 * can be reached. Nothing is sent on these connections, and none is accepted.
 */
#pragma once

#include "bootstrap/bootstrap.h"

/* Every rank of a job of several hosts calls it. It sets ruct_job.network. */
RUCT_MUST_USE ruct_error ruct_network_choose(void);
