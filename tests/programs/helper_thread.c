/* helper_thread CASE [multiple]: what goes on while a rank is outside MPI, and what does not. */
#include "support/marker_files.h"
#include "support/random.h"
#include "support/scenario.h"

#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum {
    LONG = 1 << 20, /* Integers. */
};

static int input[LONG], output[LONG];

static void fill(int *data, int count, int first)
{
    for (int i = 0; i < count; i++) {
        data[i] = first + i;
    }
}

static void expect_filled(const int *data, int count, int first)
{
    for (int i = 0; i < count; i++) {
        EXPECT(data[i] == first + i);
    }
}

static void start_sum(int count, MPI_Op op, MPI_Request *request)
{
    fill(input, count, rank);
    MPI_Iallreduce(input, output, count, MPI_INT, op, WORLD, request);
}

static void expect_sum(int count)
{
    for (int i = 0; i < count; i++) {
        EXPECT(output[i] == ranks * i + ranks * (ranks - 1) / 2);
    }
}

/* Rank 0 begins once the others have left MPI, and they stay outside until it has ended. */
static void await_others_away(void)
{
    for (int other = 1; rank == 0 && other < ranks; other++) {
        await_file((char[]){(char)('0' + other), '\0'});
    }
}

static void stay_away(void)
{
    if (rank != 0) {
        create((char[]){(char)('0' + rank), '\0'});
        await_file("done");
    }
}

static void wait_and_recall_others(int count, MPI_Request *requests)
{
    stay_away();
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    create("done");
}

static void collectives_advance(void)
{
    static int broadcast[LONG];
    MPI_Request requests[4];
    MPI_Comm copy;
    await_others_away();
    fill(broadcast, LONG, rank);
    start_sum(LONG, MPI_SUM, &requests[0]);
    MPI_Ibcast(broadcast, LONG, MPI_INT, 1, WORLD, &requests[1]);
    MPI_Ibarrier(WORLD, &requests[2]);
    MPI_Comm_idup(WORLD, &copy, &requests[3]);
    wait_and_recall_others(4, requests);
    MPI_Barrier(copy);
    MPI_Comm_free(&copy);
    expect_sum(LONG);
    expect_filled(broadcast, LONG, 1);
}

static void long_sends_advance(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    await_others_away();
    fill(input, LONG, rank);
    if (rank != 0) {
        MPI_Isend(input, LONG, MPI_INT, 0, 0, WORLD, &request);
    }
    for (int other = 1; rank == 0 && other < ranks; other++) {
        MPI_Recv(output, LONG, MPI_INT, other, 0, WORLD, MPI_STATUS_IGNORE);
        expect_filled(output, LONG, other);
    }
    wait_and_recall_others(1, &request);
}

static void buffered_sends_advance(void)
{
    static char space[sizeof input + MPI_BSEND_OVERHEAD];
    MPI_Buffer_attach(space, sizeof space);
    await_others_away();
    fill(input, LONG, rank);
    if (rank != 0) {
        MPI_Bsend(input, LONG, MPI_INT, 0, 0, WORLD);
    }
    for (int other = 1; rank == 0 && other < ranks; other++) {
        MPI_Recv(output, LONG, MPI_INT, other, 0, WORLD, MPI_STATUS_IGNORE);
        expect_filled(output, LONG, other);
    }
    wait_and_recall_others(0, NULL);
}

static void long_receives_advance(void)
{
    MPI_Request request = MPI_REQUEST_NULL;
    await_others_away();
    fill(input, LONG, 7);
    if (rank != 0) {
        MPI_Irecv(output, LONG, MPI_INT, 0, 0, WORLD, &request);
    }
    for (int other = 1; rank == 0 && other < ranks; other++) {
        MPI_Ssend(input, LONG, MPI_INT, other, 0, WORLD);
    }
    wait_and_recall_others(1, &request);
    expect_filled(output, rank != 0 ? LONG : 0, 7);
}

/* On two ranks. No partition is long, but together they are more than a link holds. */
static void short_partitions_are_received(void)
{
    enum {
        PARTITIONS = 256,
        EACH = 1024
    };
    MPI_Request request;
    await_others_away();
    fill(input, PARTITIONS * EACH, 7);
    if (rank == 0) {
        MPI_Psend_init(input, PARTITIONS, EACH, MPI_INT, 1, 0, WORLD, MPI_INFO_NULL, &request);
        MPI_Start(&request);
        MPI_Pready_range(0, PARTITIONS - 1, request);
    } else {
        MPI_Precv_init(output, PARTITIONS, EACH, MPI_INT, 0, 0, WORLD, MPI_INFO_NULL, &request);
        MPI_Start(&request);
    }
    wait_and_recall_others(1, &request);
    expect_filled(output, rank != 0 ? PARTITIONS * EACH : 0, 7);
    MPI_Request_free(&request);
}

