/* windows SEED ROUNDS: support/window_trial.h, with device memory as the window, the origin or
 * both.
 */
#include "gpu/device.h"
#include "support/window_trial.h"

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    device_start();
    uint64_t seed = strtoull(argv[1], NULL, 10);
    int rounds = (int)strtol(argv[2], NULL, 10);
    const case_memory *on_device = memory_named("device"), *on_host = memory_named("host");
    window_trial_run(CREATED, on_device, on_device, seed, rounds);
    window_trial_run(CREATED, rank % 2 == 0 ? on_device : on_host, on_host, seed + 1, rounds);
    window_trial_run(DYNAMIC, on_device, memory_named("managed"), seed, rounds);
    window_trial_run(ALLOCATED, on_host, on_device, seed, rounds);
    return MPI_Finalize();
}
