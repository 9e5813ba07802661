/* Packets over TCP in a job that survives deaths.
 *
 * UCX fails assertions if a peer dies during either of two handshakes: the one that any but the
 * shortest active message starts, and the one that turns a socket which the peer has opened into an
 * endpoint for answers. So here no connection is used in both directions. A second worker makes all
 * endpoints, and packets are eager tagged messages, at the price of two more copies. Such a job has
 * no bulk transfers, so every tagged message is a packet, and its tag is the size of its header.
 */
#pragma once

#include "ucx_transport/worker.h"

/* Opens the second worker as ruct_ucx.sender, if this rank is to send its packets so. */
RUCT_MUST_USE ruct_error ruct_ucx_one_way_start(void);
void ruct_ucx_one_way_stop(void);

/* As ucp_am_send_nbx with these parameters, whose `user_data` is the operation. */
ucs_status_ptr_t ruct_ucx_one_way_send(ucp_ep_h endpoint, const void *header, size_t header_size,
                                       const void *payload, size_t size,
                                       ucp_request_param_t *param);

/* `handler` gets each packet once it is whole. `*fd` is the first worker's descriptor, or -1, and
 * becomes one for both. */
RUCT_MUST_USE ruct_error ruct_ucx_one_way_listen(ruct_ucx_packet_handler *handler, int *fd);

/* A rank with RDMA has no second worker, but polls too, for its peers without. */
void ruct_ucx_one_way_poll(void);
