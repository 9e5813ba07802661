/* comm_cases CASE [NUMBER]: checks one thing about the life of communicators, and prints "ok". */
#include <mpi.h>

#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))

enum {
    COMMS_MAX = 40000,
    THREADS = 4,
};

static int rank, ranks, number;
static MPI_Group everyone;
static MPI_Comm comms[COMMS_MAX];

static _Noreturn void fail(int line, const char *condition)
{
    fprintf(stderr, "rank %d, line %d: this does not hold: %s\n", rank, line, condition);
    _Exit(1);
}

/* All members must give the same `mark`, so a communicator that is crossed with another shows. */
static void check_works(MPI_Comm comm, int mark)
{
    int size, sum;
    MPI_Comm_size(comm, &size);
    MPI_Allreduce(&mark, &sum, 1, MPI_INT, MPI_SUM, comm);
    CHECK(sum == mark * size);
}

static int make_one(int way, MPI_Comm *comm)
{
    switch (way % 5) {
    case 0:
        return MPI_Comm_dup(MPI_COMM_WORLD, comm);
    case 1:
        return MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, comm);
    case 2:
        return MPI_Comm_create(MPI_COMM_WORLD, everyone, comm);
    case 3:
        return MPI_Comm_create_group(MPI_COMM_WORLD, everyone, way, comm);
    default:
        return MPI_Cart_create(MPI_COMM_WORLD, 1, &ranks, (int[]){1}, 0, comm);
    }
}

/* Rank 0 keeps a few to itself, so that the ranks' contexts for one communicator differ. */
static void many(void)
{
    for (int i = 0; rank == 0 && i < 3; i++) {
        MPI_Comm_dup(MPI_COMM_SELF, &comms[number + i]);
    }
    for (int i = 0; i < number; i++) {
        make_one(i, &comms[i]);
    }
    for (int i = number - 1; i >= 0; i--) {
        check_works(comms[i], i);
    }
    for (int i = 0; i < number; i++) {
        MPI_Comm_free(&comms[rank % 2 ? i : number - 1 - i]);
    }
}

static long peak_kib(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

static void churn(void)
{
    int key;
    long warm = 0;
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_WORLD, key, NULL);
    for (int i = 0; i < number; i++) {
        MPI_Comm comm;
        make_one(i, &comm);
        MPI_Comm_set_name(comm, "short-lived");
        check_works(comm, i);
        MPI_Comm_free(&comm);
        warm = i == number / 10 ? peak_kib() : warm;
    }
    if (rank == 0) {
        printf("grew by %ld KiB\n", peak_kib() - warm);
    }
}

static void exhaustion(void)
{
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    int held = 0;
    while (rank == 1 && MPI_Comm_dup(MPI_COMM_SELF, &comms[held]) == MPI_SUCCESS) {
        CHECK(++held < COMMS_MAX);
    }
    MPI_Comm comm;
    for (int way = 0; way < 5; way++) {
        char text[MPI_MAX_ERROR_STRING];
        int length;
        MPI_Error_string(make_one(way, &comm), text, &length);
        CHECK(comm == MPI_COMM_NULL && strstr(text, "rank 1 has reached the limit") != NULL);
    }
    CHECK(MPI_Comm_split(MPI_COMM_WORLD, rank == 1 ? MPI_UNDEFINED : 0, 0, &comm) == MPI_SUCCESS);
    if (rank == 1) {
        MPI_Comm_free(&comms[held - 1]);
    }
    CHECK(make_one(0, &comm) == MPI_SUCCESS);
    check_works(comm, 1);
}

/* Successive groups overlap and share a tag, while the parent has a wildcard receive posted and its
 * other ranks are already in its next collective. */
