/* MPI_INFO_ENV: how this process was started. */
#include "base/log.h"
#include "base/settings.h"
#include "bootstrap/bootstrap.h"
#include "gpu/devices.h"
#include "mpi/info/info.h"

#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

/* From /proc, because programs may pass MPI_Init no arguments. Long ones are cut. */
static ruct_error describe_command(ruct_info *info)
{
    FILE *file = fopen("/proc/self/cmdline", "re");
    if (file == NULL) {
        return RUCT_OK;
    }
    char words[MPI_MAX_INFO_VAL] = {0};
    size_t length = fread(words, 1, sizeof words - 1, file);
    fclose(file);
    RUCT_TRY(ruct_info_set(info, "command", words));

    size_t first = strlen(words) + 1;
    for (size_t i = first; i + 1 < length; i++) {
        if (words[i] == '\0') {
            words[i] = ' ';
        }
    }
    return first < length ? ruct_info_set(info, "argv", &words[first]) : RUCT_OK;
}

/* All that is known before the job has started. */
static ruct_error describe_process(ruct_info *info)
{
    RUCT_TRY(describe_command(info));
    RUCT_TRY(ruct_info_set(info, "host", ruct_host_name()));
    struct utsname system;
    if (uname(&system) == 0) {
        RUCT_TRY(ruct_info_set(info, "arch", system.machine));
    }
    char folder[MPI_MAX_INFO_VAL];
    if (getcwd(folder, sizeof folder) != NULL) {
        RUCT_TRY(ruct_info_set(info, "wdir", folder));
    }
    return RUCT_OK;
}

ruct_error ruct_fill_info_env(int thread_level)
{
    ruct_info *info = &ruct_info_environment;
    RUCT_TRY(describe_process(info));
    RUCT_TRY(ruct_info_set_number(info, "maxprocs", ruct_job.size));
    RUCT_TRY(ruct_info_set(info, "mpi_memory_alloc_kinds", ruct_gpu_memory_kinds()));
    const char *errhandler;
    ruct_settings_initial_errhandler(&errhandler);
    RUCT_TRY(ruct_info_set(info, "mpi_initial_errhandler", errhandler));
    return ruct_info_set(info, "thread_level", ruct_thread_level_name(thread_level));
}

/* All calls must agree, so one before the job has started decides the keys of the later ones. */
static ruct_error describe_environment(ruct_info *info, const void *unused)
{
    (void)unused;
    static bool asked_early;
    const ruct_info *known = &ruct_info_environment;
    asked_early |= known->count == 0;
    if (asked_early) {
        return describe_process(info);
    }
    for (int i = 0; i < known->count; i++) {
        RUCT_TRY(ruct_info_set(info, known->entries[i].key, known->entries[i].value));
    }
    return RUCT_OK;
}

/* Like MPI_Init, it has no need of the arguments. */
int PMPI_Info_create_env(int argc, char *argv[], MPI_Info *info)
{
    (void)argc, (void)argv;
    return RUCT_CALL_ANYTIME(ruct_output_info("info", info, describe_environment, NULL));
}
