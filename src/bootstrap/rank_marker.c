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

static void marker_name(ruct_marker_kind kind, pid_t pid, char name[NAME_SIZE])
{
    static const char *const of_mpi[] = {
        RUCT_ENV_TRACKER, RUCT_ENV_RENDEZVOUS, RUCT_ENV_JOB, RUCT_ENV_RANK, "PMI_FD",
        "PMI_RANK",       "PMIX_NAMESPACE",    "PMIX_RANK",  NULL};
    static const char *const of_torch[] = {RUCT_ENV_TORCH_RANK, RUCT_ENV_TORCH_SIZE,
                                           RUCT_ENV_TORCHRUN_JOB, NULL};
    uint64_t hash = RUCT_HASH_START;
    for (const char *const *v = kind == RUCT_MARKER_MPI ? of_mpi : of_torch; *v != NULL; v++) {
        hash = ruct_hash_text(hash, getenv(*v));
    }
    snprintf(name, NAME_SIZE, "ructmpi-rank-%d-%" PRIx64, pid, hash);
}

void ruct_rank_marker_set(ruct_marker_kind kind)
{
    char name[NAME_SIZE];
    int fd;
    marker_name(kind, getpid(), name);
    /* Without the marker, children fail in MPI_Init; that is no reason to fail the job. */
    if (ruct_socket_bind(name, SOCK_DGRAM, &fd) == RUCT_OK) {
        shutdown(fd, SHUT_RD);
    }
}

static bool has_marker(ruct_marker_kind kind, pid_t pid)
{
    char name[NAME_SIZE];
    struct sockaddr_un address;
    marker_name(kind, pid, name);
    socklen_t length = ruct_socket_address(name, &address);
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0) {
        return false;
    }
    bool marked = connect(fd, (struct sockaddr *)&address, length) == 0;
    close(fd);
    return marked;
}

bool ruct_rank_marker_is_inherited(ruct_marker_kind kind)
{
    ruct_process ancestor = {.parent = getppid()};
    do {
        if (has_marker(kind, ancestor.parent)) {
            return true;
        }
    } while (ruct_process_read(ancestor.parent, &ancestor));
    /* What a rank's shell starts in the background loses its parent, but not its group. */
    return getpgrp() != getpid() && has_marker(kind, getpgrp());
}
