#include "launcher/resources/hosts.h"

#include "support/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ruct_hosts hosts = {0};
    char *text = fuzz_text(data, size);
    REQUIRE(ruct_hosts_read_list(text, &hosts) != RUCT_PENDING);
    REQUIRE(ruct_hosts_read_text(text, size, "file", &hosts) != RUCT_PENDING);
    for (int i = 0; i < hosts.count; i++) {
        const char *name = hosts.list[i].name;
        REQUIRE(name[0] != '-' && strpbrk(name, " \t\n'\"$;`,") == NULL && hosts.list[i].slots > 0);
    }
    ruct_hosts_free(&hosts);
    free(text);
    return 0;
}
