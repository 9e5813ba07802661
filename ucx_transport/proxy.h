/* Transfers that can be abandoned, for a job that survives deaths.
 *
 * UCX cannot be made to let go of a send, or of a receive that has been matched. So in such a job
 * it is given neither the caller's transfer nor its buffer. A proxy on the heap takes the
 * transfer's place, and every fragment is copied by our own callbacks, which can be told to stop.
 */
#pragma once

#include "ucx_transport/transport.h"

#define RUCT_PROXY_NO_PEER (-1)

/* Makes `transfer` pending, and gives the proxy that is to be started in its place. For a receive,
 * `peer` is RUCT_PROXY_NO_PEER. NULL means that `transfer` has failed. */
ruct_transfer *ruct_proxy_open(ruct_transfer *transfer, int peer, ruct_tag tag);

/* Call it once the proxy has been started, or given a failure as its status. */
void ruct_proxy_follow(ruct_transfer *proxy);
