/* The default of UCX_NET_DEVICES. That names all the devices that UCX may use, so to hold TCP to
 * some interfaces, it must list the RDMA ports too. */
#pragma once

/* `interfaces`, and then each active port under `rdma_class`, which is /sys/class/infiniband
 * outside tests. The caller frees it. NULL if there is no memory. */
char *ruct_ucx_list_devices(const char *interfaces, const char *rdma_class);
