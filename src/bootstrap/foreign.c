/* Launchers that we recognise and cannot serve. Taking each of their processes for a job of one
 * rank would give wrong answers, and exit 0. */
#include "bootstrap/backend.h"

#include "base/text.h"
#include "tracker/protocol.h"

#include <limits.h>
#include <stdlib.h>

/* The first variable that is set decides, so an inner launcher comes before an outer one. */
static const struct {
    const char *variable;
    const char *launcher;
    bool is_size; /* Otherwise the launcher does not say how many it started. */
} signs[] = {
    {RUCT_ENV_SIZE, "a launcher that set no " RUCT_ENV_TRACKER, true},
    {"OMPI_COMM_WORLD_SIZE", "Open MPI's mpirun", true},
    {"PMI_SIZE", "another MPI's mpiexec, or srun", true},
    /* Not SLURM_NTASKS, which a batch script's one process has too. */
    {"SLURM_STEP_NUM_TASKS", "srun", true},
    {"PMIX_RANK", "a PMIx launcher", false},
    {"PMI_FD", "a PMI launcher", false},
    {"PMI_PORT", "a PMI launcher", false},
};

ruct_status ruct_bootstrap_refuse_foreign_launcher(void)
{
    for (size_t i = 0; i < RUCT_LENGTH(signs); i++) {
        const char *text = getenv(signs[i].variable);
        long size;
        if (text == NULL || *text == '\0') {
            continue;
        }
        if (signs[i].is_size && ruct_text_to_long(text, LONG_MIN, 1, &size)) {
            return RUCT_OK;
        }
        return ruct_fail(RUCT_ERR_OTHER,
                         "this process was started by %s (%s=%.32s), whose job ructmpi cannot "
                         "join; start the program with ructrun",
                         signs[i].launcher, signs[i].variable, text);
    }
    return RUCT_OK;
}
