/* Groups, and every way to make a communicator from another. */
#include "compat.h"

#include <string.h>

enum {
    RANKS_MAX = 16
};

static MPI_Group everyone;

static const char *likeness(int result)
{
    return result == MPI_IDENT       ? "identical"
           : result == MPI_CONGRUENT ? "congruent"
           : result == MPI_SIMILAR   ? "similar"
                                     : "unequal";
}

/* Says who is in the group, by their ranks in the world. */
static void show_group(const char *what, MPI_Group group)
{
    int size, rank, result, ranks[RANKS_MAX], in_world[RANKS_MAX];
    MUST(MPI_Group_size(group, &size));
    MUST(MPI_Group_rank(group, &rank));
    MUST(MPI_Group_compare(group, everyone, &result));
    for (int i = 0; i < size; i++) {
        ranks[i] = i;
    }
    MUST(MPI_Group_translate_ranks(group, size, ranks, everyone, in_world));
    char members[4 * RANKS_MAX] = "";
    for (int i = 0, used = 0; i < size; i++) {
        used += snprintf(members + used, sizeof members - (size_t)used, " %d", in_world[i]);
    }
    say("%s: rank %d of {%s }, %s to the world", what, portable_rank(rank), members,
        likeness(result));
    CHECK((size == 0) == (group == MPI_GROUP_EMPTY));
}

static void show_and_free_group(const char *what, MPI_Group *group)
{
    show_group(what, *group);
    MUST(MPI_Group_free(group));
    CHECK(*group == MPI_GROUP_NULL);
}

/* A collective shows that the members agree with the group. */
static void show_and_free(const char *what, MPI_Comm *comm)
{
    if (*comm == MPI_COMM_NULL) {
        say("%s: left out", what);
        return;
    }
    MPI_Group group;
    MUST(MPI_Comm_group(*comm, &group));
    show_and_free_group(what, &group);

    int rank, result, inter;
    MUST(MPI_Comm_rank(*comm, &rank));
    MUST(MPI_Comm_compare(*comm, MPI_COMM_WORLD, &result));
    MUST(MPI_Comm_test_inter(*comm, &inter));
    int sum = (rank + 1) << world_rank;
    MUST(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, *comm));
    say("%s: rank %d, %s, inter %d, sum %d", what, rank, likeness(result), inter, sum);
    MUST(MPI_Comm_free(comm));
    CHECK(*comm == MPI_COMM_NULL);
}

static MPI_Group range_of(int first, int last, int stride)
{
    MPI_Group group;
    MUST(MPI_Group_range_incl(everyone, 1, (int[][3]){{first, last, stride}}, &group));
    return group;
}

static void show_groups(void)
{
    int last = world_size - 1;
    MPI_Group evens = range_of(0, last, 2), thirds = range_of(last, 0, -3), made;
    MUST(MPI_Group_union(thirds, evens, &made));
    show_and_free_group("union", &made);
    MUST(MPI_Group_intersection(thirds, evens, &made));
    show_and_free_group("intersection", &made);
    MUST(MPI_Group_difference(thirds, evens, &made));
    show_and_free_group("difference", &made);
    MUST(MPI_Group_union(MPI_GROUP_EMPTY, thirds, &made));
    show_and_free_group("union with nobody", &made);

    int ends[] = {last, 0}, count = world_size > 1 ? 2 : 1;
    MUST(MPI_Group_incl(everyone, count, ends, &made));
    show_and_free_group("the ends", &made);
    MUST(MPI_Group_excl(everyone, count, ends, &made));
    show_and_free_group("all but the ends", &made);
    MUST(MPI_Group_incl(everyone, 0, NULL, &made));
    show_and_free_group("nobody", &made);
    MUST(MPI_Group_range_excl(everyone, 1, (int[][3]){{last, 0, -2}}, &made));
    show_and_free_group("every other", &made);
    made = range_of(last, 0, -1);
    show_and_free_group("reversed", &made);

    int found[3];
    MUST(MPI_Group_translate_ranks(everyone, 3, (int[]){last / 2, MPI_PROC_NULL, last}, thirds,
                                   found));
    say("translated: %d %d %d", portable_rank(found[0]), portable_rank(found[1]),
        portable_rank(found[2]));
    show_and_free_group("evens", &evens);
    show_and_free_group("thirds", &thirds);
}

