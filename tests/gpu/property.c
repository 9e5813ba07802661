/* property SEED ROUNDS SEND RECEIVE [serial]: random calls of MPI_Allreduce on these kinds of
 * memory.
 *
 * A kind is device, managed, pool, vmm, pinned or host. A rank with only host memory never starts
 * CUDA. With `serial`, sums and products must also be rounded as in a loop over the ranks.
 */
#include "gpu/device.h"

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    REQUIRE(argc >= 5);
    case_plan plan = {.seed = strtoull(argv[1], NULL, 10),
                      .rounds = (int)strtol(argv[2], NULL, 10),
                      .largest_log2 = 21,
                      .serial_order = argc > 5,
                      .send_memory = memory_named(argv[3]),
                      .receive_memory = memory_named(argv[4])};
    bool on_host =
        plan.send_memory == &case_host_memory && plan.receive_memory == &case_host_memory;
    if (!on_host) {
        device_start();
    }
    case_run_all(&plan);

    int count;
    REQUIRE(!on_host || cuDeviceGetCount(&count) == CUDA_ERROR_NOT_INITIALIZED);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        printf("%d cases agree\n", plan.rounds);
    }
    return MPI_Finalize();
}
