#include "bootstrap/network.h"

#include "base/clock.h"
#include "base/interfaces.h"
#include "base/log.h"
#include "base/socket.h"
#include "bootstrap/backend.h"
#include "bootstrap/host_id.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ADDRESSES_KEY "network"

/* Long enough for a lost SYN to be sent twice more. */
#define FIRST_ANSWER_WAIT (4 * RUCT_SECOND)
/* How long to wait for IPv4 once IPv6 has answered. All hosts must choose the same family, so IPv6
 * must not win just by being quicker. */
#define IPV4_WAIT (1500 * RUCT_MILLISECOND)
#define MORE_ANSWERS_WAIT (10 * RUCT_MILLISECOND)

_Static_assert(RUCT_INTERFACES_MAX <= 64, "a set of addresses is the bits of a uint64_t");

/* What a rank publishes; only the first `count` addresses are sent. IPv4 addresses are mapped into
 * IPv6. */
typedef struct {
    uint64_t network;
    in_port_t port;
    uint16_t count;
    struct in6_addr addresses[RUCT_INTERFACES_MAX];
} address_list;

typedef struct {
    address_list published;
    const char *interfaces[RUCT_INTERFACES_MAX];
    uint64_t ipv4;
} own_addresses;

static bool is_ipv4(const struct in6_addr *address)
{
    return IN6_IS_ADDR_V4MAPPED(address);
}

static int find(const address_list *c, const struct in6_addr *address)
{
    int i = c->count - 1;
    while (i >= 0 && memcmp(&c->addresses[i], address, sizeof *address) != 0) {
        i--;
    }
    return i;
}

static void take_addresses(const ruct_interfaces *found, own_addresses *own)
{
    for (const ruct_interface *i = found->list; i < found->list + found->count; i++) {
        if (found->named || !i->is_loopback) {
            own->interfaces[own->published.count] = i->name;
            own->ipv4 |= (uint64_t)is_ipv4(&i->address) << own->published.count;
            own->published.addresses[own->published.count++] = i->address;
        }
    }
}

