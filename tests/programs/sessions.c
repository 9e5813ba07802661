/* Sessions with and without MPI_Init. The argument names the case. */
#include "support/scenario.h"

#include <pthread.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    MPI_Session session;
    MPI_Comm comm;
    int rank;
    int size;
} library;

/* Without a `level`, the session has no hints. */
static library open_library(const char *name, const char *level)
{
    library made;
    MPI_Info info;
    MPI_Group group;
    MPI_Info_create(&info);
    if (level != NULL) {
        MPI_Info_set(info, "thread_level", level);
    }
    MPI_Session_init(info, MPI_ERRORS_ARE_FATAL, &made.session);
    MPI_Info_free(&info);
    MPI_Group_from_session_pset(made.session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, name, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &made.comm);
    MPI_Group_free(&group);
    MPI_Comm_rank(made.comm, &made.rank);
    MPI_Comm_size(made.comm, &made.size);
    return made;
}

static void use(const library *opened)
{
    int count;
    MPI_Allreduce(&(int){1}, &count, 1, MPI_INT, MPI_SUM, opened->comm);
    EXPECT(count == opened->size);
}

static void close_library(library *opened)
{
    use(opened);
    MPI_Comm_free(&opened->comm);
    MPI_Session_finalize(&opened->session);
}

static void one_session(const char *name)
{
    library opened = open_library(name, NULL);
    close_library(&opened);
}

static void expect_world(bool initialized, bool finalized)
{
    int flags[2];
    MPI_Initialized(&flags[0]);
    MPI_Finalized(&flags[1]);
    EXPECT(flags[0] == initialized && flags[1] == finalized);
}

static void expect_level(const library *opened, const char *level)
{
    MPI_Info info;
    char text[32];
    int found;
    MPI_Session_get_info(opened->session, &info);
    MPI_Info_get_string(info, "thread_level", &(int){sizeof text}, text, &found);
    EXPECT(found && strcmp(text, level) == 0);
    MPI_Info_free(&info);
}

static void one_after_another(void)
{
    for (int i = 0; i < 20; i++) {
        library opened = open_library("again", NULL);
        expect_world(false, false);
        expect_level(&opened, "MPI_THREAD_MULTIPLE");
        close_library(&opened);
    }
}

static void around_the_world_model(void)
{
    library before = open_library("before", "MPI_THREAD_SINGLE");
    close_library(&before);
    MPI_Init(NULL, NULL);
    library across = open_library("across", NULL);
    expect_level(&across, "MPI_THREAD_SINGLE");
    MPI_Barrier(WORLD);
    MPI_Finalize();
    expect_world(true, true);
    close_library(&across);
    library after = open_library("after", "MPI_THREAD_MULTIPLE");
    close_library(&after);
}

static int count_environment_keys(void)
{
    MPI_Info info;
    int count;
    MPI_Info_create_env(0, NULL, &info);
    MPI_Info_get_nkeys(info, &count);
    MPI_Info_free(&info);
    return count;
}

static void first_after_finalize(void)
{
    int keys = count_environment_keys();
    MPI_Init(NULL, NULL);
    MPI_Finalize();
    one_session("late");
    EXPECT(keys > 0 && count_environment_keys() == keys);
}

/* Rank 0 does not wait for the others' session. */
static void first_after_finalize_on_some_ranks(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Barrier(WORLD);
    MPI_Finalize();
    if (rank > 0) {
        MPI_Session session;
        MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
        MPI_Session_finalize(&session);
    }
}

/* This executable imports MPI_Session_init, which must make no difference. */
static void with_no_session_and_no_exit_handlers(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Barrier(WORLD);
    MPI_Finalize();
    if (rank == 1) {
        execlp("true", "true", (char *)NULL);
    }
    _exit(rank == 1);
}

/* Rank 0 is gone before its message is received, and before rank 1 can confirm its own. */
static void with_one_rank_skipping_exit_handlers(void)
{
    library opened = open_library("hasty", NULL);
    int value = opened.rank == 0 ? 7 : 0;
    use(&opened);
    if (opened.rank == 0) {
        MPI_Recv(NULL, 0, MPI_INT, 1, 0, opened.comm, MPI_STATUS_IGNORE);
        MPI_Send(&value, 1, MPI_INT, 1, 0, opened.comm);
    } else if (opened.rank == 1) {
        MPI_Ssend(NULL, 0, MPI_INT, 0, 0, opened.comm);
        nap(50);
        MPI_Recv(&value, 1, MPI_INT, 0, 0, opened.comm, MPI_STATUS_IGNORE);
        EXPECT(value == 7);
    }
    MPI_Comm_free(&opened.comm);
    MPI_Session_finalize(&opened.session);
    if (opened.rank == 0) {
        _exit(0);
    }
}

