/* A neighbourhood collective on a communicator: blocking, or as a request. Either way it holds the
 * communicator and the types that it uses, and finds out which memory its blocks lie in. */
#pragma once

#include "coll/neighbor/exchange.h"
#include "core/request.h"

/* Runs a blocking call, whose exchange has been filled in. */
RUCT_MUST_USE ruct_error ruct_neighbor_run(ruct_comm *comm, ruct_exchange *exchange);

/* Makes a request whose exchange has room for so many edges. The caller fills the exchange in and
 * goes on to ruct_neighbor_launch, or else frees the request. */
RUCT_MUST_USE ruct_error ruct_neighbor_create_request(ruct_comm *comm, size_t edges,
                                                      ruct_request **request,
                                                      ruct_exchange **exchange);

/* Starts the request, unless it is persistent. If this fails, it frees the request. */
RUCT_MUST_USE ruct_error ruct_neighbor_launch(ruct_request *request, bool persistent);