static void apart(void)
{
    MPI_Request request;
    int received = -1, matched;
    MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    for (int members = 1; members < 1 << ranks; members++) {
        int chosen[16], count = 0;
        for (int i = 0; i < ranks; i++) {
            if (members >> (i + members) % ranks & 1) {
                chosen[count++] = (i + members) % ranks;
            }
        }
        if (members >> rank & 1) {
            MPI_Group group;
            MPI_Comm comm;
            int own;
            MPI_Group_incl(everyone, count, chosen, &group);
            MPI_Comm_create_group(MPI_COMM_WORLD, group, INT_MAX, &comm);
            MPI_Comm_rank(comm, &own);
            CHECK(own < count && chosen[own] == rank);
            check_works(comm, members);
            MPI_Comm_free(&comm);
            MPI_Group_free(&group);
        }
        if (members % 7 == 0) {
            check_works(MPI_COMM_WORLD, members);
        }
    }
    MPI_Test(&request, &matched, MPI_STATUS_IGNORE);
    CHECK(!matched);
    MPI_Send(&rank, 1, MPI_INT, rank, 0, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(received == rank);
}

/* Any two threads differ in the parent or in one bit of the tag. */
static void *make_in_thread(void *own_parent)
{
    int thread = (int)((MPI_Comm *)own_parent - comms);
    for (int i = 0; i < number; i++) {
        MPI_Comm first, second;
        MPI_Comm_create_group(comms[thread % 2], everyone, thread / 2 << 30, &first);
        MPI_Comm_split(comms[thread], rank % 2, 0, &second);
        check_works(first, THREADS * i + thread);
        check_works(second, THREADS * i + thread);
        MPI_Comm_free(&first);
        MPI_Comm_free(&second);
    }
    return NULL;
}

static void threads(void)
{
    pthread_t workers[THREADS];
    for (int i = 0; i < THREADS; i++) {
        make_one(i, &comms[i]);
    }
    for (int i = 0; i < THREADS; i++) {
        CHECK(pthread_create(&workers[i], NULL, make_in_thread, &comms[i]) == 0);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(workers[i], NULL);
    }
}

/* The second communicator would get the first one's context, if that had gone with its handle. */
static void freed_in_use(void)
{
    MPI_Comm first, second;
    MPI_Request requests[2];
    int values[2] = {0};
    MPI_Comm_dup(MPI_COMM_WORLD, &first);
    if (rank == 0) {
        MPI_Irecv(&values[0], 1, MPI_INT, 1, 0, first, &requests[0]);
        MPI_Comm_free(&first);
    }
    MPI_Comm_dup(MPI_COMM_WORLD, &second);
    if (rank == 0) {
        MPI_Irecv(&values[1], 1, MPI_INT, 1, 0, second, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        CHECK(values[0] == 1 && values[1] == 2);
    } else if (rank == 1) {
        MPI_Send((int[]){2}, 1, MPI_INT, 0, 0, second);
        MPI_Send((int[]){1}, 1, MPI_INT, 0, 0, first);
    }
}

/* A small message and a large one are left unreceived. */
static void stale_messages(void)
{
    static char large[1 << 20];
    MPI_Comm comm;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    if (rank == 1) {
        MPI_Send((int[]){1}, 1, MPI_INT, 0, 5, comm);
        MPI_Isend(large, sizeof large, MPI_CHAR, 0, 6, comm, &request);
    } else {
        MPI_Probe(1, 6, comm, MPI_STATUS_IGNORE);
    }
    MPI_Comm_free(&comm);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    int value = 2;
    if (rank == 1) {
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Send(&value, 1, MPI_INT, 0, 5, comm);
    } else {
        MPI_Recv(&value, 1, MPI_INT, 1, MPI_ANY_TAG, comm, MPI_STATUS_IGNORE);
    }
    CHECK(value == 2);
}

static int size_by_hardware(int split_type, MPI_Info info)
{
    MPI_Comm comm;
    int size = 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, split_type, 0, info, &comm);
    if (comm != MPI_COMM_NULL) {
        MPI_Comm_size(comm, &size);
        MPI_Comm_free(&comm);
    }
    return size;
}

/* For four ranks that may all use the same two CPUs or more. */
static void hardware(void)
{
    const char *key = "mpi_hw_resource_type";
    MPI_Info info;
    MPI_Info_create(&info);
    CHECK(size_by_hardware(MPI_COMM_TYPE_HW_GUIDED, info) == 0);
    CHECK(size_by_hardware(MPI_COMM_TYPE_HW_UNGUIDED, info) == 0);
    MPI_Info_set(info, key, "mpi_shared_memory");
    CHECK(size_by_hardware(MPI_COMM_TYPE_HW_GUIDED, info) == 4);
    MPI_Info_set(info, key, "hwloc://PU");
    CHECK(size_by_hardware(MPI_COMM_TYPE_HW_GUIDED, info) == 0);

    cpu_set_t allowed, own;
    CHECK(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    CPU_ZERO(&own);
    for (int cpu = 0, seen = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &allowed) && seen++ == rank % 2) {
            CPU_SET(cpu, &own);
        }
    }
    CHECK(sched_setaffinity(0, sizeof own, &own) == 0);
    CHECK(size_by_hardware(MPI_COMM_TYPE_RESOURCE_GUIDED, info) == 2);

    MPI_Info_set(info, key, "no such part");
    CHECK(size_by_hardware(MPI_COMM_TYPE_HW_GUIDED, info) == 0);
    CHECK(size_by_hardware(MPI_COMM_TYPE_HW_UNGUIDED, info) == 2);
    CHECK(size_by_hardware(MPI_COMM_TYPE_HW_GUIDED, info) == 2);
    CHECK(size_by_hardware(rank == 0 ? MPI_UNDEFINED : MPI_COMM_TYPE_HW_UNGUIDED, MPI_INFO_NULL) ==
          (rank % 2 ? 2 : rank / 2));
    MPI_Info_free(&info);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"many", many},
                 {"churn", churn},
                 {"exhaustion", exhaustion},
                 {"apart", apart},
                 {"threads", threads},
                 {"freed-in-use", freed_in_use},
                 {"hardware", hardware},
                 {"stale-messages", stale_messages},
                 {NULL, NULL}};
    CHECK(argc > 1);
    int chosen = 0, level;
    while (strcmp(cases[chosen].name, argv[1]) != 0) {
        CHECK(cases[++chosen].name != NULL);
    }
    number = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
    MPI_Init_thread(&argc, &argv,
                    cases[chosen].run == threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Comm_group(MPI_COMM_WORLD, &everyone);
    cases[chosen].run();
    MPI_Group_free(&everyone);
    MPI_Finalize();
    puts("ok");
    return 0;
}
