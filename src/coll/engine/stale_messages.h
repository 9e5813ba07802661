/* Messages that a program sent on a communicator and never received. The next communicator with
 * the same context would take them for its own. */
#pragma once

#include <stdint.h>

/* Discards those that have arrived for a context that is not in use, and warns once in the life of
 * the process. It polls, but does not wait. */
void ruct_stale_messages_discard(uint16_t context);
