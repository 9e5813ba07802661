#include "base/interfaces.h"

#include "base/log.h"

#include <ifaddrs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct in6_addr ruct_endpoint_address(const ruct_endpoint *endpoint)
{
    if (endpoint->any.sa_family == AF_INET6) {
        return endpoint->v6.sin6_addr;
    }
    struct in6_addr mapped = {.s6_addr = {[10] = 0xff, 0xff}};
    memcpy(&mapped.s6_addr[12], &endpoint->v4.sin_addr, sizeof endpoint->v4.sin_addr);
    return mapped;
}

static bool read_interface(const struct ifaddrs *entry, ruct_interface *found)
{
    int family = entry->ifa_addr != NULL ? entry->ifa_addr->sa_family : AF_UNSPEC;
    if ((family != AF_INET && family != AF_INET6) || !(entry->ifa_flags & IFF_RUNNING)) {
        return false;
    }
    ruct_endpoint end;
    memcpy(&end, entry->ifa_addr, family == AF_INET ? sizeof end.v4 : sizeof end.v6);
    found->address = ruct_endpoint_address(&end);
    found->is_loopback = (entry->ifa_flags & IFF_LOOPBACK) != 0;
    /* "eth0:1" labels a further address of eth0. */
    snprintf(found->name, sizeof found->name, "%.*s", (int)strcspn(entry->ifa_name, ":"),
             entry->ifa_name);
    return !IN6_IS_ADDR_LINKLOCAL(&found->address);
}

ruct_error ruct_interfaces_list(ruct_interfaces *interfaces)
{
    const char *setting = getenv(RUCT_ENV_IFACE);
    char only[64] = "";
    /* A script saved with CRLF leaves a CR in the value. */
    interfaces->named = setting != NULL && sscanf(setting, "%63s", only) == 1;
    interfaces->count = 0;
    struct ifaddrs *all;
    if (getifaddrs(&all) != 0) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot list the network interfaces");
    }
    for (const struct ifaddrs *entry = all;
         entry != NULL && interfaces->count < RUCT_INTERFACES_MAX; entry = entry->ifa_next) {
        ruct_interface *next = &interfaces->list[interfaces->count];
        if (read_interface(entry, next) && (!interfaces->named || strcmp(next->name, only) == 0)) {
            interfaces->count++;
        }
    }
    freeifaddrs(all);
    if (interfaces->named && interfaces->count == 0) {
        return ruct_fail(RUCT_ERR_SETTING,
                         RUCT_ENV_IFACE " is \"%s\", but %s has no such interface that is up and "
                                        "has an address; `ip address` lists them",
                         only, ruct_host_name());
    }
    return RUCT_OK;
}
