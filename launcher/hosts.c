#include "launcher/hosts.h"

#include "base/log.h"
#include "base/text.h"
#include "tracker/protocol.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    LONGEST_LINE = 4096
};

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

/* Whether `full` is `name` with a domain added. Two names that both have one must be equal. */
static bool abbreviates(const char *name, const char *full)
{
    size_t length = strlen(name);
    return strchr(name, '.') == NULL && strncasecmp(name, full, length) == 0 && full[length] == '.';
}

/* It asks no name server, which could take seconds to say nothing. */
static bool is_this_host(const char *name)
{
    const char *own = ruct_host_name();
    return strcasecmp(name, "localhost") == 0 || strcasecmp(name, own) == 0 ||
           abbreviates(name, own) || abbreviates(own, name) || is_own_address(name);
}

static ruct_status read_slots(const char *text, long *slots)
{
    if (!ruct_text_to_long(text, 1, RUCT_TRACKER_RANKS_MAX, slots)) {
        return ruct_fail(RUCT_ERR_ARG, "a host has 1 to %d slots, not \"%.64s\"",
                         RUCT_TRACKER_RANKS_MAX, text);
    }
    return RUCT_OK;
}

/* Cuts "host:4" or "[::1]:4" after the host. Gives the count, or NULL if there is none. */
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

static ruct_status read_entry(char *entry, int *slots)
{
    char *rest;
    char *host = strtok_r(entry, blanks, &rest);
    if (host == NULL) {
        return RUCT_OK;
    }
    long count = 1;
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
    if (!is_this_host(host)) {
        return ruct_fail(RUCT_ERR_ARG,
                         "\"%.64s\" is not this host (%s), and ructrun runs on one host for now",
                         host, ruct_host_name());
    }
    if (*slots + count > RUCT_TRACKER_RANKS_MAX) {
        return ruct_fail(RUCT_ERR_ARG, "the hosts have over %d slots", RUCT_TRACKER_RANKS_MAX);
    }
    *slots += (int)count;
    return RUCT_OK;
}

ruct_status ruct_hosts_read_list(const char *list, int *slots)
{
    char *copy = strdup(list);
    if (copy == NULL) {
        return ruct_fail_no_memory("the list of hosts");
    }
    int before = *slots;
    ruct_status status = RUCT_OK;
    for (char *rest = copy; rest != NULL && status == RUCT_OK;) {
        status = read_entry(strsep(&rest, ","), slots);
    }
    free(copy);
    if (status == RUCT_OK && *slots == before) {
        return ruct_fail(RUCT_ERR_ARG, "the list of hosts is empty");
    }
    return status;
}

static ruct_status read_lines(FILE *file, const char *path, int *slots)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    char line[LONGEST_LINE];
    int before = *slots;
    for (long number = 1; fgets(line, sizeof line, file) != NULL; number++) {
        if (strchr(line, '\n') == NULL && !feof(file)) {
            return ruct_fail(RUCT_ERR_ARG, "%s, line %ld: this is too long, or is not plain text",
                             path, number);
        }
        line[strcspn(line, "#")] = '\0';
        size_t mark = strlen(byte_order_mark);
        if (read_entry(line + (strncmp(line, byte_order_mark, mark) == 0 ? mark : 0), slots) !=
            RUCT_OK) {
            return ruct_fail(RUCT_ERR_ARG, "%s, line %ld: %s", path, number, ruct_status_message());
        }
    }
    if (ferror(file)) {
        return ruct_fail_errno(RUCT_ERR_ARG, "cannot read the hostfile %s", path);
    }
    return *slots > before ? RUCT_OK : ruct_fail(RUCT_ERR_ARG, "%s names no host", path);
}

ruct_status ruct_hosts_read_file(const char *path, int *slots)
{
    FILE *file = fopen(path, "re");
    if (file == NULL) {
        return ruct_fail_errno(RUCT_ERR_ARG, "cannot read the hostfile %s", path);
    }
    ruct_status status = read_lines(file, path, slots);
    fclose(file);
    return status;
}
