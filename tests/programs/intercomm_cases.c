/* Intercommunicators and MPI_Comm_idup on four ranks: what is refused, what is reported, and what
 * must not be. Ranks 0 and 1 face ranks 2 and 3. */
#include "support/intercomm.h"

#include <signal.h>

static int in[8], out[8];

static void expect_refusal(int code, int expected_class, const char *cause)
{
    char text[MPI_MAX_ERROR_STRING];
    int length, found_class;
    MPI_Error_class(code, &found_class);
    MPI_Error_string(code, text, &length);
    if (found_class != expected_class || strstr(text, cause) == NULL) {
        fprintf(stderr, "rank %d: expected \"%s\", but got \"%s\"\n", rank, cause, text);
        _Exit(99);
    }
}

/* What this rank passes if the root is rank `root` of the first group. */
static int root_in_first(int root)
{
    return inter.side ? root : inter.rank == root ? MPI_ROOT : MPI_PROC_NULL;
}

static void refuse_calls_on_it(void)
{
    MPI_Comm comm = inter.comm, made;
    const char *in_place = "MPI_IN_PLACE cannot be used", *intra = "is an intercommunicator";
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    expect_refusal(MPI_Send(in, 1, MPI_INT, 2, 0, comm), MPI_ERR_RANK,
                   "remote group's ranks are 0 to 1");
    expect_refusal(MPI_Bcast(in, 1, MPI_INT, 2, comm), MPI_ERR_ROOT, "remote group, 0 to 1");
    expect_refusal(MPI_Allreduce(MPI_IN_PLACE, in, 1, MPI_INT, MPI_SUM, comm), MPI_ERR_BUFFER,
                   in_place);
    expect_refusal(MPI_Alltoall(MPI_IN_PLACE, 1, MPI_INT, in, 1, MPI_INT, comm), MPI_ERR_BUFFER,
                   in_place);
    expect_refusal(MPI_Reduce_scatter_block(MPI_IN_PLACE, in, 1, MPI_INT, MPI_SUM, comm),
                   MPI_ERR_BUFFER, in_place);
    expect_refusal(MPI_Scan(in, out, 1, MPI_INT, MPI_SUM, comm), MPI_ERR_COMM, intra);
    expect_refusal(MPI_Cart_create(comm, 1, (int[]){2}, in, 0, &made), MPI_ERR_COMM, intra);
    expect_refusal(MPI_Comm_create_group(comm, MPI_GROUP_EMPTY, 0, &made), MPI_ERR_COMM, intra);
    expect_refusal(MPI_Intercomm_merge(comm, rank == 0, &made), MPI_ERR_ARG, "gave another high");
}

static void bad_calls_are_refused(void)
{
    MPI_Comm local, made;
    MPI_Group all;
    refuse_calls_on_it();
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_split(WORLD, inter.side, 0, &local);
    expect_refusal(MPI_Comm_remote_size(WORLD, in), MPI_ERR_COMM, "not an intercommunicator");
    expect_refusal(MPI_Intercomm_create(local, 2, WORLD, 0, 0, &made), MPI_ERR_RANK,
                   "local_leader is 2");
    const char *of_leader = "failed on the local leader";
    expect_refusal(MPI_Intercomm_create(local, 0, WORLD, 4, 0, &made), MPI_ERR_RANK,
                   inter.rank == 0 ? "remote_leader is 4" : of_leader);
    expect_refusal(MPI_Intercomm_create(local, 0, WORLD, rank | 1, 0, &made), MPI_ERR_RANK,
                   inter.rank == 0 ? "must be disjoint" : of_leader);
    expect_refusal(MPI_Intercomm_create(local, 0, MPI_COMM_NULL, 0, 0, &made), MPI_ERR_COMM,
                   inter.rank == 0 ? "peer_comm is MPI_COMM_NULL" : of_leader);
    MPI_Comm_free(&local);

    /* This call raises on its own handler. */
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_group(WORLD, &all);
    expect_refusal(MPI_Intercomm_create_from_groups(all, 0, all, 0, "", MPI_INFO_NULL,
                                                    MPI_ERRORS_RETURN, &made),
                   MPI_ERR_GROUP, "is in both groups");
    MPI_Group_free(&all);
}

static void leaders_may_meet_on_an_intercommunicator(void)
{
    MPI_Comm pair;
    int partner;
    MPI_Intercomm_create(MPI_COMM_SELF, 0, inter.comm, 1 - inter.rank, 0, &pair);
    MPI_Allreduce(&rank, &partner, 1, MPI_INT, MPI_SUM, pair);
    EXPECT(partner == 3 - rank);
    MPI_Comm_free(&pair);
}

