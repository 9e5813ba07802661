/* The input is read as --host, as LSF's list, as a hostfile and as Grid Engine's. */
#include "launcher/resources/job_hosts.h"

#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ruct_hosts hosts = {0};
    char *text = fuzz_text(data, size);
    char *copy = fuzz_text(data, size);
    REQUIRE(ruct_hosts_read_list(text, &hosts) != RUCT_PENDING);
    REQUIRE(ruct_scheduler_read_lsf_list(text, &hosts) != RUCT_PENDING);
    REQUIRE(ruct_hosts_read_text(RUCT_HOSTFILE_PLAIN, text, "file", &hosts) != RUCT_PENDING);
    REQUIRE(ruct_hosts_read_text(RUCT_HOSTFILE_GRID_ENGINE, copy, "file", &hosts) != RUCT_PENDING);
    ruct_hosts_drop_unusable(&hosts);
    for (int i = 0; i < hosts.count; i++) {
        const char *name = hosts.list[i].name;
        REQUIRE(name[0] != '-' && strpbrk(name, " \t\n'\"$;`,") == NULL && hosts.list[i].slots > 0);
        REQUIRE(ruct_hosts_find(&hosts, name) == i);
    }
    ruct_hosts_free(&hosts);
    free(text);
    free(copy);
    return 0;
}
