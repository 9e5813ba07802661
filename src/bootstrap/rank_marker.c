#include "bootstrap/rank_marker.h"

#include "base/hash.h"
#include "base/process.h"
#include "base/socket.h"
#include "tracker/protocol.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    NAME_SIZE = 64
};

static void marker_name(pid_t pid, char name[NAME_SIZE])
{
    static const char *const variables[] = {
        RUCT_ENV_TRACKER, RUCT_ENV_RENDEZVOUS, RUCT_ENV_JOB,     RUCT_ENV_RANK,
        "PMI_FD",         "PMI_RANK",          "PMIX_NAMESPACE", "PMIX_RANK"};
    uint64_t hash = RUCT_HASH_START;
    for (size_t i = 0; i < RUCT_LENGTH(variables); i++) {
        hash = ruct_hash_text(hash, getenv(variables[i]));
    }
    snprintf(name, NAME_SIZE, "ructmpi-rank-%d-%" PRIx64, pid, hash);
}

void ruct_rank_marker_set(void)
{
    char name[NAME_SIZE];
    int fd;
    marker_name(getpid(), name);
    /* Without the marker, children fail in MPI_Init; that is no reason to fail the job. */
    if (ruct_socket_bind(name, SOCK_DGRAM, &fd) == RUCT_OK) {
        shutdown(fd, SHUT_RD);
    }
}

static bool has_marker(pid_t pid)
{
    char name[NAME_SIZE];
    struct sockaddr_un address;
    marker_name(pid, name);
    socklen_t length = ruct_socket_address(name, &address);
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0) {
        return false;
    }
    bool marked = connect(fd, (struct sockaddr *)&address, length) == 0;
    close(fd);
    return marked;
}

bool ruct_rank_marker_is_inherited(void)
{
    ruct_process ancestor = {.parent = getppid()};
    do {
        if (has_marker(ancestor.parent)) {
            return true;
        }
    } while (ruct_process_read(ancestor.parent, &ancestor));
    /* What a rank's shell starts in the background loses its parent, but not its group. */
    return getpgrp() != getpid() && has_marker(getpgrp());
}