static void *work_in_thread(void *name)
{
    for (int i = 0; i < 5; i++) {
        library opened = open_library(name, "MPI_THREAD_SERIALIZED");
        close_library(&opened);
    }
    return NULL;
}

static void from_threads(void)
{
    static char names[][2] = {"a", "b", "c"};
    pthread_t threads[LENGTH(names)];
    for (int i = 0; i < LENGTH(names); i++) {
        EXPECT(pthread_create(&threads[i], NULL, work_in_thread, names[i]) == 0);
    }
    for (int i = 0; i < LENGTH(names); i++) {
        pthread_join(threads[i], NULL);
    }
}

static library global;

static void close_global(void)
{
    close_library(&global);
}

/* As the destructor of a static object does. */
static void ended_by_an_exit_handler(void)
{
    EXPECT(atexit(close_global) == 0);
    global = open_library("global", NULL);
}

static void with_a_child_between_two(void)
{
    one_session("first");
    pid_t child = fork();
    if (child == 0) {
        MPI_Session session;
        exit(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session) == MPI_SUCCESS);
    }
    int status;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
    one_session("second");
}

static void with_a_freed_send(void)
{
    static int values[1 << 18];
    library opened = open_library("freed", NULL);
    int *last = &values[LENGTH(values) - 1];
    if (opened.rank == 0) {
        MPI_Request request;
        *last = 7;
        MPI_Isend(values, LENGTH(values), MPI_INT, 1, 0, opened.comm, &request);
        MPI_Request_free(&request);
    } else if (opened.rank == 1) {
        nap(100);
        MPI_Recv(values, LENGTH(values), MPI_INT, 0, 0, opened.comm, MPI_STATUS_IGNORE);
        EXPECT(*last == 7);
    }
    MPI_Comm_free(&opened.comm);
    MPI_Session_finalize(&opened.session);
    *last = 0;
}

static int handled;

static void count_error(MPI_Session *session, int *code, ...)
{
    handled += *session == MPI_SESSION_NULL && *code != MPI_SUCCESS;
}

static void after_a_bad_hint(void)
{
    MPI_Errhandler handler;
    MPI_Info info;
    MPI_Session session;
    MPI_Session_create_errhandler(count_error, &handler);
    MPI_Info_create(&info);
    MPI_Info_set(info, "thread_level", "plenty");
    EXPECT(MPI_Session_init(info, handler, &session) != MPI_SUCCESS && handled == 1);
    MPI_Info_free(&info);
    MPI_Errhandler_free(&handler);
    one_after_another();
}

/* The rest end the job. */

static void call_between_sessions(void)
{
    library opened = open_library("closed", NULL);
    MPI_Session_finalize(&opened.session);
    MPI_Barrier(opened.comm);
}

static void exit_in_a_second_session(void)
{
    one_session("first");
    library opened = open_library("second", NULL);
    if (opened.rank == 1) {
        _exit(0);
    }
    close_library(&opened);
}

static void mismatch_with_no_session(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Bcast(&(int){0}, 1, MPI_INT, rank, WORLD);
    MPI_Finalize();
    _exit(0);
}

static void failure_between_sessions(void)
{
    library opened = open_library("first", NULL);
    close_library(&opened);
    if (opened.rank == 1) {
        exit(3);
    }
    open_library("second", NULL);
}

int main(int argc, char **argv)
{
    static const scenario cases[] = {SCENARIO(one_after_another),
                                     SCENARIO(around_the_world_model),
                                     SCENARIO(first_after_finalize),
                                     SCENARIO(from_threads),
                                     SCENARIO(ended_by_an_exit_handler),
                                     SCENARIO(with_a_child_between_two),
                                     SCENARIO(with_a_freed_send),
                                     SCENARIO(after_a_bad_hint),
                                     SCENARIO(call_between_sessions),
                                     SCENARIO(failure_between_sessions),
                                     SCENARIO(first_after_finalize_on_some_ranks),
                                     SCENARIO(with_no_session_and_no_exit_handlers),
                                     SCENARIO(with_one_rank_skipping_exit_handlers),
                                     SCENARIO(exit_in_a_second_session),
                                     SCENARIO(mismatch_with_no_session)};
    scenario_find(argc > 1 ? argv[1] : NULL, cases, LENGTH(cases))->run();
    return 0;
}