static void show_splits(void)
{
    MPI_Comm comm, inner;
    MUST(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
    show_and_free("duplicate", &comm);
    MUST(MPI_Comm_dup(MPI_COMM_SELF, &comm));
    show_and_free("duplicate of self", &comm);
    MUST(MPI_Comm_split(MPI_COMM_WORLD, world_rank % 3 == 1 ? MPI_UNDEFINED : world_rank % 2,
                        -(world_rank / 4), &comm));
    show_and_free("split with ties", &comm);

    MUST(MPI_Comm_split(MPI_COMM_WORLD, INT32_MAX, world_rank % 2 ? INT32_MIN : INT32_MAX, &comm));
    MUST(MPI_Comm_split(comm, world_rank < 3, 0, &inner));
    show_and_free("split with extreme keys", &comm);
    show_and_free("split that outlives its parent", &inner);

    MUST(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, -world_rank, MPI_INFO_NULL,
                             &comm));
    show_and_free("this host", &comm);
    MUST(MPI_Comm_split_type(MPI_COMM_WORLD, world_rank == 1 ? MPI_UNDEFINED : MPI_COMM_TYPE_SHARED,
                             0, MPI_INFO_NULL, &comm));
    show_and_free("this host but for one", &comm);
}

static void show_from_groups(void)
{
    MPI_Comm comm, backwards;
    MPI_Group evens = range_of(0, world_size - 1, 2);
    MPI_Group parity = range_of(world_size - 1 - (world_size - 1 - world_rank) % 2, 0, -2);
    MUST(MPI_Comm_split(MPI_COMM_WORLD, 0, -world_rank, &backwards));

    MUST(MPI_Comm_create(backwards, evens, &comm));
    show_and_free("one group", &comm);
    MUST(MPI_Comm_create(backwards, parity, &comm));
    show_and_free("disjoint groups", &comm);
    MUST(MPI_Comm_create(backwards, MPI_GROUP_EMPTY, &comm));
    show_and_free("no group", &comm);

    if (world_rank % 2 == 0) {
        MUST(MPI_Comm_create_group(backwards, evens, 7, &comm));
        show_and_free("the evens alone", &comm);
    }
    MUST(MPI_Comm_create_group(backwards, parity, 7, &comm));
    show_and_free("each parity alone", &comm);
    MUST(MPI_Comm_create_group(backwards, MPI_GROUP_EMPTY, 7, &comm));
    show_and_free("nobody alone", &comm);

    show_and_free("their parent", &backwards);
    MUST(MPI_Group_free(&evens));
    MUST(MPI_Group_free(&parity));
}

static void show_name(MPI_Comm comm)
{
    char name[MPI_MAX_OBJECT_NAME];
    int length;
    MUST(MPI_Comm_get_name(comm, name, &length));
    say("name \"%s\" of length %d", name, length);
}

static void show_what_is_inherited(void)
{
    MPI_Comm parent, children[3];
    MUST(MPI_Comm_dup(MPI_COMM_WORLD, &parent));
    MUST(MPI_Comm_set_name(parent, " a parent"));
    MUST(MPI_Comm_set_errhandler(parent, MPI_ERRORS_RETURN));
    MUST(MPI_Comm_dup(parent, &children[0]));
    MUST(MPI_Comm_split(parent, 0, 0, &children[1]));
    MUST(MPI_Comm_create_group(parent, everyone, 0, &children[2]));
    show_name(MPI_COMM_WORLD);
    show_name(MPI_COMM_SELF);
    show_name(parent);

    for (int i = 0; i < LENGTH(children); i++) {
        char name[MPI_MAX_OBJECT_NAME];
        int length;
        MUST(MPI_Comm_get_name(children[i], name, &length));
        CHECK(IS_PEER || length == 0);
        MPI_Errhandler handler;
        MUST(MPI_Comm_get_errhandler(children[i], &handler));
        say("child %d returns errors: %d", i, handler == MPI_ERRORS_RETURN);
        MUST(MPI_Errhandler_free(&handler));
        MUST(MPI_Comm_free(&children[i]));
    }
    self_checked("that a new communicator has no name; Open MPI makes one up");

    int result;
    MUST(MPI_Comm_compare(parent, parent, &result));
    say("to itself: %s", likeness(result));
    MUST(MPI_Comm_free(&parent));
}