static int open_socket(int family)
{
    return ruct_descriptor_lift(socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

/* On any port, and in both families if the kernel has both. */
static ruct_error start_listening(int *fd, in_port_t *port)
{
    *fd = open_socket(AF_INET6);
    if (*fd >= 0) {
        setsockopt(*fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    } else {
        *fd = open_socket(AF_INET);
    }
    ruct_endpoint end = {0};
    socklen_t size = sizeof end;
    if (*fd < 0 || listen(*fd, SOMAXCONN) != 0 || getsockname(*fd, &end.any, &size) != 0) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot listen on a TCP port");
    }
    *port = end.any.sa_family == AF_INET6 ? end.v6.sin6_port : end.v4.sin_port;
    return RUCT_OK;
}

/* Gives a socket that is connecting, or -1. */
static int start_connect(const struct in6_addr *address, in_port_t port)
{
    ruct_endpoint end = {.v6 = {.sin6_family = AF_INET6, .sin6_port = port, .sin6_addr = *address}};
    if (is_ipv4(address)) {
        end = (ruct_endpoint){.v4 = {.sin_family = AF_INET, .sin_port = port}};
        memcpy(&end.v4.sin_addr, &address->s6_addr[12], sizeof end.v4.sin_addr);
    }
    int fd = open_socket(end.any.sa_family);
    if (fd >= 0 && connect(fd, &end.any, sizeof end) != 0 && errno != EINPROGRESS) {
        close(fd);
        return -1;
    }
    return fd;
}

/* The socket's source address, as a one-bit set of `own`'s addresses. Empty if it did not
 * connect. */
static uint64_t source_of(int fd, const address_list *own)
{
    ruct_endpoint end = {0};
    socklen_t size = sizeof end;
    if (getpeername(fd, &end.any, &size) != 0 || getsockname(fd, &end.any, &size) != 0) {
        return 0;
    }
    struct in6_addr source = ruct_endpoint_address(&end);
    int index = find(own, &source);
    return index >= 0 ? UINT64_C(1) << index : 0;
}

/* Returns the set of this rank's addresses from which a connection to the peer succeeds. */
static uint64_t probe(const own_addresses *own, const address_list *peer)
{
    struct pollfd sockets[RUCT_INTERFACES_MAX];
    nfds_t pending = 0;
    for (int i = 0; i < peer->count; i++) {
        const struct in6_addr *address = &peer->addresses[i];
        int fd = find(&own->published, address) < 0 ? start_connect(address, peer->port) : -1;
        if (fd >= 0) {
            sockets[pending++] = (struct pollfd){.fd = fd, .events = POLLOUT};
        }
    }
    uint64_t answered = 0;
    int64_t deadline = ruct_clock_now() + FIRST_ANSWER_WAIT;
    while (pending > 0 && poll(sockets, pending, ruct_clock_timeout(deadline)) != 0) {
        for (nfds_t i = pending; i-- > 0;) {
            if (sockets[i].revents != 0) {
                answered |= source_of(sockets[i].fd, &own->published);
                close(sockets[i].fd);
                sockets[i] = sockets[--pending];
            }
        }
        if (answered != 0) {
            bool has_family = (answered & own->ipv4) != 0 || own->ipv4 == 0;
            int64_t soon = ruct_clock_now() + (has_family ? MORE_ANSWERS_WAIT : IPV4_WAIT);
            deadline = RUCT_MIN(deadline, soon);
        }
    }
    while (pending > 0) {
        close(sockets[--pending].fd);
    }
    return answered;
}

/* Finds the nearest rank in the direction `step` that is in another network namespace, or -1. */
static ruct_error find_peer(const address_list *own, int step, int *rank, address_list *peer)
{
    int seen = ruct_job.host_of[ruct_job.rank];
    for (int i = 1; i < ruct_job.size; i++) {
        *rank = (ruct_job.rank + ruct_job.size + i * step) % ruct_job.size;
        if (ruct_job.host_of[*rank] != seen) {
            size_t size;
            seen = ruct_job.host_of[*rank];
            *peer = (address_list){0};
            RUCT_TRY(ruct_bootstrap_get(*rank, ADDRESSES_KEY, peer, sizeof *peer, &size));
            peer->count = RUCT_MIN(peer->count, RUCT_INTERFACES_MAX);
            if (peer->network != own->network) {
                return RUCT_OK;
            }
        }
    }
    *rank = -1;
    return RUCT_OK;
}

static void set_interfaces(const own_addresses *own, uint64_t set)
{
    ruct_network *network = &ruct_job.network;
    network->ipv6 = set != 0 && (set & own->ipv4) == 0;
    set &= network->ipv6 ? ~own->ipv4 : own->ipv4;
    size_t used = 0;
    for (int i = 0; i < own->published.count; i++) {
        bool is_new = set >> i & 1;
        for (int earlier = 0; earlier < i && is_new; earlier++) {
            is_new =
                !(set >> earlier & 1) || strcmp(own->interfaces[earlier], own->interfaces[i]) != 0;
        }
        if (is_new && used + IF_NAMESIZE < sizeof network->interfaces) {
            used += (size_t)snprintf(network->interfaces + used, sizeof network->interfaces - used,
                                     "%s%s", used > 0 ? "," : "", own->interfaces[i]);
        }
    }
}

static ruct_error choose_interfaces(const own_addresses *own, bool named)
{
    address_list peers[2];
    int ranks[2];
    RUCT_TRY(find_peer(&own->published, 1, &ranks[0], &peers[0]));
    if (ranks[0] < 0 && !named) {
        ruct_job.network = (ruct_network){.interfaces = "lo"};
        return RUCT_OK;
    }
    if (ranks[0] < 0 || own->published.count <= 1) {
        set_interfaces(own, UINT64_MAX);
        return RUCT_OK;
    }
    RUCT_TRY(find_peer(&own->published, -1, &ranks[1], &peers[1]));
    uint64_t next = probe(own, &peers[0]);
    uint64_t previous = peers[1].network == peers[0].network ? next : probe(own, &peers[1]);
    if (next == 0 && !named && getenv("UCX_NET_DEVICES") == NULL) {
        ruct_log("rank %d on %s: no address of rank %d's host answers over TCP; check the "
                 "firewall, or name the interface in RUCT_IFACE",
                 ruct_job.rank, ruct_host_name(), ranks[0]);
    }
    /* Prefer interfaces that reach both: a point-to-point link to one is of no use to the
     * others. */
    uint64_t set = (next & previous) != 0 ? next & previous : next | previous;
    set_interfaces(own, set == 0 && named ? UINT64_MAX : set);
    return RUCT_OK;
}

static ruct_error exchange(const own_addresses *own, bool named)
{
    size_t size =
        offsetof(address_list, addresses) + own->published.count * sizeof *own->published.addresses;
    RUCT_TRY(ruct_bootstrap_put(ADDRESSES_KEY, &own->published, size));
    RUCT_TRY(ruct_bootstrap_exchange());
    RUCT_TRY(choose_interfaces(own, named));
    return ruct_bootstrap_exchange(); /* Keeps the listener open for peers' probes. */
}

ruct_error ruct_network_choose(void)
{
    ruct_interfaces found;
    RUCT_TRY(ruct_interfaces_list(&found));
    own_addresses own = {.published.network = ruct_host_id_get().network};
    take_addresses(&found, &own);
    int listener;
    ruct_error error = start_listening(&listener, &own.published.port);
    error = error == RUCT_OK ? exchange(&own, found.named) : error;
    if (listener >= 0) {
        close(listener);
    }
    return error;
}
