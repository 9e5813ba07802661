#include "bootstrap/host_id.h"

#include "base/hash.h"
#include "base/kernel_file.h"
#include "base/log.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define HOST_KEY "host"
#define MAP_KEY "hosts"

static uint64_t add_namespace(uint64_t hash, const char *link)
{
    char target[64] = "";
    return ruct_hash_text(hash, readlink(link, target, sizeof target - 1) > 0 ? target : NULL);
}

ruct_host_id ruct_host_id_get(void)
{
    char boot[64];
    bool known = ruct_kernel_file_read("/proc/sys/kernel/random", "boot_id", boot, sizeof boot);
    uint64_t kernel = ruct_hash_text(RUCT_HASH_START, known ? boot : ruct_host_name());
    uint64_t network = add_namespace(kernel, "/proc/self/ns/net");
    return (ruct_host_id){network, add_namespace(network, "/proc/self/ns/ipc")};
}

static ruct_error get_exactly(const ruct_bootstrap_backend *launcher, int rank, const char *key,
                              void *value, size_t size)
{
    const void *found;
    size_t found_size;
    RUCT_TRY(launcher->get(rank, key, &found, &found_size));
    if (found_size != size) {
        return ruct_fail(RUCT_ERR_VERSION, "rank %d runs another version of ructmpi", rank);
    }
    memcpy(value, found, size);
    return RUCT_OK;
}

/* `hosts` has room for one for each rank. */
static ruct_error number_hosts(const ruct_bootstrap_backend *launcher, uint64_t *hosts,
                               uint16_t *map)
{
    int count = 0;
    for (int rank = 0; rank < ruct_job.size; rank++) {
        RUCT_TRY(get_exactly(launcher, rank, HOST_KEY, &hosts[count], sizeof *hosts));
        /* Backwards, since neighbouring ranks mostly share a host. */
        int host = count - 1;
        while (host >= 0 && hosts[host] != hosts[count]) {
            host--;
        }
        map[rank] = (uint16_t)(host >= 0 ? host : count++);
    }
    return RUCT_OK;
}

/* Rank 0 alone reads every rank's host id, or the launcher would answer size * size requests. */
static ruct_error share_map(const ruct_bootstrap_backend *launcher, uint16_t *map)
{
    size_t size = (size_t)ruct_job.size;
    uint64_t own = ruct_host_id_get().host;
    RUCT_TRY(launcher->put(HOST_KEY, &own, sizeof own));
    RUCT_TRY(ruct_bootstrap_exchange());
    if (ruct_job.rank == 0) {
        uint64_t *hosts = malloc(size * sizeof *hosts);
        ruct_error error =
            hosts != NULL ? number_hosts(launcher, hosts, map) : ruct_fail_no_memory("the hosts");
        free(hosts);
        RUCT_TRY(error);
        RUCT_TRY(launcher->put(MAP_KEY, map, size * sizeof *map));
    }
    RUCT_TRY(ruct_bootstrap_exchange());
    return get_exactly(launcher, 0, MAP_KEY, map, size * sizeof *map);
}

ruct_error ruct_host_id_map_ranks(const ruct_bootstrap_backend *launcher, int **host_of)
{
    uint16_t *map = calloc((size_t)ruct_job.size, sizeof *map);
    *host_of = calloc((size_t)ruct_job.size, sizeof **host_of);
    ruct_error error = map != NULL && *host_of != NULL ? share_map(launcher, map)
                                                       : ruct_fail_no_memory("the map of hosts");
    for (int rank = 0; error == RUCT_OK && rank < ruct_job.size; rank++) {
        (*host_of)[rank] = map[rank];
        ruct_job.host_count = RUCT_MAX(ruct_job.host_count, map[rank] + 1);
    }
    ruct_job.host_of = *host_of;
    free(map);
    return error;
}
