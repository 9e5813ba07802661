#include "launcher/resources/hosts.h"

#include "base/log.h"
#include "tracker/protocol.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool is_own_address(const char *text)
{
    struct in_addr v4;
    struct in6_addr v6;
    bool is_v4 = inet_pton(AF_INET, text, &v4) == 1;
    bool is_v6 = inet_pton(AF_INET6, text, &v6) == 1;
    if ((is_v4 && ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET) ||
        (is_v6 && IN6_IS_ADDR_LOOPBACK(&v6))) {
        return true;
    }
    struct ifaddrs *interfaces;
    if ((!is_v4 && !is_v6) || getifaddrs(&interfaces) != 0) {
        return false;
    }
    bool found = false;
    for (const struct ifaddrs *i = interfaces; i != NULL && !found; i = i->ifa_next) {
        const void *address = i->ifa_addr;
        if (address != NULL && i->ifa_addr->sa_family == (is_v4 ? AF_INET : AF_INET6)) {
            found =
                is_v4 ? ((const struct sockaddr_in *)address)->sin_addr.s_addr == v4.s_addr
                      : IN6_ARE_ADDR_EQUAL(&((const struct sockaddr_in6 *)address)->sin6_addr, &v6);
        }
    }
    freeifaddrs(interfaces);
    return found;
}

/* Whether `full` is `name` with a domain added. A `name` that has a domain abbreviates nothing. */
static bool abbreviates(const char *name, const char *full)
{
    size_t length = strlen(name);
    return strchr(name, '.') == NULL && strncasecmp(name, full, length) == 0 && full[length] == '.';
}

static bool is_this_host(const char *name)
{
    const char *own = ruct_host_name();
    return strcasecmp(name, "localhost") == 0 || strcasecmp(name, own) == 0 ||
           abbreviates(name, own) || is_own_address(name);
}

static bool resolves_to_this_host(const char *name)
{
    struct addrinfo *found;
    if (getaddrinfo(name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found) != 0) {
        return false;
    }
    bool is_own = false;
    for (const struct addrinfo *a = found; a != NULL && !is_own; a = a->ai_next) {
        char text[NI_MAXHOST];
        is_own = getnameinfo(a->ai_addr, a->ai_addrlen, text, sizeof text, NULL, 0,
                             NI_NUMERICHOST) == 0 &&
                 is_own_address(text);
    }
    freeaddrinfo(found);
    return is_own;
}

void ruct_hosts_resolve_local(ruct_hosts *hosts)
{
    for (ruct_host *host = hosts->list; host != NULL && host < hosts->list + hosts->count; host++) {
        host->is_local |=
            abbreviates(ruct_host_name(), host->name) && resolves_to_this_host(host->name);
    }
}

static int find_equal(const ruct_hosts *hosts, const char *name)
{
    int found = hosts->count - 1;
    while (found >= 0 && strcasecmp(hosts->list[found].name, name) != 0) {
        found--;
    }
    return found;
}

static const char *without_user(const char *name)
{
    const char *at = strrchr(name, '@');
    return at != NULL ? at + 1 : name;
}

int ruct_hosts_find(const ruct_hosts *hosts, const char *name)
{
    int found = find_equal(hosts, name);
    if (found >= 0) {
        return found;
    }
    bool is_local = is_this_host(name);
    int matches = 0;
    for (int i = 0; i < hosts->count; i++) {
        const char *other = without_user(hosts->list[i].name);
        if ((is_local && hosts->list[i].is_local) || strcasecmp(name, other) == 0 ||
            abbreviates(name, other) || abbreviates(other, name)) {
            found = i;
            matches++;
        }
    }
    return matches == 1 ? found : -1;
}

/* Accepts a zone and a user, as in "user@fe80::1%eth0". */
static bool is_ipv6_address(const char *name)
{
    char text[RUCT_HOST_NAME_MAX + 1];
    const char *host = without_user(name);
    snprintf(text, sizeof text, "%.*s", (int)strcspn(host, "%"), host);
    return inet_pton(AF_INET6, text, &(struct in6_addr){0}) == 1;
}

static ruct_error check_name(const char *name)
{
    bool good = name[0] != '\0' && name[0] != '-' && strstr(name, "@-") == NULL &&
                strlen(name) <= RUCT_HOST_NAME_MAX;
    for (const char *c = name; *c != '\0' && good; c++) {
        good = isalnum((unsigned char)*c) || strchr(".-_:%@", *c) != NULL;
    }
    if (!good) {
        return ruct_fail(RUCT_ERR_ARG,
                         "\"%.64s\" is not a host's name, which has only ASCII letters, digits "
                         "and \".-_\", and does not begin with \"-\"",
                         name);
    }
    if (strchr(name, ':') != NULL && !is_ipv6_address(name)) {
        return ruct_fail(RUCT_ERR_ARG, "\"%.64s\" is neither HOST:SLOTS nor an IPv6 address", name);
    }
    return RUCT_OK;
}

