#include "launcher/remote/ticket.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

ruct_error ruct_ticket_write(int fd, const char *address, const char *token, const char *host)
{
    return dprintf(fd, RUCT_VERSION "\n%s\n%s\n%s\n", address, token, host) > 0
               ? RUCT_OK
               : ruct_fail_errno(RUCT_ERR_SYSTEM, "cannot write its ticket");
}

/* A job often works in a scratch folder of each host's own, while PBS needs a shared home. */
ruct_error ruct_ticket_create_file(int *fd, char **path)
{
    const char *home = getenv("HOME");
    if (home == NULL || home[0] != '/') {
        return ruct_fail(RUCT_ERR_SYSTEM, "HOME names no folder for its ticket");
    }
    char *name;
    if (asprintf(&name, "%s/.ructrun-ticket-XXXXXX", home) < 0) {
        return ruct_fail_no_memory("a ticket");
    }
    *fd = mkostemp(name, O_CLOEXEC);
    if (*fd < 0) {
        ruct_error_record(1, "cannot make a file for its ticket in %.256s", home);
        free(name);
        return RUCT_ERR_SYSTEM;
    }
    *path = name;
    return RUCT_OK;
}

static bool read_line(FILE *file, char *line, int size)
{
    bool whole = fgets(line, size, file) != NULL && strchr(line, '\n') != NULL;
    line[whole ? strcspn(line, "\n") : 0] = '\0';
    return whole;
}

static ruct_error read_lines(FILE *file, ruct_ticket *ticket)
{
    char version[32];
    if (!read_line(file, version, sizeof version) ||
        !read_line(file, ticket->address, sizeof ticket->address) ||
        !read_line(file, ticket->token, sizeof ticket->token) ||
        !read_line(file, ticket->host, sizeof ticket->host)) {
        return ruct_fail(RUCT_ERR_ARG, "the agent found no ticket %s",
                         file != stdin ? "in its file"
                                       : "on its stdin; a remote shell must pass that on, and no "
                                         "start-up file may read it");
    }
    if (strcmp(version, RUCT_VERSION) != 0) {
        return ruct_fail(RUCT_ERR_VERSION,
                         "this host has version " RUCT_VERSION ", and the job needs %s", version);
    }
    return RUCT_OK;
}

static ruct_error read_file(const char *path, ruct_ticket *ticket)
{
    FILE *file = fopen(path, "re");
    if (file == NULL) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM,
                               "the hosts must share HOME, but the agent cannot read %.256s", path);
    }
    ruct_error error = read_lines(file, ticket);
    fclose(file);
    return error;
}

static bool is_listed(const char *name, const char *list)
{
    for (const char *next = list; *next != '\0'; next += *next == ',') {
        size_t length = strcspn(next, ",");
        if (length == strlen(name) && strncmp(next, name, length) == 0) {
            return true;
        }
        next += length;
    }
    return false;
}

static ruct_error read_as_task(const char *nodes, ruct_ticket *ticket)
{
    const char *node = getenv("SLURMD_NODENAME");
    const char *task = getenv("SLURM_LOCALID");
    if (node == NULL || task == NULL) {
        return ruct_fail(RUCT_ERR_ARG, "srun has not told the agent its node");
    }
    RUCT_TRY(read_lines(stdin, ticket));
    snprintf(ticket->host, sizeof ticket->host, "%s", node);
    ticket->is_spare = strcmp(task, "0") != 0 || !is_listed(node, nodes);
    return RUCT_OK;
}

ruct_error ruct_ticket_read(char *const *arguments, ruct_ticket *ticket)
{
    if (arguments[0] == NULL) {
        return read_lines(stdin, ticket);
    }
    if (arguments[1] != NULL && strcmp(arguments[0], RUCT_AGENT_TICKET_FLAG) == 0) {
        return read_file(arguments[1], ticket);
    }
    if (arguments[1] != NULL && strcmp(arguments[0], RUCT_AGENT_NODES_FLAG) == 0) {
        return read_as_task(arguments[1], ticket);
    }
    return ruct_fail(RUCT_ERR_ARG, RUCT_AGENT_FLAG " is for ructrun's own use");
}
