#include "tracker/network.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/socket.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Once an address has answered, how long to wait for those that precede it in the list. */
#define EARLIER_ADDRESS_WAIT (250 * RUCT_MILLISECOND)

enum {
    CANDIDATES_MAX = 32
};

static void set_option(int fd, int level, int option, int value)
{
    setsockopt(fd, level, option, &value, sizeof value);
}

/* An accepted socket inherits these options. The probes end an idle connection to a host that has
 * vanished after 30 s, and are answered even for a process that is stopped. */
static int open_socket(int family)
{
    int fd = ruct_descriptor_lift(socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (fd >= 0) {
        set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
        set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
        set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, 10);
        set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, 4);
        set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, 5);
    }
    return fd;
}

static bool is_loopback(const struct in6_addr *host)
{
    return IN6_IS_ADDR_LOOPBACK(host) ||
           (IN6_IS_ADDR_V4MAPPED(host) && host->s6_addr[12] == IN_LOOPBACKNET);
}

/* Leaves the item out if it does not fit. */
static void append(char *list, size_t size, const char *separator, const char *item)
{
    size_t used = strlen(list);
    separator = used > 0 ? separator : "";
    if (used + strlen(separator) + strlen(item) < size) {
        snprintf(list + used, size - used, "%s%s", separator, item);
    }
}

static void append_addresses(const ruct_interfaces *own, int family, int port,
                             char list[RUCT_ADDRESS_MAX])
{
    for (int i = 0; i < own->count; i++) {
        const struct in6_addr *host = &own->list[i].address;
        if ((IN6_IS_ADDR_V4MAPPED(host) ? AF_INET : AF_INET6) != family ||
            (is_loopback(host) && !own->named)) {
            continue;
        }
        char text[INET6_ADDRSTRLEN];
        char item[sizeof text + sizeof "[]:65535"];
        inet_ntop(family, &host->s6_addr[family == AF_INET ? 12 : 0], text, sizeof text);
        snprintf(item, sizeof item, family == AF_INET ? "%s:%d" : "[%s]:%d", text, port);
        append(list, RUCT_ADDRESS_MAX, ",", item);
    }
}

static ruct_error list_addresses(int port, bool with_v6, char list[RUCT_ADDRESS_MAX])
{
    ruct_interfaces own;
    RUCT_TRY(ruct_interfaces_list(&own));
    list[0] = '\0';
    append_addresses(&own, AF_INET, port, list);
    if (with_v6) {
        append_addresses(&own, AF_INET6, port, list);
    }
    if (list[0] == '\0') {
        snprintf(list, RUCT_ADDRESS_MAX, "127.0.0.1:%d", port);
    }
    return RUCT_OK;
}

ruct_error ruct_network_listen(int port, int *fd, char address[RUCT_ADDRESS_MAX])
{
    ruct_endpoint own = {.v6 = {.sin6_family = AF_INET6, .sin6_port = htons((uint16_t)port)}};
    socklen_t length = sizeof own.v6;
    int made = open_socket(AF_INET6);
    if (made >= 0) {
        set_option(made, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    } else {
        own.v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
        length = sizeof own.v4;
        made = open_socket(AF_INET);
    }
    if (made < 0) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot make a socket");
    }
    set_option(made, SOL_SOCKET, SO_REUSEADDR, 1);
    bool is_v6 = own.any.sa_family == AF_INET6;
    ruct_error error =
        bind(made, &own.any, length) == 0 && listen(made, SOMAXCONN) == 0 &&
                getsockname(made, &own.any, &length) == 0
            ? list_addresses(ntohs(is_v6 ? own.v6.sin6_port : own.v4.sin_port), is_v6, address)
            : ruct_fail_errno(RUCT_ERR_SYSTEM, "the tracker cannot listen on port %d", port);
    if (error != RUCT_OK) {
        close(made);
        return error;
    }
    *fd = made;
    return RUCT_OK;
}

ruct_frame ruct_network_greeting(const char *token)
{
    uint32_t hash = ruct_hash32_text(token);
    return (ruct_frame){RUCT_FRAME_GREETING, RUCT_EVERY_RANK, (int32_t)hash, NULL, 0};
}

typedef struct {
    const char *name;    /* As the list has it. */
    const char *failure; /* NULL unless it has been ruled out. */
    ruct_byte_queue greeting;
    int fd;
    bool verified;
} candidate;

typedef struct {
    candidate candidates[CANDIDATES_MAX];
    int count;
    int32_t fingerprint;
    ruct_error refusal; /* Returned if no candidate is verified. */
} attempt;

