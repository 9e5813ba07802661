/* The target's end of the protocol (rma/protocol.h). All of it runs inside a poller. */
#pragma once

#include "rma/link.h"

RUCT_MUST_USE ruct_error ruct_target_handle(ruct_win_link *link, const ruct_rma_header *header,
                                            const char *piece, size_t size);

/* Frees what the link holds as a target. */
void ruct_target_forget(ruct_win_link *link);
