/* Starting, ending, and what a program can learn about the library and its place in the job. */
#include "compat.h"

#include <pthread.h>
#include <string.h>
#include <time.h>

static void check_state(int initialized, int finalized)
{
    int flag;
    MUST(MPI_Initialized(&flag));
    CHECK(!flag == !initialized);
    MUST(MPI_Finalized(&flag));
    CHECK(!flag == !finalized);
}

/* These work at any time. */
static void check_versions(void)
{
    int major, minor, length;
    MUST(MPI_Get_version(&major, &minor));
#ifdef MPICH /* Releases that share this ABI have different versions of the standard. */
    CHECK(major > MPI_VERSION || (major == MPI_VERSION && minor >= MPI_SUBVERSION));
#else
    CHECK(major == MPI_VERSION && minor == MPI_SUBVERSION);
#endif

    char text[MPI_MAX_LIBRARY_VERSION_STRING];
    MUST(MPI_Get_library_version(text, &length));
    /* Open MPI counts the terminator. */
    CHECK(length > 0 && (IS_PEER || (size_t)length == strlen(text)));

#ifdef MPI_ABI_VERSION
    MUST(MPI_Abi_get_version(&major, &minor));
    CHECK(major == MPI_ABI_VERSION && minor == MPI_ABI_SUBVERSION);
#endif
}

static void check_abi_info(void)
{
#ifdef MPI_ABI_VERSION
    MPI_Info info;
    MUST(MPI_Abi_get_info(&info));
    char value[16];
    int room = LENGTH(value), found;
    MUST(MPI_Info_get_string(info, "mpi_aint_size", &room, value, &found));
    CHECK(found && strtoul(value, NULL, 10) == sizeof(MPI_Aint));
    MUST(MPI_Info_free(&info));
    self_checked("MPI_Abi_get_version and MPI_Abi_get_info, which Open MPI lacks");
#endif
}

static void *ask_if_main(void *answer)
{
    MUST(MPI_Is_thread_main(answer));
    return NULL;
}

static void show_threads(int provided)
{
    int queried, here, there;
    MUST(MPI_Query_thread(&queried));
    CHECK(queried == provided && provided >= MPI_THREAD_SERIALIZED);

    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, ask_if_main, &there) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
    ask_if_main(&here);
    say("main thread: this one %d, another %d", !!here, !!there);
}

static void show_place(void)
{
    int rank, size, length;
    MUST(MPI_Comm_rank(MPI_COMM_SELF, &rank));
    MUST(MPI_Comm_size(MPI_COMM_SELF, &size));
    say("%d of %d in the world, %d of %d alone", world_rank, world_size, rank, size);

    MPI_Comm parent;
    MUST(MPI_Comm_get_parent(&parent));
    say("spawned: %d", parent != MPI_COMM_NULL);

    char host[MPI_MAX_PROCESSOR_NAME];
    MUST(MPI_Get_processor_name(host, &length));
    CHECK(length > 0 && (size_t)length == strlen(host));
}

static void check_clock(void)
{
    double start = MPI_Wtime();
    nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    double elapsed = MPI_Wtime() - start;
    /* The upper bound only tells seconds from smaller units. */
    CHECK(elapsed > 0.019 && elapsed < 19);
    CHECK(MPI_Wtick() > 0 && MPI_Wtick() <= 0.01);
}

static void show_memory(void)
{
    enum {
        COUNT = 1000
    };
    long *numbers;
    MUST(MPI_Alloc_mem(COUNT * sizeof *numbers, MPI_INFO_NULL, &numbers));
    for (int i = 0; i < COUNT; i++) {
        numbers[i] = i + world_rank;
    }
    MUST(MPI_Allreduce(MPI_IN_PLACE, numbers, COUNT, MPI_LONG, MPI_SUM, MPI_COMM_WORLD));
    say("sum in allocated memory: %08x", digest(numbers, COUNT * sizeof *numbers));
    MUST(MPI_Free_mem(numbers));

    MUST(MPI_Alloc_mem(0, MPI_INFO_NULL, &numbers));
    MUST(MPI_Free_mem(numbers));
}

#if MPI_VERSION >= 5
/* Frees `info` too. */
static void check_entry(MPI_Info info, const char *key, const char *expected)
{
    char value[MPI_MAX_INFO_VAL];
    int found;
    MUST(MPI_Info_get_string(info, key, &(int){sizeof value}, value, &found));
    CHECK(found && strcmp(value, expected) == 0);
    MUST(MPI_Info_free(&info));
}

static void check_environment_info(void)
{
    MPI_Info info;
    char host[MPI_MAX_PROCESSOR_NAME];
    MUST(MPI_Get_processor_name(host, &(int){0}));
    MUST(MPI_Info_create_env(0, NULL, &info));
    check_entry(info, "host", host);
}

static void check_platform(void)
{
    MPI_Info info;
    int truth, falsehood, is_set;
    MUST(MPI_Get_hw_resource_info(&info));
    check_entry(info, "hwloc://Machine", "true");
    MUST(MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
    MUST(MPI_Abi_get_fortran_info(&info));
    MUST(MPI_Info_set(info, "mpi_integer_size", "8"));
    CHECK(MPI_Abi_set_fortran_info(info) == MPI_ERR_ABI);
    MUST(MPI_Info_set(info, "mpi_integer_size", "4"));
    MUST(MPI_Abi_set_fortran_info(info));
    CHECK(MPI_Abi_set_fortran_info(info) == MPI_ERR_ABI);
    check_entry(info, "mpi_double_precision_size", "8");
    MUST(MPI_Abi_get_fortran_booleans(sizeof truth, &truth, &falsehood, &is_set));
    CHECK(is_set && truth == 1 && falsehood == 0);
    CHECK(MPI_Abi_set_fortran_booleans(sizeof truth, &(int){-1}, &falsehood) == MPI_ERR_ABI);
    MUST(MPI_Abi_set_fortran_booleans(sizeof truth, &truth, &falsehood));
}
#endif

int main(void)
{
    check_state(0, 0);
    check_versions();
#if MPI_VERSION >= 5
    check_environment_info();
#endif

    int provided;
    MUST(MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided));
    compat_attach();
    check_state(1, 0);
    check_abi_info();
    show_threads(provided);
    show_place();
    check_clock();
    show_memory();
    self_checked(
        "MPI_Info_create_env, and the hardware's and Fortran's info, which Open MPI lacks");
#if MPI_VERSION >= 5
    check_environment_info();
    check_platform();
#endif
    MUST(MPI_Pcontrol(1, "for a profiler"));

    MUST(MPI_Finalize());
    check_state(1, 1);
    check_versions();
    say("finalized");
    return 0;
}
