/* This host's network devices, and the default of UCX_NET_DEVICES. That names all the devices that
 * UCX may use, so to hold TCP to some interfaces, it must list the RDMA ports too. */
#pragma once

#include <stdbool.h>

typedef struct {
    const char *interfaces;    /* That reach the other hosts. */
    bool interfaces_are_named; /* By the user, and not found by trying. */
    const char *configured;    /* By ucx.conf: "all", a list, or "^" and a list to leave out. */
    const char *rdma_class;    /* /sys/class/infiniband, or NULL if no device can be opened. */
} ruct_ucx_devices;

/* A site's list stands, unless the user has named an interface, or it is for hosts with RDMA and
 * this is none. A list of devices to leave out stands only if it spares none of our interfaces,
 * since it would let in those that lead nowhere. */
bool ruct_ucx_keeps_configured_devices(const ruct_ucx_devices *devices);

/* The interfaces, and then the active ports, that the site allows. The caller frees it. NULL if
 * there is no memory. */
char *ruct_ucx_list_devices(const ruct_ucx_devices *devices);

/* False if this value of UCX_TLS, which may be NULL, lists only transports that are known not to be
 * RDMA's. */
bool ruct_ucx_allows_rdma(const char *transports);

/* True if one of the devices is Amazon's Elastic Fabric Adapter. */
bool ruct_ucx_finds_efa(const char *rdma_class);
