/* The values that one rank has published. A store is a pointer that starts as NULL, and owns copies
 * of what is put in it. */
#pragma once

#include "tracker/protocol.h"

typedef struct ruct_store ruct_store;

/* Takes a PUT, which replaces any value that its key had. */
RUCT_MUST_USE ruct_error ruct_store_put(ruct_store **store, const ruct_frame *put);

/* Answers a GET with a VALUE, which lasts until the next put, or a FAULT. It fails only if the GET
 * is malformed. */
RUCT_MUST_USE ruct_error ruct_store_get(ruct_store *store, const ruct_frame *get,
                                        ruct_frame *reply);

void ruct_store_free(ruct_store *store);
