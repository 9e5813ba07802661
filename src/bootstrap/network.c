#include "bootstrap/network.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/socket.h"
#include "bootstrap/backend.h"
#include "bootstrap/place.h"
#include "tracker/network.h"

#include <errno.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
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

enum {
    ADDRESSES_MAX = 64
}; /* A set of them is the bits of a uint64_t. */

/* What a rank publishes, as far as its addresses go. IPv4's are mapped into IPv6's. */
typedef struct {
    uint64_t network;
    in_port_t port;
    uint16_t count;
    struct in6_addr addresses[ADDRESSES_MAX];
} card;

typedef struct {
    card card;
    char interfaces[ADDRESSES_MAX][IF_NAMESIZE];
    uint64_t ipv4;
} own_addresses;

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} endpoint;

static bool is_ipv4(const struct in6_addr *address)
{
    return IN6_IS_ADDR_V4MAPPED(address);
}

static struct in6_addr address_of(const endpoint *end)
{
    if (end->any.sa_family == AF_INET6) {
        return end->v6.sin6_addr;
    }
    struct in6_addr mapped = {.s6_addr = {[10] = 0xff, 0xff}};
    memcpy(&mapped.s6_addr[12], &end->v4.sin_addr, sizeof end->v4.sin_addr);
    return mapped;
}

static int find(const card *c, const struct in6_addr *address)
{
    int i = c->count - 1;
    while (i >= 0 && memcmp(&c->addresses[i], address, sizeof *address) != 0) {
        i--;
    }
    return i;
}

static void add_address(own_addresses *own, const struct ifaddrs *entry, const char *only)
{
    int family = entry->ifa_addr != NULL ? entry->ifa_addr->sa_family : AF_UNSPEC;
    if ((family != AF_INET && family != AF_INET6) || !(entry->ifa_flags & IFF_RUNNING) ||
        own->card.count == ADDRESSES_MAX) {
        return;
    }
    endpoint end;
    memcpy(&end, entry->ifa_addr, family == AF_INET ? sizeof end.v4 : sizeof end.v6);
    struct in6_addr address = address_of(&end);
    char *name = own->interfaces[own->card.count];
    /* "eth0:1" labels a further address of eth0. */
    snprintf(name, IF_NAMESIZE, "%.*s", (int)strcspn(entry->ifa_name, ":"), entry->ifa_name);
    if (!IN6_IS_ADDR_LINKLOCAL(&address) &&
        (only != NULL ? strcmp(name, only) == 0 : !(entry->ifa_flags & IFF_LOOPBACK))) {
        own->ipv4 |= (uint64_t)(family == AF_INET) << own->card.count;
        own->card.addresses[own->card.count++] = address;
    }
}

static ruct_status list_addresses(const char *only, own_addresses *own)
{
    struct ifaddrs *all;
    if (getifaddrs(&all) != 0) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot list the network interfaces");
    }
    for (const struct ifaddrs *entry = all; entry != NULL; entry = entry->ifa_next) {
        add_address(own, entry, only);
    }
    freeifaddrs(all);
    if (only != NULL && own->card.count == 0) {
        return ruct_fail(RUCT_ERR_SETTING,
                         "RUCT_IFACE is \"%.32s\", but no such interface is up and has an address",
                         only);
    }
    return RUCT_OK;
}

static int open_socket(int family)
{
    return ruct_descriptor_lift(socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

/* On any port, and in both families if the kernel has both. */
static ruct_status start_listening(int *fd, in_port_t *port)
{
    *fd = open_socket(AF_INET6);
    if (*fd >= 0) {
        setsockopt(*fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    } else {
        *fd = open_socket(AF_INET);
    }
    endpoint end = {0};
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
    endpoint end = {.v6 = {.sin6_family = AF_INET6, .sin6_port = port, .sin6_addr = *address}};
    if (is_ipv4(address)) {
        end = (endpoint){.v4 = {.sin_family = AF_INET, .sin_port = port}};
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
    endpoint end = {0};
    socklen_t size = sizeof end;
    if (getpeername(fd, &end.any, &size) != 0 || getsockname(fd, &end.any, &size) != 0) {
        return 0;
    }
    struct in6_addr source = address_of(&end);
    int index = find(own, &source);
    return index >= 0 ? UINT64_C(1) << index : 0;
}

/* Gives the set of this rank's addresses that the peer answers. */
static uint64_t probe(const own_addresses *own, const card *peer)
{
    struct pollfd knocks[ADDRESSES_MAX];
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
static ruct_status find_peer(const card *own, int step, int *rank, card *peer)
{
    int seen = ruct_job.host_of[ruct_job.rank];
    for (int i = 1; i < ruct_job.size; i++) {
        *rank = (ruct_job.rank + ruct_job.size + i * step) % ruct_job.size;
        if (ruct_job.host_of[*rank] != seen) {
            size_t size;
            seen = ruct_job.host_of[*rank];
            *peer = (card){0};
            RUCT_TRY(ruct_bootstrap_get(*rank, CARD_KEY, peer, sizeof *peer, &size));
            peer->count = RUCT_MIN(peer->count, ADDRESSES_MAX);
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

static ruct_status decide(const own_addresses *own, bool named)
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

static ruct_status exchange(const own_addresses *own, bool named)
{
    size_t size = offsetof(card, addresses) + own->card.count * sizeof *own->card.addresses;
    RUCT_TRY(ruct_bootstrap_put(CARD_KEY, &own->card, size));
    RUCT_TRY(ruct_bootstrap_meet());
    RUCT_TRY(decide(own, named));
    return ruct_bootstrap_meet(); /* Until then, a peer may still knock. */
}

ruct_status ruct_network_choose(void)
{
    const char *setting = getenv(RUCT_ENV_IFACE);
    char name[64];
    const char *only = setting != NULL && sscanf(setting, "%63s", name) == 1 ? name : NULL;
    own_addresses own = {.card.network = ruct_place_find().network};
    RUCT_TRY(list_addresses(only, &own));
    int listener;
    ruct_status status = start_listening(&listener, &own.card.port);
    status = status == RUCT_OK ? exchange(&own, only != NULL) : status;
    if (listener >= 0) {
        close(listener);
    }
    return status;
}
