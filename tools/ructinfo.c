/* ructinfo: what this build of ructmpi is, what it finds on this host, and what it can do. */
#include "base/settings.h"
#include "gpu/devices.h"
#include "reduce/reduce.h"
#include "tools/inspect.h"
#include "ucx_transport/transport.h"

#include <mpi.h>

#include <hwloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LINE_WIDTH = 80
};

/* From src/mpi/api/functions.txt: each chapter's title, after a '#', then its supported names. */
static const char *const supported[] = {
#include "supported.inc"
};

static ruct_error print_cpus(void)
{
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) != 0) {
        return ruct_fail_errno(RUCT_ERR_SYSTEM, "hwloc did not start");
    }
    ruct_error error = RUCT_OK;
    hwloc_bitmap_t allowed = hwloc_bitmap_alloc();
    if (!allowed || hwloc_topology_load(topology) != 0 ||
        hwloc_get_cpubind(topology, allowed, HWLOC_CPUBIND_PROCESS) != 0) {
        error = ruct_fail_errno(RUCT_ERR_SYSTEM, "hwloc could not read this host's CPUs");
    } else {
        hwloc_obj_t package = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PACKAGE, 0);
        const char *model = package ? hwloc_obj_get_info_by_name(package, "CPUModel") : NULL;
        char list[256];
        hwloc_bitmap_list_snprintf(list, sizeof list, allowed);
        printf("CPU model: %s\n", model ? model : "unknown");
        printf("CPUs: %d (cores: %d, sockets: %d, NUMA nodes: %d); this process may use %s\n",
               hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PU),
               hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_CORE),
               hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_PACKAGE),
               hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_NUMANODE), list);
    }
    hwloc_bitmap_free(allowed);
    hwloc_topology_destroy(topology);
    return error;
}

static ruct_error print_kernels(void)
{
    ruct_reduce_init();
    printf("Reduction kernels: %s\n", ruct_reduce_set_name());
    return RUCT_OK;
}

static ruct_error print_transports(void)
{
    /* The links depend on the settings; print_settings reports a bad one. */
    bool with_cuda = ruct_settings_load() == RUCT_OK && ruct_gpu_is_supported();
    bool through_ucx = false;
    RUCT_TRY(ruct_ucx_describe(stdout, with_cuda, &through_ucx));
    ruct_gpu_describe(stdout, through_ucx);
    return RUCT_OK;
}

static void print_setting(const ruct_setting *setting)
{
    const char *value = getenv(setting->name);
    printf("  %s=%s (default: %s", setting->name, value && *value ? value : setting->fallback,
           *setting->fallback ? setting->fallback : "none");
    for (size_t i = 0; setting->choices && setting->choices[i]; i++) {
        printf("%s%s", i == 0 ? "; one of " : ", ", setting->choices[i]);
    }
    printf(")\n      %s\n", setting->help);
}

static ruct_error print_settings(void)
{
    size_t count;
    const ruct_setting *table = ruct_settings_table(&count);
    printf("\nSettings, as the environment has them now:\n");
    for (size_t i = 0; i < count; i++) {
        if (table[i].kind != RUCT_SETTING_LAUNCHER) {
            print_setting(&table[i]);
        }
    }
    /* Without their values: one is a secret, and this output ends up in bug reports. */
    printf("\nFor joining a job, shown without their values:\n");
    for (size_t i = 0; i < count; i++) {
        if (table[i].kind == RUCT_SETTING_LAUNCHER) {
            printf("  %s\n      %s\n", table[i].name, table[i].help);
        }
    }
    fflush(stdout);
    ruct_settings_warn_unknown();
    return ruct_settings_load();
}

static ruct_error print_functions(void)
{
    printf("\nSupported functions; any other raises MPI_ERR_UNSUPPORTED_OPERATION:");
    int column = 0;
    for (size_t i = 0; i < RUCT_LENGTH(supported); i++) {
        if (supported[i][0] == '#') {
            printf("\n  %s:", supported[i] + 1);
            column = LINE_WIDTH;
            continue;
        }
        if (column + (int)strlen(supported[i]) >= LINE_WIDTH) {
            column = printf("\n     ") - 1;
        }
        column += printf(" %s", supported[i]);
    }
    printf("\n");
    return RUCT_OK;
}

static void print_help(void)
{
    printf(
        "Usage: ructinfo [PROGRAM | --version | --help]\n"
        "Prints ructmpi's version, the CPUs, transports and GPUs that it finds on this host,\n"
        "its settings, and the MPI functions that it supports. Given a program or a library, it\n"
        "says instead whether that will run, its ABI, and the unsupported functions it imports.\n");
}

int main(int argc, char **argv)
{
    const char *option = argc > 1 ? argv[1] : NULL;
    if (option && strcmp(option, "--version") == 0) {
        printf("ructinfo (ructmpi) %s\n", RUCT_VERSION);
        return EXIT_SUCCESS;
    }
    if (option && (strcmp(option, "--help") == 0 || strcmp(option, "-h") == 0)) {
        print_help();
        return EXIT_SUCCESS;
    }
    if (option && argc == 2 && option[0] != '-') {
        if (ruct_inspect(option, supported, RUCT_LENGTH(supported)) != RUCT_OK) {
            fflush(stdout);
            fprintf(stderr, "ructinfo: %s\n", ruct_error_message());
            return EXIT_FAILURE;
        }
        return EXIT_SUCCESS;
    }
    if (option) {
        fprintf(stderr, "ructinfo: unknown argument %s; see ructinfo --help\n", argv[argc - 1]);
        return 2;
    }

    printf("ructmpi %s: MPI %d.%d, standard ABI %d.%d\n", RUCT_VERSION, MPI_VERSION, MPI_SUBVERSION,
           MPI_ABI_VERSION, MPI_ABI_SUBVERSION);

    /* People run this when something is wrong, so one part's failure does not hide the others. */
    ruct_error (*const parts[])(void) = {print_cpus, print_kernels, print_transports,
                                         print_settings, print_functions};
    int result = EXIT_SUCCESS;
    for (size_t i = 0; i < RUCT_LENGTH(parts); i++) {
        ruct_error error = parts[i]();
        fflush(stdout);
        if (error != RUCT_OK) {
            fprintf(stderr, "ructinfo: %s\n", ruct_error_message());
            result = EXIT_FAILURE;
        }
    }
    return result;
}