static int asserts(MPI_Comm comm, const char *key)
{
    MPI_Info info;
    char value[8];
    int found;
    MUST(MPI_Comm_get_info(comm, &info));
    MUST(MPI_Info_get(info, key, LENGTH(value) - 1, value, &found));
    MUST(MPI_Info_free(&info));
    return found && strcmp(value, "true") == 0;
}

static void check_hints(void)
{
    MPI_Info first, second;
    MUST(MPI_Info_create(&first));
    MUST(MPI_Info_create(&second));
    MUST(MPI_Info_set(first, "mpi_assert_no_any_tag", "true"));
    MUST(MPI_Info_set(first, "no_such_hint", "true"));
    MUST(MPI_Info_set(second, "mpi_assert_exact_length", "true"));

    MPI_Comm comm, copy;
    MUST(MPI_Comm_dup_with_info(MPI_COMM_WORLD, first, &comm));
    MUST(MPI_Info_free(&first));
    CHECK(!asserts(comm, "mpi_assert_exact_length"));
    MUST(MPI_Comm_set_info(comm, second));
    MUST(MPI_Comm_dup(comm, &copy));
    CHECK(IS_PEER ||
          (asserts(comm, "mpi_assert_no_any_tag") && asserts(comm, "mpi_assert_exact_length") &&
           !asserts(comm, "no_such_hint") && !asserts(copy, "mpi_assert_no_any_tag")));
    self_checked("which hints a communicator keeps, which is each library's choice");
    MUST(MPI_Info_free(&second));
    show_and_free("with hints", &comm);
    MUST(MPI_Comm_free(&copy));
}

static void check_conversions(void)
{
    MPI_Comm comms[] = {MPI_COMM_NULL, MPI_COMM_NULL, MPI_COMM_WORLD};
    MPI_Group groups[] = {everyone, MPI_GROUP_NULL, MPI_GROUP_EMPTY};
    MPI_Info infos[] = {MPI_INFO_NULL, MPI_INFO_NULL, MPI_INFO_ENV};
    MPI_Errhandler handlers[] = {MPI_ERRHANDLER_NULL, MPI_ERRORS_RETURN, MPI_ERRORS_ARE_FATAL};
    MUST(MPI_Comm_dup(MPI_COMM_SELF, &comms[0]));
    MUST(MPI_Info_create(&infos[0]));
    for (int i = 0; i < LENGTH(comms); i++) {
        CHECK(MPI_Comm_f2c(MPI_Comm_c2f(comms[i])) == comms[i]);
        CHECK(MPI_Group_f2c(MPI_Group_c2f(groups[i])) == groups[i]);
        CHECK(MPI_Info_f2c(MPI_Info_c2f(infos[i])) == infos[i]);
        CHECK(MPI_Errhandler_f2c(MPI_Errhandler_c2f(handlers[i])) == handlers[i]);
#if MPI_VERSION >= 5
        CHECK(MPI_Comm_fromint(MPI_Comm_toint(comms[i])) == comms[i]);
        CHECK(MPI_Group_fromint(MPI_Group_toint(groups[i])) == groups[i]);
        CHECK(MPI_Info_fromint(MPI_Info_toint(infos[i])) == infos[i]);
        CHECK(MPI_Errhandler_fromint(MPI_Errhandler_toint(handlers[i])) == handlers[i]);
#endif
    }
    CHECK(MPI_Win_f2c(MPI_Win_c2f(MPI_WIN_NULL)) == MPI_WIN_NULL);
    CHECK(MPI_File_f2c(MPI_File_c2f(MPI_FILE_NULL)) == MPI_FILE_NULL);
    self_checked("the toint and fromint functions, which Open MPI lacks");
    MUST(MPI_Comm_free(&comms[0]));
    MUST(MPI_Info_free(&infos[0]));
}

int main(int argc, char **argv)
{
    compat_init(&argc, &argv);
    CHECK(world_size <= RANKS_MAX);
    MUST(MPI_Comm_group(MPI_COMM_WORLD, &everyone));
    show_groups();
    show_splits();
    show_from_groups();
    show_what_is_inherited();
    check_hints();
    check_conversions();
    MUST(MPI_Group_free(&everyone));
    MUST(MPI_Finalize());
    return 0;
}
