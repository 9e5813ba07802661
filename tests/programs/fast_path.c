/* On two ranks: rank 0 makes blocking Allreduces, whose path test_fast_path.py watches.
 *
 * Whether such a call must wait does not depend on timing, as rank 1 starts an MPI_Iallreduce and
 * only then tells rank 0 to go. The standard does not let the two forms match, but ructmpi does.
 */
#include "support/scenario.h"

enum {
    LONGEST = 8192 /* The ints in 32 KiB. */
};

static int in[2 * LONGEST];
static int out[2 * LONGEST];

/* The message is not empty, so that the library has looked for CUDA before the first Allreduce. */
static void go_ahead(int from)
{
    int token = 0;
    if (rank == from) {
        MPI_Send(&token, 1, MPI_INT, 1 - from, 0, WORLD);
    } else {
        MPI_Recv(&token, 1, MPI_INT, from, 0, WORLD, MPI_STATUS_IGNORE);
    }
}

static void reduce_after_the_peer(const void *input, int count, MPI_Datatype type, MPI_Op op)
{
    in[0] = out[0] = rank + 1;
    go_ahead(0);
    if (rank == 0) {
        go_ahead(1);
        MPI_Allreduce(input, out, count, type, op, WORLD);
    } else {
        MPI_Request request;
        MPI_Iallreduce(input, out, count, type, op, WORLD, &request);
        go_ahead(1);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    EXPECT(out[0] == 3);
}

static void one_int(void)
{
    reduce_after_the_peer(in, 1, MPI_INT, MPI_SUM);
}

static void within_the_limits(void)
{
    one_int();
    reduce_after_the_peer(MPI_IN_PLACE, 1, MPI_INT, MPI_SUM);
    reduce_after_the_peer(in, LONGEST, MPI_INT, MPI_SUM);
}

static void too_long(void)
{
    reduce_after_the_peer(in, LONGEST + 1, MPI_INT, MPI_SUM);
}

static void with_gaps(void)
{
    MPI_Datatype every_other;
    MPI_Type_vector(2, 1, 2, MPI_INT, &every_other);
    MPI_Type_commit(&every_other);
    reduce_after_the_peer(in, 1, every_other, MPI_SUM);
    MPI_Type_free(&every_other);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the standard fixes the types. */
static void add_one_int(void *left, void *right, int *count, MPI_Datatype *type)
{
    (void)count, (void)type;
    *(int *)right += *(int *)left;
}

static void user_op(void)
{
    MPI_Op op;
    MPI_Op_create(add_one_int, 1, &op);
    reduce_after_the_peer(in, 1, MPI_INT, op);
    MPI_Op_free(&op);
}

/* Only time can make a peer late for a blocking call, so there are several tries. */
static void reduce_before_the_peer(int behind_a_barrier)
{
    for (int round = 0; round < 5; round++) {
        MPI_Request request = MPI_REQUEST_NULL;
        go_ahead(0);
        nap(100L * rank);
        if (behind_a_barrier) {
            MPI_Ibarrier(WORLD, &request);
        }
        in[0] = rank + 1;
        MPI_Allreduce(in, out, 1, MPI_INT, MPI_SUM, WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE); // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
        EXPECT(out[0] == 3);
    }
}

static void late_peer(void)
{
    reduce_before_the_peer(0);
}

static void behind_a_pending_call(void)
{
    reduce_before_the_peer(1);
}

int main(int argc, char **argv)
{
    static const scenario all[] = {SCENARIO(one_int),
                                   SCENARIO(within_the_limits),
                                   SCENARIO(too_long),
                                   SCENARIO(with_gaps),
                                   SCENARIO(user_op),
                                   SCENARIO(late_peer),
                                   SCENARIO(behind_a_pending_call)};
    scenario_run(argc > 1 ? argv[1] : NULL, MPI_THREAD_SINGLE, all, LENGTH(all));
    return 0;
}
