/* Lists this host's IP addresses: the tracker advertises them, and a rank picks UCX's devices by
 * them. */
#pragma once

#include "base/error.h"

#include <net/if.h>
#include <netinet/in.h>
#include <stdbool.h>

#define RUCT_ENV_IFACE "RUCT_IFACE"

enum {
    RUCT_INTERFACES_MAX = 64
};

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} ruct_endpoint;

typedef struct {
    char name[IF_NAMESIZE];
    struct in6_addr address;
    bool is_loopback; /* True of the device, which may also have a routable address. */
} ruct_interface;

/* An interface is listed once for each of its addresses. */
typedef struct {
    ruct_interface list[RUCT_INTERFACES_MAX];
    int count;
    bool named; /* RUCT_IFACE lists those to use. */
} ruct_interfaces;

/* One form for both families: IPv4 is mapped into IPv6. */
struct in6_addr ruct_endpoint_address(const ruct_endpoint *endpoint);

/* `list` has names and subnets between commas, as in "eth0,10.1.0.0/16". */
bool ruct_interface_is_listed(const ruct_interface *interface, const char *list);

/* Lists the interfaces that are up. RUCT_IFACE may be a list of those to use, which fails if none
 * is up, or "^" and a list of those to leave out. Link-local addresses are left out, since using
 * one needs the name of an interface on the other host. */
RUCT_MUST_USE ruct_error ruct_interfaces_list(ruct_interfaces *interfaces);
