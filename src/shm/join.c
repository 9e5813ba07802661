#include "shm/join.h"

#include "base/log.h"
#include "base/settings.h"
#include "base/socket.h"
#include "bootstrap/bootstrap.h"
#include "bootstrap/deaths.h"
#include "progress/progress.h"
#include "shm/channel.h"
#include "shm/doorbell.h"
#include "shm/team.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NAME_KEY "arena"
#define NAME_PREFIX "ructmpi-arena-"

static struct {
    int *rank_of;     /* By job rank. */
    int *job_rank_of; /* In the same block. */
    int size;
    int leader;
    char name[sizeof NAME_PREFIX + 24]; /* Empty if the leader has no arena to offer. */
    char failure[RUCT_ERROR_MESSAGE_MAX];
} host;

static void serve(void);

static ruct_poller server = {.on_readable = serve, .fd = -1};

static void stop_serving(void)
{
    if (server.fd >= 0) {
        ruct_progress_remove(&server);
        close(server.fd);
        server.fd = -1;
    }
}

static void record_failure(ruct_error error)
{
    /* A peer that hangs up has either died, or will report a failure of its own. */
    if (error != RUCT_OK && error != RUCT_ERR_PEER_LOST) {
        snprintf(host.failure, sizeof host.failure, "%s", ruct_error_message());
    }
}

static void give_up(ruct_error error)
{
    record_failure(error);
    stop_serving();
    ruct_channels_stop();
    ruct_doorbell_close();
    ruct_arena_unmap();
}

static void serve(void)
{
    int stream;
    ruct_error error;
    while ((error = ruct_socket_accept(server.fd, &stream)) == RUCT_OK) {
        record_failure(ruct_socket_peer_is_same_user(stream)
                           ? ruct_socket_send_descriptor(stream, ruct_arena.fd)
                           : ruct_fail(RUCT_ERR_SYSTEM,
                                       "a process of another user was refused shared memory"));
        close(stream);
    }
    if (error != RUCT_PENDING) {
        record_failure(error);
        stop_serving();
    }
}

static ruct_error enter(int fd)
{
    RUCT_TRY(ruct_arena_map(fd, host.rank_of[ruct_job.rank], host.size));
    RUCT_TRY(ruct_doorbell_open(host.name));
    RUCT_TRY(ruct_channels_start());
    /* Release, to pair with ruct_shm_finish_join's acquire, which follows a bootstrap fence. */
    atomic_fetch_add_explicit(&ruct_arena.header->joined, 1, memory_order_release);
    return RUCT_OK;
}

static ruct_caches find_caches(void)
{
    char folder[64];
    int cpu = sched_getcpu();
    snprintf(folder, sizeof folder, "/sys/devices/system/cpu/cpu%d/cache", RUCT_MAX(cpu, 0));
    return ruct_cpus_caches(folder, (int)sysconf(_SC_NPROCESSORS_ONLN), host.size);
}

static ruct_error create(void)
{
    int fd;
    size_t prefix = strlen(NAME_PREFIX);
    memcpy(host.name, NAME_PREFIX, prefix);
    RUCT_TRY(ruct_random_hex(host.name + prefix, sizeof host.name - prefix));
    RUCT_TRY(ruct_arena_create(host.size, ruct_channels_size(host.size), &fd));
    RUCT_TRY(enter(fd));
    ruct_arena.header->caches = find_caches(); /* Before any peer gets the descriptor. */
    RUCT_TRY(ruct_socket_bind(host.name, SOCK_STREAM, &server.fd));
    ruct_progress_add(&server);
    return RUCT_OK;
}

static ruct_error fetch(void)
{
    int stream;
    int fd;
    RUCT_TRY(ruct_socket_connect(host.name, &stream));
    ruct_error error = ruct_socket_receive_descriptor(stream, &fd);
    close(stream);
    return error == RUCT_OK ? enter(fd) : error;
}

static bool wanted(void)
{
    return ruct_settings.shm && host.size > 1;
}

ruct_error ruct_shm_publish(void)
{
    host.rank_of = malloc(2 * (size_t)ruct_job.size * sizeof *host.rank_of);
    if (host.rank_of == NULL) {
        return ruct_fail_no_memory("the host's ranks");
    }
    host.job_rank_of = host.rank_of + ruct_job.size;
    host.size = 0;
    for (int rank = 0; rank < ruct_job.size; rank++) {
        bool here = ruct_job.host_of[rank] == ruct_job.host_of[ruct_job.rank];
        host.leader = here && host.size == 0 ? rank : host.leader;
        host.job_rank_of[host.size] = rank;
        host.rank_of[rank] = here ? host.size++ : -1;
    }
    if (ruct_job.rank != host.leader) {
        return RUCT_OK;
    }
    ruct_error error = wanted() ? create() : RUCT_OK;
    if (error != RUCT_OK) {
        give_up(error);
        host.name[0] = '\0';
    }
    return ruct_bootstrap_put(NAME_KEY, host.name, sizeof host.name);
}

ruct_error ruct_shm_join(void)
{
    if (!wanted() || ruct_job.rank == host.leader) {
        return RUCT_OK;
    }
    size_t size;
    RUCT_TRY(ruct_bootstrap_get(host.leader, NAME_KEY, host.name, sizeof host.name, &size));
    ruct_error error = host.name[0] != '\0' ? fetch() : RUCT_OK;
    if (error != RUCT_OK) {
        give_up(error);
    }
    return RUCT_OK;
}

void ruct_shm_finish_join(void)
{
    stop_serving();
    if (ruct_arena.header != NULL &&
        atomic_load_explicit(&ruct_arena.header->joined, memory_order_acquire) != host.size) {
        ruct_shm_leave();
    }
}

void ruct_shm_log_failure(void)
{
    if (ruct_arena.header == NULL && host.failure[0] != '\0' && ruct_deaths.count == 0) {
        ruct_log("rank %d on %s: %s; this host's ranks will use UCX, which is slower",
                 ruct_job.rank, ruct_host_name(), host.failure);
    }
}

void ruct_shm_leave(void)
{
    ruct_channels_stop();
    ruct_shm_team_close_all();
    ruct_doorbell_close();
    ruct_arena_unmap();
    free(host.rank_of);
    host.rank_of = NULL;
}

int ruct_shm_rank_of(int job_rank)
{
    return ruct_arena.header != NULL ? host.rank_of[job_rank] : -1;
}

int ruct_shm_job_rank_of(int arena_rank)
{
    return host.job_rank_of[arena_rank];
}
