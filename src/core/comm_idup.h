/* MPI_Comm_idup: the exchange of ruct_comm_duplicate (comm_create.h), as a request. */
#pragma once

#include "core/request.h"

/* `*made` has its handle at once, but that is of RUCT_KIND_PENDING_COMM until the request ends. If
 * the request fails, it closes the handle. It holds `*made` for as long as it lives. */
RUCT_MUST_USE ruct_error ruct_comm_start_duplicate(ruct_comm *parent, ruct_comm **made,
                                                   ruct_request **request);

/* Frees such a request and its communicator's handle. The exchange goes on for the other ranks. */
void ruct_comm_abandon_duplicate(ruct_request *request);
