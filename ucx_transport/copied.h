/* Sends whose pages an RDMA device must not be given.
 *
 * UCX registers a buffer for writing even to send from it, and a device refuses that for a const
 * array or a read-only mapping. UCX 1.22 then crashes, or leaves the receiver waiting. It can only
 * copy the elements of a datatype that has a packing function, so such a send gets one.
 */
#pragma once

#include "ucx_transport/library.h"
#include "ucx_transport/transport.h"

/* Its one element is a ruct_ucx_buffer, which must last as long as the send. */
RUCT_MUST_USE ucs_status_t ruct_ucx_create_copied_buffer(ucp_datatype_t *datatype);

/* Judges by the first page, with one system call. False also for fewer than 8 bytes. */
bool ruct_ucx_is_writable(ruct_ucx_buffer buffer);
