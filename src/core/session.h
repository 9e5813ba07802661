/* Sessions. Groups and communicators name theirs by its handle, so they need hold no reference. */
#pragma once

#include "core/object.h"

typedef struct {
    ruct_object object;    /* First, since the table of handles holds either address. */
    int thread_level;      /* In the ABI's numbers. */
    size_t freed_requests; /* As in a communicator, but for all of the session's. */
} ruct_session;
