/* ULFM's calls where nobody dies, under any launcher and at any size. */
#include "support/scenario.h"

#include <mpi-ext.h>

static void say(const char *what, int value)
{
    printf("%d: %s %d\n", rank, what, value);
    fflush(stdout);
}

static int is_class(int code, int expected)
{
    MPI_Error_class(code, &code);
    return code == expected;
}

static void query(MPI_Comm comm)
{
    MPI_Group group;
    int number = -1;
    EXPECT(MPIX_Comm_is_revoked(comm, &number) == MPI_SUCCESS && number == 0);
    EXPECT(MPIX_Comm_get_failed(comm, &group) == MPI_SUCCESS);
    EXPECT(MPI_Group_size(group, &number) == MPI_SUCCESS && number == 0);
    EXPECT(MPIX_Comm_ack_failed(comm, ranks, &number) == MPI_SUCCESS && number == 0);
    EXPECT(MPIX_Comm_failure_ack(comm) == MPI_SUCCESS);
    EXPECT(MPIX_Comm_failure_get_acked(comm, &group) == MPI_SUCCESS);
    EXPECT(MPI_Group_size(group, &number) == MPI_SUCCESS && number == 0);
}

static void agree(MPI_Comm comm)
{
    int flags[3] = {~(1 << rank), rank != 1, -1};
    MPI_Request requests[2];
    EXPECT(MPIX_Comm_iagree(comm, &flags[0], &requests[0]) == MPI_SUCCESS);
    EXPECT(MPIX_Comm_iagree(comm, &flags[1], &requests[1]) == MPI_SUCCESS);
    EXPECT(MPI_Waitall(2, requests, MPI_STATUSES_IGNORE) == MPI_SUCCESS);
    EXPECT(MPIX_Comm_agree(comm, &flags[2]) == MPI_SUCCESS);
    for (int i = 0; i < LENGTH(flags); i++) {
        say("agreed on", flags[i]);
    }
}

static void revoke_from_last_rank(MPI_Comm comm)
{
    int value = 0;
    if (rank == ranks - 1) {
        EXPECT(MPIX_Comm_revoke(comm) == MPI_SUCCESS);
    }
    EXPECT(is_class(MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE),
                    MPIX_ERR_REVOKED));
    EXPECT(MPIX_Comm_is_revoked(comm, &value) == MPI_SUCCESS && value == 1);
    EXPECT(is_class(MPI_Barrier(comm), MPIX_ERR_REVOKED));
    EXPECT(is_class(MPI_Send(&value, 1, MPI_INT, 0, 0, comm), MPIX_ERR_REVOKED));
    EXPECT(is_class(MPI_Send(&value, 1, MPI_INT, MPI_PROC_NULL, 0, comm), MPIX_ERR_REVOKED));
}

/* The revocation may reach a rank that is still making the communicator, or has freed the last. */
static void revoke_and_shrink(MPI_Comm parent)
{
    MPI_Comm comm, same;
    int value = 1;
    EXPECT(MPI_Comm_dup(parent, &comm) == MPI_SUCCESS);
    revoke_from_last_rank(comm);
    EXPECT(MPIX_Comm_agree(comm, &value) == MPI_SUCCESS && value == 1);
    EXPECT(MPIX_Comm_shrink(comm, &same) == MPI_SUCCESS);
    EXPECT(MPI_Comm_compare(parent, same, &value) == MPI_SUCCESS && value == MPI_CONGRUENT);
    EXPECT(MPI_Allreduce(&rank, &value, 1, MPI_INT, MPI_SUM, same) == MPI_SUCCESS);
    say("summed", value);
    query(same);
    MPI_Comm_free(&same);
    MPI_Comm_free(&comm);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    query(WORLD);
    agree(WORLD);
    for (int i = 0; i < 3; i++) {
        revoke_and_shrink(WORLD);
    }
    if (ranks > 1) {
        MPI_Comm half, inter;
        MPI_Comm_split(WORLD, rank == 0, 0, &half);
        MPI_Intercomm_create(half, 0, WORLD, rank == 0, 0, &inter);
        agree(inter);
        revoke_and_shrink(inter);
        MPI_Comm_free(&inter);
        MPI_Comm_free(&half);
    }
    return MPI_Finalize();
}
