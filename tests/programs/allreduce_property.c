/* allreduce_property SEED ROUNDS [serial]: random calls of MPI_Allreduce on host memory.
 *
 * With `serial`, sums and products must also be rounded as in a loop over the ranks.
 */
#include "support/allreduce_cases.h"

int main(int argc, char **argv)
{
    if (argc < 3) {
        fprintf(stderr, "usage: %s SEED ROUNDS [serial]\n", argv[0]);
        return 2;
    }
    MPI_Init(&argc, &argv);
    case_plan plan = {.seed = strtoull(argv[1], NULL, 10),
                      .rounds = (int)strtol(argv[2], NULL, 10),
                      .largest_log2 = 22,
                      .serial_order = argc > 3,
                      .send_memory = &case_host_memory,
                      .receive_memory = &case_host_memory};
    case_run_all(&plan);
    int rank;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0) {
        printf("%d cases agree\n", plan.rounds);
    }
    return MPI_Finalize();
}
