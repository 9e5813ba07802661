/* Which ranks are on one host.
 *
 * Shared memory and the sockets that hand it out need one kernel, one network namespace and one
 * IPC namespace. Neither host names nor a launcher's map of ranks to nodes say that: containers
 * on one node may share a name and nothing else, or everything but the name.
 */
#pragma once

#include "bootstrap/backend.h"

typedef struct {
    uint64_t network; /* Equal for processes that share their interfaces. */
    uint64_t host;    /* Equal for processes that are on one host. */
} ruct_place;

ruct_place ruct_place_find(void);

/* Every rank calls it. It sets ruct_job's host_count and host_of, which the caller frees. */
RUCT_MUST_USE ruct_error ruct_place_map_hosts(const ruct_bootstrap_backend *launcher,
                                              int **host_of);
