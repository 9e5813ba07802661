/* A rankfile, with its hosts and slots; and the same bytes as each kind of list of CPUs. */
#include "launcher/resources/cpu_lists.h"
#include "launcher/resources/mapping.h"

#include "support/fuzz.h"

static hwloc_topology_t two_sockets(void)
{
    static hwloc_topology_t topology;
    if (topology == NULL) {
        setenv("HWLOC_SYNTHETIC", "package:2 core:4 pu:2", 1);
        REQUIRE(ruct_topology_load(false, &topology) == RUCT_OK);
    }
    return topology;
}

static void check(ruct_error error, hwloc_bitmap_t cpus)
{
    REQUIRE(error != RUCT_OK || !hwloc_bitmap_iszero(cpus));
    REQUIRE(hwloc_bitmap_isincluded(cpus, hwloc_topology_get_topology_cpuset(two_sockets())));
    hwloc_bitmap_zero(cpus);
}

static void follow(const ruct_rankfile *rankfile, hwloc_bitmap_t cpus)
{
    ruct_hosts hosts = {0};
    int *host_of = calloc((size_t)rankfile->count, sizeof *host_of);
    REQUIRE(host_of != NULL);
    bool found =
        ruct_mapping_follow_rankfile(rankfile, &hosts, rankfile->count, host_of) == RUCT_OK;
    for (int rank = 0; rank < rankfile->count; rank++) {
        REQUIRE(!found || (host_of[rank] >= 0 && host_of[rank] < hosts.count));
        const char *slots = rankfile->entries[rank].slots;
        check(ruct_cpu_list_add_slots(two_sockets(), RUCT_LEVEL_CORE, slots, cpus), cpus);
    }
    free(host_of);
    ruct_hosts_free(&hosts);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    ruct_rankfile rankfile = {0};
    if (ruct_rankfile_parse(text, "file", &rankfile) == RUCT_OK) {
        follow(&rankfile, cpus);
    }
    check(ruct_cpu_list_add_slots(two_sockets(), RUCT_LEVEL_HWTHREAD, text, cpus), cpus);
    check(ruct_cpu_list_add_part(two_sockets(), RUCT_LEVEL_CORE, text, 1, 2, cpus), cpus);
    check(ruct_cpu_list_add_group(two_sockets(), text, 3, cpus), cpus);
    ruct_rankfile_free(&rankfile);
    hwloc_bitmap_free(cpus);
    free(text);
    return 0;
}