static void add_candidate(attempt *a, const char *name, const struct addrinfo *address,
                          const char *failure)
{
    if (a->count == CANDIDATES_MAX) {
        return;
    }
    candidate *c = &a->candidates[a->count++];
    *c = (candidate){.name = name, .failure = failure, .fd = -1};
    if (address != NULL &&
        ((c->fd = open_socket(address->ai_family)) < 0 ||
         (connect(c->fd, address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS))) {
        c->failure = strerror(errno);
    }
}

static void resolve_and_connect(attempt *a, const char *name)
{
    const char *colon = strrchr(name, ':');
    if (colon == NULL || colon == name || colon[1] == '\0') {
        add_candidate(a, name, NULL, "this is not an address, as HOST:PORT is");
        return;
    }
    int brackets = name[0] == '[' && colon[-1] == ']';
    char host[NI_MAXHOST];
    snprintf(host, sizeof host, "%.*s", (int)(colon - name) - 2 * brackets, name + brackets);
    struct addrinfo *found;
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int error = getaddrinfo(host, colon + 1, &hints, &found);
    if (error != 0) {
        add_candidate(a, name, NULL, gai_strerror(error));
        return;
    }
    for (const struct addrinfo *address = found; address != NULL; address = address->ai_next) {
        add_candidate(a, name, address, NULL);
    }
    freeaddrinfo(found);
}

static void read_greeting(attempt *a, candidate *c)
{
    char bytes[RUCT_FRAME_HEADER];
    ssize_t got = recv(c->fd, bytes, sizeof bytes - c->greeting.length, 0);
    if (got <= 0) {
        bool later = got < 0 && (errno == EAGAIN || errno == EINTR);
        c->failure = later ? NULL : got < 0 ? strerror(errno) : "it closed the connection";
        return;
    }
    ruct_frame frame;
    ruct_error error = ruct_byte_queue_append(&c->greeting, bytes, (size_t)got);
    error = error == RUCT_OK ? ruct_frame_decode(&c->greeting, 0, &frame) : error;
    if (error == RUCT_ERR_VERSION) {
        c->failure = "it is the tracker of another version of ructmpi";
        a->refusal = RUCT_ERR_VERSION;
    } else if (error != RUCT_OK || frame.kind != RUCT_FRAME_GREETING) {
        c->failure = error == RUCT_PENDING ? NULL : "it is not a tracker";
    } else if (frame.number != a->fingerprint) {
        c->failure = "it is the tracker of a job with another token";
        a->refusal = RUCT_ERR_TOKEN;
    } else {
        c->verified = true;
    }
}

/* Returns the first candidate in the list that greets with our fingerprint, or NULL. */
static candidate *await_greetings(attempt *a)
{
    int64_t deadline = ruct_clock_now() + RUCT_CONNECT_SECONDS * RUCT_SECOND;
    for (bool late = false;;) {
        struct pollfd polled[CANDIDATES_MAX];
        int ahead = 0;
        bool undecided = false;
        for (; ahead < a->count && !a->candidates[ahead].verified; ahead++) {
            const candidate *c = &a->candidates[ahead];
            polled[ahead] = (struct pollfd){c->failure == NULL ? c->fd : -1, POLLIN, 0};
            undecided |= c->failure == NULL;
        }
        candidate *best = ahead < a->count ? &a->candidates[ahead] : NULL;
        if (!undecided || late) {
            return best;
        }
        if (best != NULL) {
            deadline = RUCT_MIN(deadline, ruct_clock_now() + EARLIER_ADDRESS_WAIT);
        }
        late = poll(polled, (nfds_t)ahead, ruct_clock_timeout(deadline)) == 0;
        for (int i = 0; i < ahead; i++) {
            if (polled[i].revents != 0) {
                read_greeting(a, &a->candidates[i]);
            }
        }
    }
}

ruct_error ruct_network_connect(const char *address, const char *token, int *fd)
{
    char list[RUCT_ADDRESS_MAX];
    snprintf(list, sizeof list, "%s", address);
    attempt a = {.fingerprint = ruct_network_greeting(token).number,
                 .refusal = RUCT_ERR_TRACKER_UNREACHABLE};
    for (char *rest = list; rest != NULL;) {
        resolve_and_connect(&a, strsep(&rest, ","));
    }
    const candidate *best = await_greetings(&a);
    char failures[RUCT_ERROR_MESSAGE_MAX - 128] = "";
    for (candidate *c = a.candidates; c < a.candidates + a.count; c++) {
        char item[192];
        snprintf(item, sizeof item, "%.100s: %s", c->name,
                 c->failure != NULL ? c->failure : "no answer");
        append(failures, sizeof failures, "; ", item);
        ruct_byte_queue_clear(&c->greeting);
        if (c != best && c->fd >= 0) {
            close(c->fd);
        }
    }
    if (best == NULL) {
        return ruct_fail(a.refusal, "the tracker is unreachable (%s)", failures);
    }
    *fd = best->fd;
    fcntl(*fd, F_SETFL, 0);
    return RUCT_OK;
}

void ruct_network_peer(int fd, char address[RUCT_ADDRESS_MAX])
{
    ruct_endpoint other = {0};
    socklen_t length = sizeof other;
    char host[INET6_ADDRSTRLEN + IF_NAMESIZE];
    char port[sizeof "65535"];
    if (getpeername(fd, &other.any, &length) == 0 && other.any.sa_family != AF_UNIX &&
        getnameinfo(&other.any, length, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) == 0) {
        snprintf(address, RUCT_ADDRESS_MAX, other.any.sa_family == AF_INET ? "%s:%s" : "[%s]:%s",
                 host, port);
    }
}
