#include "ucx_transport/devices.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool begins_with_line(const char *path, const char *wanted)
{
    char line[32] = "";
    FILE *file = fopen(path, "re");
    if (file == NULL) {
        return false;
    }
    bool found = fgets(line, sizeof line, file) != NULL && strcmp(line, wanted) == 0;
    fclose(file);
    return found;
}

static glob_t find_under(const char *rdma_class, const char *files)
{
    char pattern[PATH_MAX];
    glob_t found = {0};
    if (rdma_class != NULL) {
        snprintf(pattern, sizeof pattern, "%s/%s", rdma_class, files);
        glob(pattern, 0, NULL, &found);
    }
    return found;
}

static bool is_listed(const char *list, const char *name, size_t name_length)
{
    for (const char *item = list; *item != '\0'; item += *item == ',') {
        size_t length = strcspn(item, ",");
        if (length == name_length && strncmp(item, name, length) == 0) {
            return true;
        }
        item += length;
    }
    return false;
}

static bool allows(const char *configured, const char *port)
{
    bool excludes = configured[0] == '^';
    return strcmp(configured, "all") == 0 ||
           is_listed(configured + excludes, port, strlen(port)) != excludes;
}

/* Prints those that the user has named, or that the site does not leave out. `out` may be NULL. */
static size_t print_interfaces(const ruct_ucx_devices *devices, FILE *out)
{
    bool takes_all = devices->interfaces_are_named || devices->configured[0] != '^';
    size_t count = 0;
    for (const char *item = devices->interfaces; *item != '\0'; item += *item == ',') {
        size_t length = strcspn(item, ",");
        if (takes_all || !is_listed(devices->configured + 1, item, length)) {
            if (out != NULL) {
                fprintf(out, "%s%.*s", count > 0 ? "," : "", (int)length, item);
            }
            count++;
        }
        item += length;
    }
    return count;
}

bool ruct_ucx_keeps_configured_devices(const ruct_ucx_devices *devices)
{
    const char *configured = devices->configured;
    if (configured[0] == '^') {
        return print_interfaces(devices, NULL) == 0;
    }
    return strcmp(configured, "all") != 0 && !devices->interfaces_are_named &&
           (devices->rdma_class != NULL || strchr(configured, ':') == NULL);
}

char *ruct_ucx_list_devices(const ruct_ucx_devices *devices)
{
    char *list = NULL;
    size_t length;
    FILE *out = open_memstream(&list, &length);
    if (out == NULL) {
        return NULL;
    }
    print_interfaces(devices, out);

    glob_t states = find_under(devices->rdma_class, "*/ports/*/state");
    for (size_t i = 0; i < states.gl_pathc; i++) {
        char device[64], number[16], port[sizeof device + sizeof number];
        if (begins_with_line(states.gl_pathv[i], "4: ACTIVE\n") &&
            sscanf(states.gl_pathv[i] + strlen(devices->rdma_class), "/%63[^/]/ports/%15[^/]",
                   device, number) == 2) {
            snprintf(port, sizeof port, "%s:%s", device, number);
            if (allows(devices->configured, port)) {
                fprintf(out, ",%s", port);
            }
        }
    }
    globfree(&states);
    fclose(out);
    return list;
}

bool ruct_ucx_allows_rdma(const char *transports)
{
    static const char others[] = "tcp,self,sm,shm,mm,sysv,posix,cma,cuda,cuda_copy,cuda_ipc";
    for (const char *item = transports; item != NULL && *item != '\0'; item += *item == ',') {
        size_t length = strcspn(item, ",");
        if (!is_listed(others, item, length)) {
            return true;
        }
        item += length;
    }
    return transports == NULL;
}

bool ruct_ucx_finds_efa(const char *rdma_class)
{
    glob_t events = find_under(rdma_class, "*/device/uevent");
    bool found = false;
    for (size_t i = 0; i < events.gl_pathc; i++) {
        found |= begins_with_line(events.gl_pathv[i], "DRIVER=efa\n");
    }
    globfree(&events);
    return found;
}