/* Ranks 1 and 2 wait for each other's messages with both duplicates unfinished. */
static void duplicates_need_not_be_waited_for_in_order(void)
{
    MPI_Comm made[2];
    MPI_Request requests[2];
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    if (rank == 2) {
        MPI_Recv(in, 1, MPI_INT, 1, 0, WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Comm_idup(inter.side ? WORLD : inter.comm, &made[inter.side], &requests[0]);
    MPI_Comm_idup(inter.side ? inter.comm : WORLD, &made[!inter.side], &requests[1]);
    if (rank == 1) {
        expect_refusal(MPI_Barrier(made[0]), MPI_ERR_COMM, "wait for the request of MPI_Comm_idup");
        EXPECT(MPI_Comm_set_errhandler(made[0], MPI_ERRORS_RETURN) == MPI_SUCCESS);
        MPI_Ssend(in, 1, MPI_INT, 2, 0, WORLD);
    }
    for (int i = 1; i >= 0; i--) {
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    }
    for (int i = 0; i < 2; i++) {
        MPI_Allreduce(&rank, out, 1, MPI_INT, MPI_SUM, made[i]);
        EXPECT(out[0] == (i == 1 ? 6 : inter.side ? 1 : 5));
        MPI_Comm_free(&made[i]);
    }
}

static int refuse_to_copy(MPI_Comm comm, int key, void *state, void *value, void *copy, int *keep)
{
    (void)comm, (void)key, (void)state, (void)value, (void)copy, (void)keep;
    return MPI_ERR_INTERN;
}

static void a_failed_copy_leaves_no_rank_waiting(void)
{
    MPI_Comm made;
    MPI_Request request;
    int key;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_create_keyval(refuse_to_copy, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    if (rank == 0) {
        MPI_Comm_set_attr(WORLD, key, NULL);
        EXPECT(MPI_Comm_idup(WORLD, &made, &request) == MPI_ERR_INTERN && made == MPI_COMM_NULL);
        MPI_Comm_delete_attr(WORLD, key);
    } else {
        MPI_Comm_idup(WORLD, &made, &request);
        EXPECT(MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS);
        MPI_Comm_free(&made);
    }
    MPI_Comm_free_keyval(&key);
    MPI_Barrier(WORLD);
}

static void disconnect_ends_freed_requests(void)
{
    static int sent[1 << 18], received[1 << 18];
    MPI_Comm comm;
    MPI_Request request;
    MPI_Comm_dup(inter.comm, &comm);
    sent[LENGTH(sent) - 1] = rank + 1;
    MPI_Isend(sent, LENGTH(sent), MPI_INT, inter.rank, 0, comm, &request);
    MPI_Request_free(&request);
    MPI_Irecv(received, LENGTH(sent), MPI_INT, inter.rank, 0, comm, &request);
    MPI_Request_free(&request);
    MPI_Comm_disconnect(&comm);
    EXPECT(received[LENGTH(sent) - 1] == (rank ^ 2) + 1);
}

/* The launcher compares the journals while ranks wait, and rank 1 is calls ahead by then. */
static void legal_differences_are_not_reported(void)
{
    int sent = 1 + inter.side, received = 2 - inter.side;
    MPI_Allgather(in, sent, MPI_INT, out, received, MPI_INT, inter.comm);
    MPI_Reduce_scatter(in, out, inter.side ? (int[]){1, 3} : (int[]){4, 0}, MPI_INT, MPI_SUM,
                       inter.comm);
    MPI_Bcast(in, 1, MPI_INT, root_in_first(1), inter.comm);
    nap(rank == 0 ? 1000 : 0);
    for (int count = 1; count <= 4; count++) {
        MPI_Bcast(in, rank == 1 ? 0 : count, MPI_INT, root_in_first(0), inter.comm);
    }
    MPI_Barrier(inter.comm);
}

static void all_legal(void)
{
    leaders_may_meet_on_an_intercommunicator();
    duplicates_need_not_be_waited_for_in_order();
    a_failed_copy_leaves_no_rank_waiting();
    disconnect_ends_freed_requests();
    legal_differences_are_not_reported();
    bad_calls_are_refused();
}

static void other_root(void)
{
    MPI_Bcast(in, 1, MPI_INT, root_in_first(inter.side), inter.comm);
    MPI_Barrier(inter.comm);
}

static void other_count(void)
{
    MPI_Gather(in, rank == 3 ? 1 : 2, MPI_INT, out, 2, MPI_INT, root_in_first(0), inter.comm);
    MPI_Barrier(inter.comm);
}

static void no_root(void)
{
    MPI_Bcast(in, 1, MPI_INT, 0, inter.comm);
}

static void other_way_round(void)
{
    MPI_Alltoall(in, 1, MPI_INT, out, 2, MPI_INT, inter.comm);
}

static void other_op(void)
{
    MPI_Allreduce(in, out, 1, MPI_INT, inter.side ? MPI_MAX : MPI_SUM, inter.comm);
}

/* Rank 0 waits for remote rank 1, and ranks 1 and 2 give different tags. */
static void stall(void)
{
    MPI_Comm made;
    if (rank == 0) {
        MPI_Recv(in, 1, MPI_INT, 1, 5, inter.comm, MPI_STATUS_IGNORE);
    } else if (rank < 3) {
        MPI_Intercomm_create(MPI_COMM_SELF, 0, WORLD, 3 - rank, rank, &made);
    }
    MPI_Barrier(inter.comm);
}

static void death(void)
{
    MPI_Comm made;
    MPI_Request request;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(inter.comm, MPI_ERRORS_RETURN);
    MPI_Barrier(WORLD);
    if (rank == 3) {
        nap(100);
        raise(SIGKILL);
    }
    MPI_Comm_idup(inter.comm, &made, &request);
    EXPECT(MPI_Allreduce(in, out, 1, MPI_INT, MPI_SUM, inter.comm) != MPI_SUCCESS);
    EXPECT(MPI_Wait(&request, MPI_STATUS_IGNORE) != MPI_SUCCESS);
    if (rank == 0) {
        EXPECT(MPI_Recv(in, 1, MPI_INT, 1, 0, inter.comm, MPI_STATUS_IGNORE) != MPI_SUCCESS);
    }
    puts("saved");
}

int main(int argc, char **argv)
{
    static const scenario cases[] = {
        SCENARIO(all_legal),       SCENARIO(other_root), SCENARIO(other_count), SCENARIO(no_root),
        SCENARIO(other_way_round), SCENARIO(other_op),   SCENARIO(stall),       SCENARIO(death)};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    intercomm_open(2);
    scenario_find(argv[1], cases, LENGTH(cases))->run();
    MPI_Comm_free(&inter.comm);
    MPI_Finalize();
    return 0;
}
