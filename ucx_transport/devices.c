#include "ucx_transport/devices.h"

#include <glob.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* UCX warns of a listed port that is down. */
static bool is_active(const char *state_file)
{
    char state[32] = "";
    FILE *file = fopen(state_file, "re");
    if (file == NULL) {
        return false;
    }
    bool active = fgets(state, sizeof state, file) != NULL && strstr(state, "ACTIVE") != NULL;
    fclose(file);
    return active;
}

char *ruct_ucx_list_devices(const char *interfaces, const char *rdma_class)
{
    char *list = NULL;
    size_t length;
    FILE *out = open_memstream(&list, &length);
    if (out == NULL) {
        return NULL;
    }
    fputs(interfaces, out);

    char pattern[PATH_MAX];
    glob_t found = {0};
    snprintf(pattern, sizeof pattern, "%s/*/ports/*/state", rdma_class);
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        char device[64];
        char port[16];
        if (is_active(found.gl_pathv[i]) && sscanf(found.gl_pathv[i] + strlen(rdma_class),
                                                   "/%63[^/]/ports/%15[^/]", device, port) == 2) {
            fprintf(out, ",%s:%s", device, port);
        }
    }
    globfree(&found);
    fclose(out);
    return list;
}
