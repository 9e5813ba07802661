#include "base/interfaces.h"

#include "base/log.h"
#include "base/text.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A script saved with CRLF leaves a CR in the value. */
#define SEPARATORS ", \t\r\n"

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

/* `subnet` is as in "10.1.0.0/16", and is cut at its slash. */
static bool is_in_subnet(const struct in6_addr *address, char *subnet)
{
    ruct_endpoint base = {.any.sa_family = strchr(subnet, ':') != NULL ? AF_INET6 : AF_INET};
    bool is_v4 = base.any.sa_family == AF_INET;
    char *slash = strchr(subnet, '/');
    long bits;
    *slash = '\0';
    if (!ruct_text_to_long(slash + 1, 0, is_v4 ? 32 : 128, &bits) ||
        inet_pton(base.any.sa_family, subnet,
                  is_v4 ? (void *)&base.v4.sin_addr : (void *)&base.v6.sin6_addr) != 1) {
        return false;
    }
    struct in6_addr first = ruct_endpoint_address(&base);
    bool same = true;
    for (long bit = 0; bit < bits + (is_v4 ? 96 : 0); bit++) {
        same &= ((first.s6_addr[bit / 8] ^ address->s6_addr[bit / 8]) & 0x80 >> bit % 8) == 0;
    }
    return same;
}

bool ruct_interface_is_listed(const ruct_interface *interface, const char *list)
{
    bool found = false;
    while (*(list += strspn(list, SEPARATORS)) != '\0' && !found) {
        char item[INET6_ADDRSTRLEN + sizeof "/128"];
        size_t length = strcspn(list, SEPARATORS);
        snprintf(item, sizeof item, "%.*s", (int)length, list);
        found = strchr(item, '/') != NULL ? is_in_subnet(&interface->address, item)
                                          : strcmp(item, interface->name) == 0;
        list += length;
    }
    return found;
}

ruct_error ruct_interfaces_list(ruct_interfaces *interfaces)
{
    const char *setting = getenv(RUCT_ENV_IFACE);
    const char *list = setting != NULL ? setting + strspn(setting, SEPARATORS) : "";
    interfaces->named = *list != '\0' && *list != '^';
    interfaces->count = 0;
    struct ifaddrs *all;
    if (getifaddrs(&all) != 0) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot list the network interfaces");
    }
    for (const struct ifaddrs *entry = all;
         entry != NULL && interfaces->count < RUCT_INTERFACES_MAX; entry = entry->ifa_next) {
        ruct_interface *next = &interfaces->list[interfaces->count];
        if (read_interface(entry, next) &&
            ruct_interface_is_listed(next, list + (*list == '^')) == interfaces->named) {
            interfaces->count++;
        }
    }
    freeifaddrs(all);
    if (interfaces->named && interfaces->count == 0) {
        return ruct_fail(RUCT_ERR_SETTING,
                         RUCT_ENV_IFACE " is \"%.*s\", but %s has no such interface that is up and "
                                        "has an address; `ip address` lists them",
                         (int)strcspn(list, "\r\n"), list, ruct_host_name());
    }
    return RUCT_OK;
}
