/* Short Allreduces in which each rank in turn is late, or must run as a task. */
#include "support/scenario.h"

enum {
    COUNT_MAX = 8193
};

static void sum(int count, int round, MPI_Datatype type, MPI_Comm comm)
{
    static int in[COUNT_MAX + 1];
    static int out[COUNT_MAX + 1];
    for (int i = 0; i <= count; i++) {
        in[i] = out[i] = (round + i) << rank;
    }
    MPI_Allreduce(round % 2 ? MPI_IN_PLACE : in, out, count, type, MPI_SUM, comm);
    for (int i = 0; i < count; i++) {
        EXPECT(out[i] == (round + i) * ((1 << ranks) - 1));
    }
    EXPECT(out[count] == (round + count) << rank);
}

static void mix_the_paths(void)
{
    static const int counts[] = {1, 12, 28, 29, 128, 1024, COUNT_MAX - 1, COUNT_MAX};
    MPI_Datatype derived;
    MPI_Type_contiguous(1, MPI_INT, &derived);
    MPI_Type_commit(&derived);
    for (int round = 0; round < 4 * ranks; round++) {
        int is_odd_one = round / 4 == rank;
        for (int i = 0; i < LENGTH(counts); i++) {
            if (is_odd_one && round % 4 < 2) {
                nap(1);
            }
            sum(counts[i], round, is_odd_one && round % 4 >= 2 ? derived : MPI_INT, WORLD);
        }
    }
    MPI_Type_free(&derived);
}

/* A Bcast may leave its last step unseen, and an Ibarrier is a task that must go first. */
static void follow_unfinished_calls(void)
{
    for (int round = 0; round < 4 * ranks; round++) {
        int value = rank;
        MPI_Request request;
        MPI_Bcast(&value, 1, MPI_INT, round % ranks, WORLD);
        sum(40, round, MPI_INT, WORLD);
        MPI_Ibarrier(WORLD, &request);
        sum(2, round, MPI_INT, WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE); // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
        EXPECT(value == round % ranks);
    }
}

int main(int argc, char **argv)
{
    static const scenario all[] = {SCENARIO(mix_the_paths), SCENARIO(follow_unfinished_calls)};
    scenario_run(argc > 1 ? argv[1] : NULL, MPI_THREAD_SINGLE, all, LENGTH(all));
    return 0;
}
