/* Intercommunicators: making them, messages and collectives on them; and MPI_Comm_idup. */
#include "compat.h"

enum {
    RANKS_MAX = 8,
    ITEMS = 8 * RANKS_MAX * RANKS_MAX,
};

/* Every third rank is in the second group. */
static int side;
static int rank, size, remote_size;

static void show_group(const char *what, MPI_Group group)
{
    int count, ranks[RANKS_MAX] = {0, 1, 2, 3, 4, 5, 6, 7}, in_world[RANKS_MAX], digits = 0;
    MPI_Group world;
    MUST(MPI_Comm_group(MPI_COMM_WORLD, &world));
    MUST(MPI_Group_size(group, &count));
    MUST(MPI_Group_translate_ranks(group, count, ranks, world, in_world));
    for (int i = 0; i < count; i++) {
        digits = 10 * digits + in_world[i];
    }
    say("  %s: %0*d", what, count, digits);
    MUST(MPI_Group_free(&group));
    MUST(MPI_Group_free(&world));
}

static void show_and_free(const char *what, MPI_Comm *comm, MPI_Comm original)
{
    if (*comm == MPI_COMM_NULL) {
        say("%s: left out", what);
        return;
    }
    int inter, own, sum, relation;
    MPI_Group group;
    MUST(MPI_Comm_test_inter(*comm, &inter));
    MUST(MPI_Comm_rank(*comm, &own));
    MUST(MPI_Comm_compare(*comm, original, &relation));
    MUST(MPI_Allreduce(&world_rank, &sum, 1, MPI_INT, MPI_SUM, *comm));
    say("%s: inter %d, rank %d, sum %d, %s", what, !!inter, own, sum,
        relation == MPI_CONGRUENT ? "congruent"
        : relation == MPI_SIMILAR ? "similar"
                                  : "unequal");
    MUST(MPI_Comm_group(*comm, &group));
    show_group("local", group);
    if (inter) {
        MUST(MPI_Comm_remote_group(*comm, &group));
        show_group("remote", group);
    }
    MUST(MPI_Comm_free(comm));
}

static void derive(MPI_Comm inter)
{
    MPI_Comm made;
    MUST(MPI_Comm_dup(inter, &made));
    show_and_free("dup", &made, inter);
    MUST(MPI_Comm_split(inter, 0, -rank, &made));
    show_and_free("reversed", &made, inter);
    MUST(MPI_Comm_split(inter, rank == 3 ? MPI_UNDEFINED : rank % 3, 0, &made));
    show_and_free("split", &made, inter);

    MPI_Group group, last;
    MUST(MPI_Comm_group(inter, &group));
    MUST(MPI_Group_incl(group, 1, (int[]){size - 1}, &last));
    MUST(MPI_Comm_create(inter, side ? group : last, &made));
    show_and_free("create", &made, inter);
    MUST(MPI_Group_free(&last));
    MUST(MPI_Group_free(&group));

    for (int high = 0; high < 2; high++) {
        MUST(MPI_Intercomm_merge(inter, side == high, &made));
        show_and_free("merged", &made, inter);
    }
}

static void pass_messages(MPI_Comm inter)
{
    MPI_Request requests[RANKS_MAX];
    for (int peer = 0; peer < remote_size; peer++) {
        MUST(MPI_Isend(&world_rank, 1, MPI_INT, peer, rank, inter, &requests[peer]));
    }
    for (int tag = 0; tag < remote_size; tag++) {
        int sender;
        MPI_Status status;
        MUST(MPI_Recv(&sender, 1, MPI_INT, MPI_ANY_SOURCE, tag, inter, &status));
        say("source %d is rank %d", status.MPI_SOURCE, sender);
    }
    for (int peer = 0; peer < remote_size; peer++) {
        MUST(MPI_Wait(&requests[peer], MPI_STATUS_IGNORE));
    }
}

static int input[ITEMS], output[ITEMS];

static void reset(void)
{
    for (int i = 0; i < ITEMS; i++) {
        input[i] = 1000 * world_rank + i;
        output[i] = -world_rank;
    }
}

