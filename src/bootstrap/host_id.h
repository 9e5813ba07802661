/* Identifies this process's host, and works out which ranks share one.
 *
 * Shared memory and the sockets that hand it out need one kernel, one network namespace and one IPC
 * namespace, so those define a host. Host names and a launcher's map of ranks to nodes do not:
 * containers on one node may share a name and nothing else, or everything but the name.
 */
#pragma once

#include "bootstrap/backend.h"

typedef struct {
    uint64_t network; /* Equal for processes that share their interfaces. */
    uint64_t host;    /* Equal for processes that are on one host. */
} ruct_host_id;

ruct_host_id ruct_host_id_get(void);

/* Every rank calls it. It sets ruct_job's host_count and host_of, which the caller frees. */
RUCT_MUST_USE ruct_error ruct_host_id_map_ranks(const ruct_bootstrap_backend *launcher,
                                                int **host_of);
