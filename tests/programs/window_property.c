/* window_property SEED ROUNDS: support/window_trial.h, on every flavour of window. */
#include "support/window_trial.h"

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    for (window_flavour flavour = 0, count = window_flavours(); flavour < count; flavour++) {
        window_trial_run(flavour, &case_host_memory, &case_host_memory, strtoull(argv[1], NULL, 10),
                         (int)strtol(argv[2], NULL, 10));
    }
    return MPI_Finalize();
}
