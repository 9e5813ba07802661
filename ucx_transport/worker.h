/* This rank's UCX worker and its endpoints, for the files of this folder. */
#pragma once

#include "ucx_transport/library.h"
#include "ucx_transport/transport.h"

typedef struct {
    ucp_context_h context;
    ucp_worker_h worker; /* NULL unless UCX has started. */
    ucp_ep_h *endpoints; /* By rank of the job; NULL until first used. */
    bool knows_cuda;     /* On every rank. */
    bool has_rdma;
    bool may_avoid_copies; /* False if our defaults leave no transport but those that copy. */
    bool copies_packets;
    ucp_datatype_t copied_buffer; /* See copied.h. */
    ucp_worker_h sender;          /* NULL unless packets go as one_way.h says. */
    ruct_ucx_options options;
} ruct_ucx_state;

extern ruct_ucx_state ruct_ucx;

/* `action` fits "UCX cannot ...". */
RUCT_MUST_USE ruct_error ruct_ucx_check(ucs_status_t status, const char *action);

RUCT_COLD RUCT_MUST_USE ruct_error ruct_ucx_connect(int peer);
