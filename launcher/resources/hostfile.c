#include "launcher/resources/hostfile.h"

#include "base/text.h"
#include "launcher/cli/text_file.h"
#include "tracker/protocol.h"

#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char blanks[] = " \t\r\n";

typedef enum {
    SLOTS,
    MAX_SLOTS,
    PORT,
    USER,
    BINDING,
    INTERFACE,
} key_kind;

/* "-" and "_" are the same in a key. */
static const struct {
    const char *name;
    key_kind kind;
} keys[] = {
    {"slots", SLOTS},         {"cpu", SLOTS},         {"count", SLOTS},
    {"max_slots", MAX_SLOTS}, {"max_cpu", MAX_SLOTS}, {"max_count", MAX_SLOTS},
    {"slots_max", MAX_SLOTS}, {"cpu_max", MAX_SLOTS}, {"count_max", MAX_SLOTS},
    {"port", PORT},           {"user", USER},         {"username", USER},
    {"user_name", USER},      {"binding", BINDING},   {"ifhn", INTERFACE},
};

static ruct_error read_number(const char *what, const char *text, int least, int most, int *number)
{
    long value;
    if (!ruct_text_to_long(text, least, most, &value)) {
        return ruct_fail(RUCT_ERR_ARG, "%s must be %d to %d, not \"%.64s\"", what, least, most,
                         text);
    }
    *number = (int)value;
    return RUCT_OK;
}

static ruct_error read_slots(const char *text, ruct_host *host)
{
    if (host->has_count) {
        return ruct_fail(RUCT_ERR_ARG, "the host's slots are given twice");
    }
    host->has_count = true;
    return read_number("a host's slots", text, 0, RUCT_TRACKER_RANKS_MAX, &host->slots);
}

static bool has_key(const char *word, const char *key)
{
    while (*key != '\0' && (*word == '-' ? '_' : tolower((unsigned char)*word)) == *key) {
        word++;
        key++;
    }
    return *key == '\0' && *word == '=';
}

static ruct_error read_key(const char *word, ruct_host *host, const char **user)
{
    size_t i = 0;
    while (i < RUCT_LENGTH(keys) && !has_key(word, keys[i].name)) {
        i++;
    }
    if (i == RUCT_LENGTH(keys)) {
        return isdigit((unsigned char)word[0])
                   ? read_slots(word, host)
                   : ruct_fail(RUCT_ERR_ARG,
                               "expected slots=N, max_slots=N, user=NAME or port=N after the host, "
                               "not \"%.64s\"",
                               word);
    }
    const char *value = word + strlen(keys[i].name) + 1;
    switch (keys[i].kind) {
    case SLOTS:
        return read_slots(value, host);
    case MAX_SLOTS:
        RUCT_TRY(read_number("max_slots", value, 0, INT32_MAX, &host->max_slots));
        host->max_slots = RUCT_MIN(host->max_slots, RUCT_TRACKER_RANKS_MAX);
        break;
    case PORT:
        return read_number("a port", value, 1, UINT16_MAX, &host->port);
    case USER:
        *user = value;
        return *value != '\0' && strchr(host->name, '@') == NULL
                   ? RUCT_OK
                   : ruct_fail(RUCT_ERR_ARG, "a host takes one user's name");
    case BINDING:
        return ruct_fail(RUCT_ERR_ARG, "binding= cannot be given for one host; --bind-to serves "
                                       "all hosts, and --rankfile single ranks");
    case INTERFACE:
        return ruct_fail(RUCT_ERR_ARG, "ifhn= cannot be given for one host; RUCT_IFACE picks the "
                                       "interface on all hosts");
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

/* As in Open MPI, a limit without a count is the count too. */
static ruct_error add_entry(ruct_host host, const char *user, ruct_hosts *hosts)
{
    char name[RUCT_HOST_NAME_MAX + 2];
    if (user != NULL) {
        snprintf(name, sizeof name, "%s@%s", user, host.name);
        host.name = name;
    }
    if (!host.has_count && host.max_slots > 0) {
        host.slots = host.max_slots;
        host.has_count = true;
    }
    return ruct_hosts_add_entry(hosts, &host);
}

static ruct_error read_entry(char *entry, ruct_hosts *hosts)
{
    char *rest;
    normalize_blanks(entry);
    ruct_host host = {.name = strtok_r(entry, blanks, &rest), .slots = 1};
    if (host.name == NULL) {
        return RUCT_OK;
    }
    if (host.name[0] == '+') {
        return ruct_fail(RUCT_ERR_ARG,
                         "\"%.64s\" is a relative host, which ructrun does not take; give its name",
                         host.name);
    }
    host.is_excluded = host.name[0] == '^';
    host.name += host.is_excluded;
    const char *user = NULL;
    const char *word = split_host(&host.name);
    RUCT_TRY(word != NULL ? read_slots(word, &host) : RUCT_OK);
    while ((word = strtok_r(NULL, blanks, &rest)) != NULL) {
        RUCT_TRY(read_key(word, &host, &user));
    }
    return add_entry(host, user, hosts);
}

/* The queue and the cores are the concern of Grid Engine, which applies them to what qrsh starts.
 */
static ruct_error read_grid_engine_entry(char *entry, ruct_hosts *hosts)
{
    char *rest;
    ruct_host host = {.name = strtok_r(entry, blanks, &rest)};
    if (host.name == NULL) {
        return RUCT_OK;
    }
    const char *count = strtok_r(NULL, blanks, &rest);
    RUCT_TRY(read_slots(count != NULL ? count : "", &host));
    return ruct_hosts_add_entry(hosts, &host);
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

/* `*in_block` carries a comment in C's style from one line to the next. */
static void remove_comments(char *line, bool *in_block)
{
    for (char *c = line; *c != '\0'; c++) {
        if (strncmp(c, *in_block ? "*/" : "/*", 2) == 0) {
            *in_block = !*in_block;
            *c++ = ' ';
            *c = ' ';
        } else if (*in_block) {
            *c = ' ';
        } else if (*c == '#' || strncmp(c, "//", 2) == 0) {
            *c = '\0';
            return;
        }
    }
}

ruct_error ruct_hosts_read_text(ruct_hostfile_format format, char *text, const char *path,
                                ruct_hosts *hosts)
{
    int before = hosts->entry_count;
    bool in_block = false;
    long number = 1;
    for (char *line; (line = ruct_text_file_next_line(&text)) != NULL; number++) {
        remove_comments(line, &in_block);
        if ((format == RUCT_HOSTFILE_GRID_ENGINE ? read_grid_engine_entry(line, hosts)
                                                 : read_entry(line, hosts)) != RUCT_OK) {
            return ruct_fail(RUCT_ERR_ARG, "%s, line %ld: %s", path, number, ruct_error_message());
        }
    }
    if (in_block) {
        return ruct_fail(RUCT_ERR_ARG, "%s ends inside a comment", path);
    }
    return hosts->entry_count > before ? RUCT_OK
                                       : ruct_fail(RUCT_ERR_ARG, "%s names no host", path);
}

ruct_error ruct_hosts_read_file_as(ruct_hostfile_format format, const char *path, ruct_hosts *hosts)
{
    char *text;
    RUCT_TRY(ruct_text_file_read(path, "hostfile", RUCT_HOSTFILE_MAX, &text));
    ruct_error error = ruct_hosts_read_text(format, text, path, hosts);
    free(text);
    return error;
}

ruct_error ruct_hosts_read_file(const char *path, ruct_hosts *hosts)
{
    return ruct_hosts_read_file_as(RUCT_HOSTFILE_PLAIN, path, hosts);
}