static void sends_are_cancelled_though_the_receiver_never_posted_anything(void)
{
    await_others_away();
    for (int count = 1; rank == 0 && count <= LONG; count *= 1024) {
        MPI_Request request;
        MPI_Issend(input, count, MPI_INT, 1, 0, WORLD, &request);
        EXPECT(cancel_and_wait(&request));
    }
    wait_and_recall_others(0, NULL);
}

static pthread_t main_thread;

static void add_on_main_thread(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    EXPECT(pthread_equal(pthread_self(), main_thread));
    for (int i = 0; i < *count; i++) {
        ((int *)inout)[i] += ((const int *)in)[i];
    }
}

static void a_programs_op_runs_only_in_its_calls(void)
{
    MPI_Op op;
    MPI_Request request;
    main_thread = pthread_self();
    MPI_Op_create(add_on_main_thread, 1, &op);
    start_sum(LONG, op, &request);
    nap(100);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    expect_sum(LONG);
    MPI_Op_free(&op);
}

static atomic_bool stop_asking;

static void *ask_for_the_thread_level(void *unused)
{
    while (!stop_asking) {
        int level;
        MPI_Query_thread(&level);
        nap(1);
    }
    return unused;
}

/* The program leaves and returns at random, so that the lock changes hands at every stage. */
static void come_and_go(void)
{
    random_source random = {(uint64_t)rank};
    for (int round = 0; round < 60; round++) {
        MPI_Request request;
        int count = LONG >> (round % 6 + 2);
        start_sum(count, MPI_SUM, &request);
        for (int done = 0; !done;) {
            nap((long)random_below(&random, 6));
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
        }
        expect_sum(count);
        nap(round == 30 ? 300 : 0); /* The helper goes off duty. */
    }
}

static void program_and_helper_take_turns(void)
{
    come_and_go();
}

/* The standard lets any thread ask, at any level. */
static void another_threads_query_does_not_let_the_helper_in(void)
{
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, ask_for_the_thread_level, NULL) == 0);
    come_and_go();
    stop_asking = true;
    pthread_join(thread, NULL);
}

static void *come_and_go_in_thread(void *unused)
{
    come_and_go();
    return unused;
}

/* The lock favours the first thread alone. */
static void serialized_threads_take_turns_with_the_helper(void)
{
    pthread_t thread;
    come_and_go();
    EXPECT(pthread_create(&thread, NULL, come_and_go_in_thread, NULL) == 0);
    pthread_join(thread, NULL);
    come_and_go();
}

/* Rank 0 does only `meanwhile` until rank 1 has written to its window many times. */
static void serve_accesses(void (*meanwhile)(void))
{
    static int word;
    MPI_Win win;
    MPI_Win_create(&word, sizeof word, 1, MPI_INFO_NULL, WORLD, &win);
    while (rank == 0 && !exists("done")) {
        meanwhile();
    }
    for (int i = 0; rank == 1 && i < 300; i++) {
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
        MPI_Put(&i, 1, MPI_INT, 0, 0, 1, MPI_INT, win);
        MPI_Win_unlock(0, win);
    }
    if (rank == 1) {
        create("done");
    }
    MPI_Win_free(&win);
    EXPECT(rank != 0 || word == 299);
}

static void reduce_and_pack(void)
{
    for (int i = 0; i < 10; i++) {
        MPI_Reduce_local(input, output, LONG, MPI_INT, MPI_BXOR);
        MPI_Pack(input, LONG, MPI_INT, output, sizeof output, &(int){0}, WORLD);
    }
}

static void a_loop_of_long_local_calls_lets_it_in(void)
{
    serve_accesses(reduce_and_pack);
}

static void *ask_without_a_pause(void *unused)
{
    while (!stop_asking) {
        MPI_Error_class(MPI_ERR_ARG, &(int){0});
    }
    return unused;
}

static void doze(void)
{
    nap(5);
}

/* Another thread is on its way in when the first takes the lock out of use. */
static void it_returns_after_a_retirement_amid_queries(void)
{
    for (int round = 0; round < 6; round++) {
        pthread_t thread;
        MPI_Win win;
        bool asks = rank == 0;
        MPI_Win_create(input, 4, 1, MPI_INFO_NULL, WORLD, &win);
        MPI_Win_free(&win);
        nap(350);
        stop_asking = false;
        EXPECT(!asks || pthread_create(&thread, NULL, ask_without_a_pause, NULL) == 0);
        nap(5);
        MPI_Comm_rank(WORLD, &(int){0});
        stop_asking = true;
        EXPECT(!asks || pthread_join(thread, NULL) == 0);
    }
    serve_accesses(doze);
}

/* The cases below are for one host. */

static int count_helpers(void)
{
    int count = 0;
    DIR *tasks = opendir("/proc/self/task");
    EXPECT(tasks != NULL);
    for (struct dirent *task; (task = readdir(tasks)) != NULL;) {
        char path[300], name[32] = "";
        snprintf(path, sizeof path, "/proc/self/task/%s/comm", task->d_name);
        FILE *file = fopen(path, "r");
        if (file != NULL) {
            count += fgets(name, sizeof name, file) != NULL && strstr(name, "ructmpi") != NULL;
            fclose(file);
        }
    }
    closedir(tasks);
    return count;
}

