/* What a job with a tracker has beyond bootstrap.h: an arbiter (tracker/arbiter.h) that outlives
 * the ranks. Callers hold the library's lock. */
#pragma once

#include "tracker/protocol.h"

#include <stdbool.h>

bool ruct_tracker_client_is_open(void);

/* While it waits for room, it may call the listener. */
RUCT_MUST_USE ruct_error ruct_tracker_client_send(const ruct_frame *frame);

/* The handler gets each AGREED and REVOKED, from any call of bootstrap.h that reads from the
 * launcher. Its failure counts as the launcher's. */
typedef ruct_error ruct_arbiter_listener(const ruct_frame *frame);
void ruct_tracker_client_listen(ruct_arbiter_listener *listener);