/* Shows the result of the blocking call, and checks that the nonblocking one has the same. */
#define BOTH(blocking, nonblocking, ...)                 \
    do {                                                 \
        MPI_Request request;                             \
        reset();                                         \
        MUST(blocking(__VA_ARGS__, inter));              \
        unsigned result = digest(output, sizeof output); \
        say(#blocking ": %08x", result);                 \
        reset();                                         \
        MUST(nonblocking(__VA_ARGS__, inter, &request)); \
        MUST(MPI_Wait(&request, MPI_STATUS_IGNORE));     \
        CHECK(digest(output, sizeof output) == result);  \
    } while (0)

/* Rank i of either group has i + 1 items in the v forms. */
static const int counts[RANKS_MAX] = {1, 2, 3, 4, 5, 6, 7, 8};
static const int places[RANKS_MAX] = {70, 60, 50, 40, 30, 20, 10, 0};

static void rooted_collectives(MPI_Comm inter, int root_side)
{
    int root = side != root_side ? remote_size - 1 : rank == size - 1 ? MPI_ROOT : MPI_PROC_NULL;
    BOTH(MPI_Bcast, MPI_Ibcast, output, 5, MPI_INT, root);
    BOTH(MPI_Reduce, MPI_Ireduce, input, output, 5, MPI_INT, MPI_SUM, root);
    BOTH(MPI_Gather, MPI_Igather, input, 2, MPI_INT, output, 2, MPI_INT, root);
    BOTH(MPI_Gatherv, MPI_Igatherv, input, rank + 1, MPI_INT, output, counts, places, MPI_INT,
         root);
    BOTH(MPI_Scatterv, MPI_Iscatterv, input, counts, places, MPI_INT, output, rank + 1, MPI_INT,
         root);
    if (!IS_PEER) {
        reset();
        MUST(MPI_Scatter(input, 1, MPI_INT, output, 1, MPI_INT, root, inter));
        CHECK(side == root_side || output[0] % 1000 == rank);
    }
}

static void other_collectives(MPI_Comm inter)
{
    int sent = 2 + side, received = 3 - side;
    int own[RANKS_MAX], shares[RANKS_MAX], offsets[RANKS_MAX];
    MPI_Datatype types[RANKS_MAX];
    for (int i = 0; i < RANKS_MAX; i++) {
        own[i] = rank + 1;
        shares[i] = i == 0 ? 3 * RANKS_MAX - 2 * (size - 1) : 2;
        offsets[i] = places[i] * (int)sizeof(int);
        types[i] = MPI_INT;
    }
    MUST(MPI_Barrier(inter));
    BOTH(MPI_Allreduce, MPI_Iallreduce, input, output, 5, MPI_INT, MPI_SUM);
    BOTH(MPI_Allgather, MPI_Iallgather, input, sent, MPI_INT, output, received, MPI_INT);
    BOTH(MPI_Allgatherv, MPI_Iallgatherv, input, rank + 1, MPI_INT, output, counts, places,
         MPI_INT);
    BOTH(MPI_Alltoall, MPI_Ialltoall, input, sent, MPI_INT, output, received, MPI_INT);
    BOTH(MPI_Alltoallv, MPI_Ialltoallv, input, own, places, MPI_INT, output, counts, places,
         MPI_INT);
    BOTH(MPI_Alltoallw, MPI_Ialltoallw, input, own, offsets, types, output, counts, offsets, types);
    BOTH(MPI_Reduce_scatter, MPI_Ireduce_scatter, input, output, shares, MPI_INT, MPI_SUM);
    BOTH(MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, input, output, remote_size, MPI_INT,
         MPI_SUM);
}

static void duplicate_without_blocking(MPI_Comm parent)
{
    int key, found, *value;
    MUST(MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &key, NULL));
    MUST(MPI_Comm_set_attr(parent, key, &side));
    MPI_Comm made;
    MPI_Request request;
    MUST(MPI_Comm_idup(parent, &made, &request));
    MUST(MPI_Comm_delete_attr(parent, key));
    MUST(MPI_Wait(&request, MPI_STATUS_IGNORE));
    MUST(MPI_Comm_get_attr(made, key, &value, &found));
    say("the attribute was copied: %d", found && value == &side);
    show_and_free("idup", &made, parent);
    MUST(MPI_Comm_free_keyval(&key));
#if MPI_VERSION >= 4
    MPI_Info info;
    char text[8];
    MUST(MPI_Info_create(&info));
    MUST(MPI_Info_set(info, "mpi_assert_no_any_tag", "true"));
    MUST(MPI_Comm_idup_with_info(parent, info, &made, &request));
    MUST(MPI_Info_free(&info));
    MUST(MPI_Wait(&request, MPI_STATUS_IGNORE));
    MUST(MPI_Comm_get_info(made, &info));
    MUST(MPI_Info_get_string(info, "mpi_assert_no_any_tag", &(int){sizeof text}, text, &found));
    CHECK(found && strcmp(text, "true") == 0);
    MUST(MPI_Info_free(&info));
    MUST(MPI_Comm_free(&made));
#endif
}

int main(int argc, char **argv)
{
    compat_init(&argc, &argv);
    CHECK(world_size <= RANKS_MAX);
    self_checked("MPI_Comm_idup_with_info, which Open MPI lacks");
    self_checked("MPI_Scatter, in which Open MPI crashes if the groups differ in size");
    duplicate_without_blocking(MPI_COMM_WORLD);
    if (world_size > 1) {
        MPI_Comm local, inter;
        side = world_rank % 3 == 1;
        MUST(MPI_Comm_split(MPI_COMM_WORLD, side, 0, &local));
        MUST(MPI_Intercomm_create(local, 0, MPI_COMM_WORLD, !side, 7, &inter));
        MUST(MPI_Comm_free(&local));
        MUST(MPI_Comm_rank(inter, &rank));
        MUST(MPI_Comm_size(inter, &size));
        MUST(MPI_Comm_remote_size(inter, &remote_size));
        say("rank %d of %d, facing %d", rank, size, remote_size);

        pass_messages(inter);
        rooted_collectives(inter, 0);
        rooted_collectives(inter, 1);
        other_collectives(inter);
        derive(inter);
        duplicate_without_blocking(inter);
        MUST(MPI_Comm_disconnect(&inter));
        CHECK(inter == MPI_COMM_NULL);
    }
    MUST(MPI_Finalize());
    return 0;
}