/* A long receive from this rank itself, which stays pending until end_need. */
static MPI_Request need;

static void begin_need(void)
{
    MPI_Irecv(output, LONG, MPI_INT, 0, 0, MPI_COMM_SELF, &need);
}

static void end_need(void)
{
    MPI_Send(input, LONG, MPI_INT, 0, 0, MPI_COMM_SELF);
    MPI_Wait(&need, MPI_STATUS_IGNORE);
}

static void prints_helpers_before_and_after_a_need(void)
{
    MPI_Request requests[2];
    MPI_Allreduce(input, output, LONG, MPI_INT, MPI_SUM, WORLD);
    MPI_Irecv(output, 1, MPI_INT, !rank, 0, WORLD, &requests[0]);
    MPI_Isend(input, 1, MPI_INT, !rank, 0, WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    int before = count_helpers();
    begin_need();
    printf("%d %d\n", before, count_helpers());
    end_need();
}

/* The kernel would give it to any thread that has not blocked it, and so end the process. */
static void a_signal_waits_for_the_program(void)
{
    begin_need();
    sigset_t set;
    int taken;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
    kill(getpid(), SIGUSR1);
    nap(20);
    EXPECT(sigwait(&set, &taken) == 0 && taken == SIGUSR1);
    end_need();
}

static void a_forked_child_makes_local_calls_and_exits(void)
{
    for (int round = 0; round < 4; round++) {
        MPI_Request request;
        start_sum(LONG, MPI_SUM, &request);
        nap(round);
        pid_t child = fork();
        if (child == 0) {
            int own;
            _exit(MPI_Comm_rank(WORLD, &own) != MPI_SUCCESS || own != rank);
        }
        int status;
        EXPECT(waitpid(child, &status, 0) == child && status == 0);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        expect_sum(LONG);
    }
}

static long count_wakeups(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nvcsw;
}

/* Rank 0 is outside MPI and rank 1 inside. A helper that kept looking would wake 250 times. */
static void an_idle_helper_rarely_wakes(void)
{
    begin_need();
    long before = count_wakeups();
    nap(rank == 0 ? 1000 : 0);
    MPI_Barrier(WORLD);
    EXPECT(count_wakeups() - before < 100);
    end_need();
}

/* Rank 1 is away for longer than a receiver that is in MPI would hold its sender back. */
static void an_absent_receivers_backlog_stays_bounded(void)
{
    static MPI_Request requests[8192];
    begin_need();
    if (rank == 0) {
        for (int i = 0; i < LENGTH(requests); i++) {
            MPI_Isend(input, 512, MPI_INT, 1, 1, WORLD, &requests[i]);
        }
        nap(2500);
        int done;
        MPI_Testall(LENGTH(requests), requests, &done, MPI_STATUSES_IGNORE);
        EXPECT(!done);
        create("done");
        MPI_Waitall(LENGTH(requests), requests, MPI_STATUSES_IGNORE);
    } else {
        await_file("done");
        for (int i = 0; i < LENGTH(requests); i++) {
            MPI_Recv(input, 512, MPI_INT, 0, 1, WORLD, MPI_STATUS_IGNORE);
        }
    }
    end_need();
}

int main(int argc, char **argv)
{
    static const scenario all[] = {
        SCENARIO(collectives_advance),
        SCENARIO(long_sends_advance),
        SCENARIO(buffered_sends_advance),
        SCENARIO(long_receives_advance),
        SCENARIO(short_partitions_are_received),
        SCENARIO(sends_are_cancelled_though_the_receiver_never_posted_anything),
        SCENARIO(a_programs_op_runs_only_in_its_calls),
        SCENARIO(program_and_helper_take_turns),
        SCENARIO(another_threads_query_does_not_let_the_helper_in),
        SCENARIO(serialized_threads_take_turns_with_the_helper),
        SCENARIO(a_loop_of_long_local_calls_lets_it_in),
        SCENARIO(it_returns_after_a_retirement_amid_queries),
        SCENARIO(prints_helpers_before_and_after_a_need),
        SCENARIO(a_signal_waits_for_the_program),
        SCENARIO(a_forked_child_makes_local_calls_and_exits),
        SCENARIO(an_idle_helper_rarely_wakes),
        SCENARIO(an_absent_receivers_backlog_stays_bounded),
    };
    EXPECT(argc > 1);
    int level = strstr(argv[1], "serialized") != NULL ? MPI_THREAD_SERIALIZED : MPI_THREAD_FUNNELED;
    scenario_run(argv[1], argc > 2 ? MPI_THREAD_MULTIPLE : level, all, LENGTH(all));
    /* A thread that has been joined is still listed for a moment. */
    for (int naps = 0; count_helpers() > 0; naps++) {
        EXPECT(naps < 1000);
        doze();
    }
    return 0;
}
