#include "launcher/resources/hosts.h"

#include "base/log.h"
#include "base/text.h"
#include "tracker/protocol.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char blanks[] = " \t\r\n";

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

int ruct_hosts_find(const ruct_hosts *hosts, const char *name)
{
    int found = hosts->count - 1;
    while (found >= 0 && strcasecmp(hosts->list[found].name, name) != 0) {
        found--;
    }
    return found;
}

/* Accepts a zone and a user, as in "user@fe80::1%eth0". */
static bool is_ipv6_address(const char *name)
{
    char text[RUCT_HOST_NAME_MAX + 1];
    const char *host = strrchr(name, '@') != NULL ? strrchr(name, '@') + 1 : name;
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
    *index = ruct_hosts_find(hosts, name);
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

ruct_error ruct_hosts_add(ruct_hosts *hosts, const char *name, int slots)
{
    int index;
    if (++hosts->entry_count > RUCT_TRACKER_RANKS_MAX) {
        return ruct_fail(RUCT_ERR_ARG, "a list of hosts has at most %d entries",
                         RUCT_TRACKER_RANKS_MAX);
    }
    RUCT_TRY(check_name(name));
    RUCT_TRY(find_or_append(hosts, name, &index));
    if (slots > RUCT_TRACKER_RANKS_MAX - hosts->list[index].slots) {
        return ruct_fail(RUCT_ERR_ARG, "%s has over %d slots", name, RUCT_TRACKER_RANKS_MAX);
    }
    hosts->list[index].slots += slots;
    return RUCT_OK;
}

void ruct_hosts_free(ruct_hosts *hosts)
{
    for (int i = 0; i < hosts->count; i++) {
        free(hosts->list[i].name);
    }
    free(hosts->list);
    *hosts = (ruct_hosts){0};
}

/* `slots` is 0 until the entry has given them. */
static ruct_error read_slots(const char *text, long *slots)
{
    if (*slots != 0) {
        return ruct_fail(RUCT_ERR_ARG, "the host's slots are given twice");
    }
    if (!ruct_text_to_long(text, 1, RUCT_TRACKER_RANKS_MAX, slots)) {
        return ruct_fail(RUCT_ERR_ARG, "a host has 1 to %d slots, not \"%.64s\"",
                         RUCT_TRACKER_RANKS_MAX, text);
    }
    return RUCT_OK;
}

/* Cuts "host:4" or "[::1]:4" after the host. Returns the count, or NULL if there is none. */
static const char *split_host(char **host)
{
    char *bracket = **host == '[' ? strchr(*host, ']') : NULL;
    char *rest = *host;
    if (bracket != NULL && (bracket[1] == ':' || bracket[1] == '\0')) {
        ++*host;
        *bracket = '\0';
        rest = bracket + 1;
    }
    char *colon = strchr(rest, ':');
    if (colon == NULL || colon != strrchr(rest, ':')) {
        return NULL;
    }
    *colon = '\0';
    return colon + 1;
}

/* Makes "a slots = 4" into "a slots=4", and "a : 4" into "a:4". */
static void normalize_blanks(char *entry)
{
    char *kept = entry;
    for (const char *next = entry; *next != '\0';) {
        size_t gap = strspn(next, blanks);
        if (gap == 0) {
            *kept++ = *next++;
            continue;
        }
        next += gap;
        if (kept > entry && *next != '=' && *next != ':' && kept[-1] != '=' && kept[-1] != ':') {
            *kept++ = ' ';
        }
    }
    *kept = '\0';
}

static ruct_error read_entry(char *entry, ruct_hosts *hosts)
{
    char *rest;
    normalize_blanks(entry);
    char *host = strtok_r(entry, blanks, &rest);
    if (host == NULL) {
        return RUCT_OK;
    }
    long count = 0;
    const char *text = split_host(&host);
    if (text != NULL) {
        RUCT_TRY(read_slots(text, &count));
    }
    while ((text = strtok_r(NULL, blanks, &rest)) != NULL) {
        if (strncasecmp(text, "slots=", strlen("slots=")) == 0) {
            RUCT_TRY(read_slots(text + strlen("slots="), &count));
        } else if (strncasecmp(text, "max_slots=", strlen("max_slots=")) != 0 &&
                   strncasecmp(text, "max-slots=", strlen("max-slots=")) != 0) {
            return ruct_fail(RUCT_ERR_ARG, "expected slots=N after the host, not \"%.64s\"", text);
        }
    }
    return ruct_hosts_add(hosts, host, count > 0 ? (int)count : 1);
}

ruct_error ruct_hosts_read_list(const char *list, ruct_hosts *hosts)
{
    char *copy = strdup(list);
    if (copy == NULL) {
        return ruct_fail_no_memory("the list of hosts");
    }
    int before = hosts->entry_count;
    ruct_error error = RUCT_OK;
    for (char *rest = copy; rest != NULL && error == RUCT_OK;) {
        error = read_entry(strsep(&rest, ",\n"), hosts);
    }
    free(copy);
    if (error == RUCT_OK && hosts->entry_count == before) {
        return ruct_fail(RUCT_ERR_ARG, "the list of hosts is empty");
    }
    return error;
}

ruct_error ruct_hosts_read_text(char *text, size_t length, const char *path, ruct_hosts *hosts)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    if (strlen(text) != length) {
        return ruct_fail(RUCT_ERR_ARG, "%s is not plain text; if it is UTF-16, save it as UTF-8",
                         path);
    }
    int before = hosts->entry_count;
    for (long number = 1; *text != '\0'; number++) {
        char *line = text;
        text += strcspn(text, "\r\n");
        text += text[0] == '\r' && text[1] == '\n' ? 2 : text[0] != '\0';
        line[strcspn(line, "#\r\n")] = '\0';
        /* Skip a byte-order mark on any line, since files may have been concatenated. */
        size_t mark = strlen(byte_order_mark);
        if (read_entry(line + (strncmp(line, byte_order_mark, mark) == 0 ? mark : 0), hosts) !=
            RUCT_OK) {
            return ruct_fail(RUCT_ERR_ARG, "%s, line %ld: %s", path, number, ruct_error_message());
        }
    }
    return hosts->entry_count > before ? RUCT_OK
                                       : ruct_fail(RUCT_ERR_ARG, "%s names no host", path);
}

static ruct_error read_stream(FILE *file, const char *path, char *text, ruct_hosts *hosts)
{
    size_t length = fread(text, 1, RUCT_HOSTFILE_MAX + 1, file);
    if (ferror(file)) {
        return ruct_fail_errno(RUCT_ERR_ARG, "cannot read the hostfile %s", path);
    }
    if (length > RUCT_HOSTFILE_MAX) {
        return ruct_fail(RUCT_ERR_ARG, "%s is too large: a hostfile has at most %d MiB", path,
                         RUCT_HOSTFILE_MAX >> 20);
    }
    text[length] = '\0';
    return ruct_hosts_read_text(text, length, path, hosts);
}

ruct_error ruct_hosts_read_file(const char *path, ruct_hosts *hosts)
{
    FILE *file = fopen(path, "re");
    if (file == NULL) {
        return ruct_fail_errno(RUCT_ERR_ARG, "cannot read the hostfile %s", path);
    }
    char *text = malloc(RUCT_HOSTFILE_MAX + 1);
    ruct_error error =
        text != NULL ? read_stream(file, path, text, hosts) : ruct_fail_no_memory("the hostfile");
    free(text);
    fclose(file);
    return error;
}
