#include "bootstrap/network.h"

#include "base/clock.h"
#include "base/interfaces.h"
#include "base/log.h"
#include "base/socket.h"
#include "bootstrap/backend.h"
#include "bootstrap/place.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CARD_KEY "network"

/* Long enough for a lost SYN to be sent twice more. */
#define FOR_ANY_ANSWER (4 * RUCT_SECOND)
/* All hosts must agree on the family, so IPv6 does not win by being quicker. */
#define FOR_IPV4 (1500 * RUCT_MILLISECOND)
#define FOR_MORE_ANSWERS (10 * RUCT_MILLISECOND)

_Static_assert(RUCT_INTERFACES_MAX <= 64, "a set of addresses is the bits of a uint64_t");

/* What a rank publishes, as far as its addresses go. IPv4's are mapped into IPv6's. */
typedef struct {
    uint64_t network;
    in_port_t port;
    uint16_t count;
    struct in6_addr addresses[RUCT_INTERFACES_MAX];
} card;

typedef struct {
    card card;
    const char *interfaces[RUCT_INTERFACES_MAX];
    uint64_t ipv4;
} own_addresses;

static bool is_ipv4(const struct in6_addr *address)
{
    return IN6_IS_ADDR_V4MAPPED(address);
}

static int find(const card *c, const struct in6_addr *address)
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
            own->interfaces[own->card.count] = i->name;
            own->ipv4 |= (uint64_t)is_ipv4(&i->address) << own->card.count;
            own->card.addresses[own->card.count++] = i->address;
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
static int knock(const struct in6_addr *address, in_port_t port)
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

/* The set of the one address from which the socket has connected, or else the empty set. */
static uint64_t source_of(int fd, const card *own)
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

/* Gives the set of this rank's addresses that the peer answers. */
static uint64_t probe(const own_addresses *own, const card *peer)
{
    struct pollfd knocks[RUCT_INTERFACES_MAX];
    nfds_t pending = 0;
    for (int i = 0; i < peer->count; i++) {
        const struct in6_addr *address = &peer->addresses[i];
        int fd = find(&own->card, address) < 0 ? knock(address, peer->port) : -1;
        if (fd >= 0) {
            knocks[pending++] = (struct pollfd){.fd = fd, .events = POLLOUT};
        }
    }
    uint64_t answered = 0;
    int64_t deadline = ruct_clock_now() + FOR_ANY_ANSWER;
    while (pending > 0 && poll(knocks, pending, ruct_clock_timeout(deadline)) != 0) {
        for (nfds_t i = pending; i-- > 0;) {
            if (knocks[i].revents != 0) {
                answered |= source_of(knocks[i].fd, &own->card);
                close(knocks[i].fd);
                knocks[i] = knocks[--pending];
            }
        }
        if (answered != 0) {
            bool settled = (answered & own->ipv4) != 0 || own->ipv4 == 0;
            int64_t soon = ruct_clock_now() + (settled ? FOR_MORE_ANSWERS : FOR_IPV4);
            deadline = RUCT_MIN(deadline, soon);
        }
    }
    while (pending > 0) {
        close(knocks[--pending].fd);
    }
    return answered;
}

/* The nearest rank in the direction `step` that has other interfaces than this one, or -1. */
static ruct_error find_peer(const card *own, int step, int *rank, card *peer)
{
    int seen = ruct_job.host_of[ruct_job.rank];
    for (int i = 1; i < ruct_job.size; i++) {
        *rank = (ruct_job.rank + ruct_job.size + i * step) % ruct_job.size;
        if (ruct_job.host_of[*rank] != seen) {
            size_t size;
            seen = ruct_job.host_of[*rank];
            *peer = (card){0};
            RUCT_TRY(ruct_bootstrap_get(*rank, CARD_KEY, peer, sizeof *peer, &size));
            peer->count = RUCT_MIN(peer->count, RUCT_INTERFACES_MAX);
            if (peer->network != own->network) {
                return RUCT_OK;
            }
        }
    }
    *rank = -1;
    return RUCT_OK;
}

static void use(const own_addresses *own, uint64_t set)
{
    ruct_network *network = &ruct_job.network;
    network->ipv6 = set != 0 && (set & own->ipv4) == 0;
    set &= network->ipv6 ? ~own->ipv4 : own->ipv4;
    size_t used = 0;
    for (int i = 0; i < own->card.count; i++) {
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

static ruct_error decide(const own_addresses *own, bool named)
{
    card peers[2];
    int ranks[2];
    RUCT_TRY(find_peer(&own->card, 1, &ranks[0], &peers[0]));
    if (ranks[0] < 0 && !named) {
        ruct_job.network = (ruct_network){.interfaces = "lo"};
        return RUCT_OK;
    }
    if (ranks[0] < 0 || own->card.count <= 1) {
        use(own, UINT64_MAX);
        return RUCT_OK;
    }
    RUCT_TRY(find_peer(&own->card, -1, &ranks[1], &peers[1]));
    uint64_t next = probe(own, &peers[0]);
    uint64_t previous = peers[1].network == peers[0].network ? next : probe(own, &peers[1]);
    if (next == 0 && !named && getenv("UCX_NET_DEVICES") == NULL) {
        ruct_log("rank %d on %s: no address of rank %d's host answers over TCP; check the "
                 "firewall, or name the interface in RUCT_IFACE",
                 ruct_job.rank, ruct_host_name(), ranks[0]);
    }
    /* A link to one neighbour is of no use to the others. */
    uint64_t set = (next & previous) != 0 ? next & previous : next | previous;
    use(own, set == 0 && named ? UINT64_MAX : set);
    return RUCT_OK;
}

static ruct_error exchange(const own_addresses *own, bool named)
{
    size_t size = offsetof(card, addresses) + own->card.count * sizeof *own->card.addresses;
    RUCT_TRY(ruct_bootstrap_put(CARD_KEY, &own->card, size));
    RUCT_TRY(ruct_bootstrap_exchange());
    RUCT_TRY(decide(own, named));
    return ruct_bootstrap_exchange(); /* Until then, a peer may still knock. */
}

ruct_error ruct_network_choose(void)
{
    ruct_interfaces found;
    RUCT_TRY(ruct_interfaces_list(&found));
    own_addresses own = {.card.network = ruct_place_find().network};
    take_addresses(&found, &own);
    int listener;
    ruct_error error = start_listening(&listener, &own.card.port);
    error = error == RUCT_OK ? exchange(&own, found.named) : error;
    if (listener >= 0) {
        close(listener);
    }
    return error;
}
