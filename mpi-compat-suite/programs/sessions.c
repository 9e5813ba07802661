/* A session beside MPI_Init, its process sets, and communicators that are made of groups alone. */
#include "compat.h"

#if MPI_VERSION >= 4
static int errors_seen;
static MPI_Session session;

static void count_error(MPI_Session *on, int *code, ...)
{
    CHECK(*on == session && *code != MPI_SUCCESS);
    errors_seen++;
}

/* Frees `info` too. */
static void check_value(MPI_Info info, const char *key, const char *expected)
{
    char text[32];
    int found;
    MUST(MPI_Info_get_string(info, key, &(int){sizeof text}, text, &found));
    CHECK(found && strcmp(text, expected) == 0);
    MUST(MPI_Info_free(&info));
}

static void check_psets(void)
{
    int count;
    MUST(MPI_Session_get_num_psets(session, MPI_INFO_NULL, &count));
    CHECK(count == 2);
    for (int n = 0; n < count; n++) {
        char name[MPI_MAX_PSET_NAME_LEN], size[16];
        int length = 0;
        MUST(MPI_Session_get_nth_pset(session, MPI_INFO_NULL, n, &length, NULL));
        MUST(MPI_Session_get_nth_pset(session, MPI_INFO_NULL, n, &length, name));
        CHECK(strcmp(name, n == 0 ? "mpi://WORLD" : "mpi://SELF") == 0);
        MPI_Info info;
        MUST(MPI_Session_get_pset_info(session, name, &info));
        snprintf(size, sizeof size, "%d", n == 0 ? world_size : 1);
        check_value(info, "mpi_size", size);
    }
}

static void check_errors(MPI_Errhandler handler)
{
    MPI_Group group;
    MPI_Errhandler current;
    CHECK(MPI_Group_from_session_pset(session, "mpi://nowhere", &group) != MPI_SUCCESS);
    MUST(MPI_Session_call_errhandler(session, MPI_ERR_OTHER));
    MUST(MPI_Session_get_errhandler(session, &current));
    CHECK(errors_seen == 2 && current == handler);
    MUST(MPI_Errhandler_free(&current));
    MUST(MPI_Session_set_errhandler(session, MPI_ERRORS_ARE_FATAL));
    CHECK(MPI_Session_f2c(MPI_Session_c2f(session)) == session);
#if MPI_VERSION >= 5
    CHECK(MPI_Session_fromint(MPI_Session_toint(session)) == session);
#endif
}

/* Rank 0 faces all the others. */
static void check_intercomm(MPI_Group all)
{
    MPI_Group first, rest;
    MPI_Comm inter;
    int highest;
    MUST(MPI_Group_incl(all, 1, (int[]){0}, &first));
    MUST(MPI_Group_difference(all, first, &rest));
    MUST(MPI_Intercomm_create_from_groups(world_rank == 0 ? first : rest, 0,
                                          world_rank == 0 ? rest : first, 0, "compat.inter",
                                          MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &inter));
    MUST(MPI_Allreduce(&world_rank, &highest, 1, MPI_INT, MPI_MAX, inter));
    CHECK(highest == (world_rank == 0 ? world_size - 1 : 0));
    MUST(MPI_Comm_disconnect(&inter));
    MUST(MPI_Group_free(&first));
    MUST(MPI_Group_free(&rest));
}

static void check_communicators(void)
{
    MPI_Group all;
    MPI_Comm comm;
    MPI_Errhandler handler;
    int relation;
    MUST(MPI_Group_from_session_pset(session, "mpi://WORLD", &all));
    MUST(MPI_Comm_create_from_group(all, "compat.all", MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm));
    MUST(MPI_Comm_compare(comm, MPI_COMM_WORLD, &relation));
    MUST(MPI_Comm_get_errhandler(comm, &handler));
    CHECK(relation == MPI_CONGRUENT && handler == MPI_ERRORS_RETURN);
    MUST(MPI_Comm_disconnect(&comm));
    if (world_size > 1) {
        check_intercomm(all);
    }
    MUST(MPI_Group_free(&all));
}

static void check_session(void)
{
    MPI_Info info;
    MPI_Errhandler handler;
    MUST(MPI_Info_create(&info));
    MUST(MPI_Info_set(info, "thread_level", "MPI_THREAD_SERIALIZED"));
    MUST(MPI_Session_create_errhandler(count_error, &handler));
    MUST(MPI_Session_init(info, handler, &session));
    MUST(MPI_Info_free(&info));
    MUST(MPI_Session_get_info(session, &info));
    check_value(info, "thread_level", "MPI_THREAD_SERIALIZED");

    check_psets();
    check_errors(handler);
    check_communicators();
    MUST(MPI_Errhandler_free(&handler));
    MUST(MPI_Session_finalize(&session));
    CHECK(session == MPI_SESSION_NULL);
}
#endif

int main(int argc, char **argv)
{
    compat_init(&argc, &argv);
    self_checked("sessions, which Open MPI lacks");
#if MPI_VERSION >= 4
    check_session();
#endif
    int sum;
    MUST(MPI_Allreduce(&world_rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD));
    say("MPI_COMM_WORLD outlives the session: %d", sum);
    MUST(MPI_Finalize());
    return 0;
}
