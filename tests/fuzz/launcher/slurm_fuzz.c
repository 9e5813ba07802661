/* The input is Slurm's list of nodes and, after a NUL, its list of task counts. The first is also
 * read as a request for GPUs. */
#include "launcher/resources/slurm.h"

#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ruct_hosts hosts = {0};
    char *nodes = fuzz_text(data, size);
    const char *tasks = strlen(nodes) < size ? nodes + strlen(nodes) + 1 : NULL;
    REQUIRE(ruct_slurm_read_lists(nodes, tasks, &hosts) != RUCT_OK || hosts.count > 0);
    REQUIRE(ruct_slurm_count_gpus(nodes, false) >= 0 && ruct_slurm_count_gpus(nodes, true) >= 0);
    ruct_hosts_free(&hosts);
    free(nodes);
    return 0;
}
