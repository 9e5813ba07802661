/* Detects launchers that no back end supports. Running each of their processes as a singleton would
 * give wrong answers, with exit status 0. */
#include "bootstrap/backend.h"

#include "base/text.h"
#include "tracker/protocol.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* Not SLURM_NTASKS, which a batch script's one process has too. */
#define SRUN_SIZE "SLURM_STEP_NUM_TASKS"

#define USE_RUCTRUN "start the program with ructrun"
#define PASS_THE_SOCKET "let any wrapper pass on the descriptor PMI_FD, or " USE_RUCTRUN

/* The first variable that is set decides, so an inner launcher comes before an outer one. */
static const struct {
    const char *variable;
    const char *launcher;
    const char *cure;
    bool is_size; /* Otherwise the launcher does not say how many it started. */
} launchers[] = {
    {RUCT_ENV_INTEL_MPIEXEC, "Intel's mpiexec", USE_RUCTRUN, false},
    {RUCT_ENV_SIZE, "a launcher that set no " RUCT_ENV_TRACKER,
     "set " RUCT_ENV_RENDEZVOUS ", or " USE_RUCTRUN, true},
    {"OMPI_COMM_WORLD_SIZE", "Open MPI's mpirun without PMIx",
     "pass on the PMIX_ variables, or " USE_RUCTRUN, true},
    {"PMI_PORT", "a launcher that offers PMI on a port", "omit -pmi-port, or " USE_RUCTRUN, false},
    {"PMI_SIZE", "a PMI launcher whose socket it lacks", PASS_THE_SOCKET, true},
    {SRUN_SIZE, "srun without PMI", "give srun --mpi=pmi2 or --mpi=pmix, or " USE_RUCTRUN, true},
    {"PMIX_RANK", "a PMIx launcher that set no PMIX_NAMESPACE",
     "pass on the PMIX_ variables, or " USE_RUCTRUN, false},
    {"PMI_FD", "a PMI launcher whose socket it lacks", PASS_THE_SOCKET, false},
    {"ALPS_APP_PE", "aprun", USE_RUCTRUN, false},
    {"MV2_COMM_WORLD_SIZE", "MVAPICH's mpirun_rsh", USE_RUCTRUN, true},
};

/* An index into `launchers`, or -1 if none has started this process as one of several. */
static int find_launcher(void)
{
    for (int i = 0; i < (int)RUCT_LENGTH(launchers); i++) {
        const char *text = getenv(launchers[i].variable);
        long size;
        if (text != NULL && *text != '\0') {
            return launchers[i].is_size && ruct_text_to_long(text, LONG_MIN, 1, &size) ? -1 : i;
        }
    }
    return -1;
}

bool ruct_bootstrap_unsupported_mpi_launcher(void)
{
    int i = find_launcher();
    return i >= 0 && strcmp(launchers[i].variable, SRUN_SIZE) != 0;
}

ruct_error ruct_bootstrap_refuse_unsupported_launcher(void)
{
    int i = find_launcher();
    if (i < 0) {
        return RUCT_OK;
    }
    return ruct_fail(RUCT_ERR_OTHER,
                     "this process cannot join its job: it was started by %s (%s=%.32s); %s",
                     launchers[i].launcher, launchers[i].variable, getenv(launchers[i].variable),
                     launchers[i].cure);
}
