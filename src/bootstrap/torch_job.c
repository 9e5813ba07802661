#include "bootstrap/torch_job.h"

#include "base/process.h"
#include "base/text.h"
#include "bootstrap/backend.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Any other launcher sets one of these anew for its processes. */
static const char *const launcher_variables[] = {
    RUCT_ENV_TRACKER, "PMIX_NAMESPACE",       "PMI_RANK",           "PMI_PORT", "SLURM_STEP_ID",
    "ALPS_APP_PE",    "OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK"};

static bool is_set(const char *name)
{
    const char *text = getenv(name);
    return text != NULL && *text != '\0';
}

bool ruct_torch_job_is_announced(void)
{
    long size;
    return is_set(RUCT_ENV_TORCH_RANK) && is_set(RUCT_ENV_TORCH_SIZE) &&
           !ruct_text_to_long(getenv(RUCT_ENV_TORCH_SIZE), LONG_MIN, 1, &size);
}

typedef struct {
    bool under_torchrun;
    size_t shared; /* How many of launcher_variables it has, with the values that we have. */
} ancestor_variables;

/* What the process was started with; nothing, if that is hidden from us. */
static ancestor_variables read_variables(pid_t pid)
{
    ancestor_variables found = {0};
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/environ", pid);
    FILE *file = fopen(path, "re");
    if (file == NULL) {
        return found;
    }
    char *entry = NULL;
    size_t capacity = 0;
    while (getdelim(&entry, &capacity, '\0', file) > 0) {
        char *value = entry;
        const char *name = strsep(&value, "=");
        found.under_torchrun |= strcmp(name, RUCT_ENV_TORCHRUN_JOB) == 0;
        for (size_t i = 0; value != NULL && i < RUCT_LENGTH(launcher_variables); i++) {
            const char *ours = strcmp(name, launcher_variables[i]) == 0 ? getenv(name) : NULL;
            found.shared += ours != NULL && strcmp(ours, value) == 0;
        }
    }
    free(entry);
    fclose(file);
    return found;
}

/* torchrun is the nearest ancestor without the variable that it gives its workers. If it has the
 * other launchers' variables too, they started it, as in `srun torchrun`. */
static bool other_launchers_are_outside(void)
{
    size_t ours = 0;
    for (size_t i = 0; i < RUCT_LENGTH(launcher_variables); i++) {
        ours += getenv(launcher_variables[i]) != NULL;
    }
    if (ours == 0) {
        return true;
    }
    ruct_process ancestor = {.parent = getppid()};
    ancestor_variables theirs;
    do {
        theirs = read_variables(ancestor.parent);
    } while (theirs.under_torchrun && ruct_process_read(ancestor.parent, &ancestor));
    return theirs.shared >= ours;
}

bool ruct_torch_job_is_innermost(void)
{
    /* No launcher sets these in this way: the user has said how the workers meet. */
    bool by_hand =
        is_set(RUCT_ENV_RENDEZVOUS) || (is_set(RUCT_ENV_TRACKER) && !is_set(RUCT_ENV_APPNUM));
    return getenv(RUCT_ENV_TORCHRUN_JOB) != NULL && is_set(RUCT_ENV_TORCH_RANK) &&
           is_set(RUCT_ENV_TORCH_SIZE) && !by_hand && other_launchers_are_outside();
}