static ruct_error find_or_append(ruct_hosts *hosts, const char *name, int *index)
{
    *index = find_equal(hosts, name);
    bool is_local = *index < 0 && is_this_host(name);
    for (int i = 0; is_local && i < hosts->count; i++) {
        *index = hosts->list[i].is_local ? i : *index;
    }
    if (*index >= 0) {
        return RUCT_OK;
    }
    if (hosts->count == RUCT_HOSTS_MAX) {
        return ruct_fail(RUCT_ERR_ARG, "a job has at most %d hosts", RUCT_HOSTS_MAX);
    }
    hosts->list = hosts->list != NULL ? hosts->list : malloc(RUCT_HOSTS_MAX * sizeof(ruct_host));
    char *copy = hosts->list != NULL ? strdup(name) : NULL;
    if (copy == NULL) {
        return ruct_fail_no_memory("the list of hosts");
    }
    *index = hosts->count++;
    hosts->list[*index] = (ruct_host){.name = copy, .is_local = is_local};
    return RUCT_OK;
}

/* Beside an entry that has a limit, one that has none raises it by its slots. */
static int add_limits(const ruct_host *a, const ruct_host *b)
{
    if (a->max_slots == 0 && b->max_slots == 0) {
        return 0;
    }
    int sum =
        (a->max_slots > 0 ? a->max_slots : a->slots) + (b->max_slots > 0 ? b->max_slots : b->slots);
    return RUCT_MIN(sum, RUCT_TRACKER_RANKS_MAX);
}

static ruct_error merge(ruct_hosts *hosts, const ruct_host *entry)
{
    if (++hosts->entry_count > RUCT_TRACKER_RANKS_MAX) {
        return ruct_fail(RUCT_ERR_ARG, "a list of hosts has at most %d entries",
                         RUCT_TRACKER_RANKS_MAX);
    }
    int index;
    int before = hosts->count;
    RUCT_TRY(check_name(entry->name));
    RUCT_TRY(find_or_append(hosts, entry->name, &index));
    ruct_host *host = &hosts->list[index];
    if (entry->slots > RUCT_TRACKER_RANKS_MAX - host->slots) {
        return ruct_fail(RUCT_ERR_ARG, "%s has over %d slots", entry->name, RUCT_TRACKER_RANKS_MAX);
    }
    if (entry->port != 0 && host->port != 0 && entry->port != host->port) {
        return ruct_fail(RUCT_ERR_ARG, "%s has two ports, %d and %d; give each a name of its own",
                         entry->name, host->port, entry->port);
    }
    host->max_slots = add_limits(host, entry);
    host->slots += entry->slots;
    host->port = entry->port != 0 ? entry->port : host->port;
    host->has_count = entry->has_count || index < before;
    host->is_excluded |= entry->is_excluded;
    hosts->is_interleaved |= index < before - 1 && entry->slots > 0 && !entry->is_excluded;
    return RUCT_OK;
}

ruct_error ruct_hosts_add_entry(ruct_hosts *hosts, const ruct_host *entry)
{
    RUCT_TRY(merge(hosts, entry));
    return entry->slots > 0 && !entry->is_excluded
               ? ruct_byte_queue_append(&hosts->order, entry->name, strlen(entry->name) + 1)
               : RUCT_OK;
}

static ruct_error append_order(ruct_hosts *hosts, const ruct_hosts *more)
{
    return more->order.length > 0
               ? ruct_byte_queue_append(&hosts->order, ruct_byte_queue_front(&more->order),
                                        more->order.length)
               : RUCT_OK;
}

ruct_error ruct_hosts_copy_order(ruct_hosts *hosts, const ruct_hosts *model)
{
    ruct_byte_queue_clear(&hosts->order);
    return append_order(hosts, model);
}

int ruct_hosts_next_entry(const ruct_hosts *list, size_t *position, const ruct_hosts *hosts)
{
    int found = -1;
    while (found < 0 && *position < list->order.length) {
        const char *name = ruct_byte_queue_front(&list->order) + *position;
        *position += strlen(name) + 1;
        found = ruct_hosts_find(hosts, name);
    }
    return found;
}

ruct_error ruct_hosts_add(ruct_hosts *hosts, const char *name, int slots)
{
    return ruct_hosts_add_entry(
        hosts, &(ruct_host){.name = (char *)name, .slots = slots, .has_count = true});
}

ruct_error ruct_hosts_add_all(ruct_hosts *hosts, const ruct_hosts *more)
{
    for (int i = 0; i < more->count; i++) {
        RUCT_TRY(merge(hosts, &more->list[i]));
    }
    return append_order(hosts, more);
}

void ruct_hosts_drop_unusable(ruct_hosts *hosts)
{
    int kept = 0;
    for (int i = 0; i < hosts->count; i++) {
        if (hosts->list[i].slots > 0 && !hosts->list[i].is_excluded) {
            hosts->list[kept++] = hosts->list[i];
        } else {
            free(hosts->list[i].name);
        }
    }
    hosts->count = kept;
}

void ruct_hosts_free(ruct_hosts *hosts)
{
    for (int i = 0; i < hosts->count; i++) {
        free(hosts->list[i].name);
    }
    free(hosts->list);
    ruct_byte_queue_clear(&hosts->order);
    *hosts = (ruct_hosts){0};
}
