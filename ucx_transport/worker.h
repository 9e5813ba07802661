/* This rank's UCX worker and its endpoints, for the files of this folder. */
#pragma once

#include "base/copy.h"
#include "progress/progress.h"
#include "ucx_transport/library.h"

typedef struct {
    ucp_context_h context;
    ucp_worker_h worker;
    ucp_ep_h *endpoints; /* By rank of the job; NULL until first used. */
    /* The same array, but where deaths are survivable one that stays NULL, so that the test for a
     * first use sends every message to its proxy too. */
    ucp_ep_h *direct;
    ruct_copy_policy *copy_policies; /* By rank of the job. */
    bool copies_on_host;             /* No transport could take a message from where it lies. */
    bool knows_cuda;
    void (*on_fatal)(const char *cause); /* NULL outside a job. */
    ucp_datatype_t packed; /* Packs and unpacks the span of the ruct_transfer given as buffer. */
} ruct_ucx_state;

extern ruct_ucx_state ruct_ucx;

extern const ruct_poller ruct_ucx_dropper;
extern const ucp_generic_dt_ops_t ruct_ucx_packing;

RUCT_COLD RUCT_MUST_USE ruct_error ruct_ucx_connect(int peer);
