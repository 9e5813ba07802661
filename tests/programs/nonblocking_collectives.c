/* nonblocking_collectives CASE [NUMBER]: how much a test does, and what may overlap. */
#include "support/collective_trial.h"
#include "support/scenario.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    OVERLAP = 16, /* As the manual says. */
};

static int number;

/* Ranks take turns outside MPI, through a file in the working folder. */
static struct {
    atomic_int turn;
    atomic_int unfinished;
} * shared;

static void share_file(void)
{
    int fd = open("turns", O_RDWR | O_CREAT, 0600);
    EXPECT(fd >= 0 && ftruncate(fd, sizeof *shared) == 0);
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    EXPECT(shared != MAP_FAILED && close(fd) == 0);
}

static void reset_turns(void)
{
    MPI_Barrier(WORLD);
    if (rank == 0) {
        shared->turn = 0;
        shared->unfinished = ranks;
    }
    MPI_Barrier(WORLD);
}

/* The worst case for a pipeline: whenever a rank tests, all its peers are computing. Gives the most
 * tests that any rank needed. */
static int test_in_turns(MPI_Request *request)
{
    int tests = 0;
    for (int done = 0; shared->unfinished > 0;) {
        if (shared->turn % ranks != rank) {
            nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL);
            continue;
        }
        if (done) {
            int found; /* A transport may still owe a peer something. */
            MPI_Iprobe(0, 0, WORLD, &found, MPI_STATUS_IGNORE);
        } else {
            MPI_Test(request, &done, MPI_STATUS_IGNORE);
            tests++;
            shared->unfinished -= done;
        }
        /* Or the tests would count the time that TCP spends on a delayed acknowledgement. */
        nanosleep(&(struct timespec){.tv_nsec = 20000000 / ranks}, NULL);
        shared->turn++;
    }
    MPI_Allreduce(MPI_IN_PLACE, &tests, 1, MPI_INT, MPI_MAX, WORLD);
    return tests;
}

static void report(const char *name, int tests)
{
    if (rank == 0) {
        printf("%s %d\n", name, tests);
    }
}

/* A sum of NUMBER MiB, as a nonblocking call and then as a persistent one. */
static void count_tests_of_sum(void)
{
    const int count = number << 18;
    int *vector = must_allocate((size_t)count, sizeof *vector);
    share_file();
    MPI_Request persistent, request;
    MPI_Allreduce_init(MPI_IN_PLACE, vector, count, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL,
                       &persistent);
    /* These make the connections. */
    MPI_Allreduce(MPI_IN_PLACE, vector, count, MPI_INT, MPI_SUM, WORLD);
    MPI_Start(&persistent);
    MPI_Wait(&persistent, MPI_STATUS_IGNORE);
    for (int i = 0; i < count; i++) {
        vector[i] = i % 1000003 + rank;
    }
    reset_turns();
    MPI_Iallreduce(MPI_IN_PLACE, vector, count, MPI_INT, MPI_SUM, WORLD, &request);
    report("nonblocking", test_in_turns(&request));
    reset_turns();
    MPI_Start(&persistent);
    report("persistent", test_in_turns(&persistent));
    for (int i = 0; i < count; i++) {
        EXPECT(vector[i] == ranks * (ranks * (i % 1000003) + ranks * (ranks - 1) / 2));
    }
    MPI_Request_free(&persistent);
    free(vector);
}

/* Every collective, with buffers of about NUMBER KiB. */
static void count_tests_of_each(void)
{
    share_file();
    begin_trials();
    for (kind k = Bcast; k < KIND_COUNT; k++) {
        int count = number * 1024 / (int)sizeof(item) + 3;
        trial t;
        MPI_Request request;
        draw_of_count(&t, k, WORLD, hash((uint64_t)number, ranks, (int)k),
                      sends_blocks(k) || receives_blocks(k) ? count / ranks : count);
        reset_turns();
        call(&t, &request);
        report(kind_names[k], test_in_turns(&request));
        conclude(&t.op);
    }
    end_trials();
}

/* The last rank holds the first broadcast up, and stays out of the others until they have ended
 * everywhere else. */
static void overtaking(void)
{
    int late = ranks - 1;
    int values[OVERLAP + 1];
    MPI_Request requests[OVERLAP + 1];
    for (int peer = 0; rank == late && peer < late; peer++) {
        MPI_Recv(NULL, 0, MPI_INT, peer, 0, WORLD, MPI_STATUS_IGNORE);
    }
    for (int i = 0; i <= OVERLAP; i++) {
        int root = i == 0 ? late : 0;
        values[i] = rank == root ? i : -1;
        MPI_Ibcast(&values[i], 1, MPI_INT, root, WORLD, &requests[i]);
    }
    if (rank != late) {
        int done;
        MPI_Waitall(OVERLAP - 1, &requests[1], MPI_STATUSES_IGNORE);
        MPI_Test(&requests[OVERLAP], &done, MPI_STATUS_IGNORE);
        EXPECT(!done);
        MPI_Send(NULL, 0, MPI_INT, late, 0, WORLD);
    }
    MPI_Waitall(OVERLAP + 1, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i <= OVERLAP; i++) {
        EXPECT(values[i] == i);
    }
}

/* Ranks start NUMBER collectives of all kinds, each rank at its own pace: one waits for every call
 * before it starts the next, and now and then is late enough for the others to check for stalls. */
static void mixed_paces(void)
{
    trial *trials = must_allocate((size_t)number, sizeof *trials);
    MPI_Request *requests = must_allocate((size_t)number, sizeof(MPI_Request));
    random_source source = {(uint64_t)ranks};
    begin_trials();
    for (int i = 0; i < number; i++) {
        kind k = (kind)random_below(&source, KIND_COUNT);
        int count = (int)random_below(&source, i % 23 == 0 ? 40000 : 40);
        draw_of_count(&trials[i], k, WORLD, random_next(&source), count);
        bool is_slow = rank == i / 100 % ranks;
        if (is_slow && i % 25 == 0) {
            nap(10);
        }
        call(&trials[i], &requests[i]);
        if (is_slow) {
            MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        }
    }
    for (int i = number - 1; i >= 0; i--) {
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        conclude(&trials[i].op);
    }
    end_trials();
    free(requests);
    free(trials);
}

/* All ranks but the first have started NUMBER sums before that one starts any. */
static void long_queue(void)
{
    int *values = must_allocate((size_t)number, sizeof *values);
    MPI_Request *requests = must_allocate((size_t)number, sizeof(MPI_Request));
    for (int peer = 1; rank == 0 && peer < ranks; peer++) {
        MPI_Recv(NULL, 0, MPI_INT, peer, 0, WORLD, MPI_STATUS_IGNORE);
    }
    for (int i = 0; i < number; i++) {
        values[i] = i;
        MPI_Iallreduce(MPI_IN_PLACE, &values[i], 1, MPI_INT, MPI_SUM, WORLD, &requests[i]);
    }
    if (rank != 0) {
        MPI_Send(NULL, 0, MPI_INT, 0, 0, WORLD);
    }
    for (int i = 0; i < number; i++) {
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        EXPECT(values[i] == i * ranks);
    }
    free(requests);
    free(values);
}

/* On two ranks. Rank 0 polls a great deal while NUMBER persistent barriers wait for rank 1. */
static void many_waiting_requests(void)
{
    MPI_Request *requests = must_allocate((size_t)number, sizeof(MPI_Request));
    for (int i = 0; i < number; i++) {
        MPI_Barrier_init(WORLD, MPI_INFO_NULL, &requests[i]);
    }
    if (rank == 0) {
        MPI_Startall(number, requests);
        for (int i = 0; i < 200 * number; i++) {
            int found;
            MPI_Iprobe(1, 0, WORLD, &found, MPI_STATUS_IGNORE);
            EXPECT(!found);
        }
    }
    MPI_Barrier(WORLD);
    for (int i = number - 1; i >= 0; i--) {
        if (rank == 1) {
            MPI_Start(&requests[i]);
        }
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        MPI_Request_free(&requests[i]);
    }
    free(requests);
}

/* On three ranks. Rank 0 waits for a broadcast in whose place its root has sent to rank 2. The root
 * then makes more calls than its journal holds, and the first to reach rank 0 look legal. */
static void disagreement_long_ago(void)
{
    static int values[4 * OVERLAP];
    MPI_Request request;
    if (rank == 0) {
        MPI_Ibcast(values, 1, MPI_INT, 1, WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else if (rank == 1) {
        MPI_Igather(values, 1, MPI_INT, NULL, 0, MPI_INT, 2, WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        for (int count = 0; count < LENGTH(values); count++) {
            MPI_Ibcast(values, count, MPI_INT, 1, WORLD, &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        }
    }
    MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
}

/* The ranks differ in one of several sums that run together. */
static void disagreement_among_many(void)
{
    int values[OVERLAP] = {0};
    MPI_Request requests[OVERLAP];
    for (int i = 0; i < OVERLAP; i++) {
        MPI_Iallreduce(MPI_IN_PLACE, &values[i], 1, MPI_INT,
                       i == 5 && rank == 1 ? MPI_MAX : MPI_SUM, WORLD, &requests[i]);
    }
    MPI_Waitall(OVERLAP, requests, MPI_STATUSES_IGNORE);
    EXPECT(false);
}

/* Odd ranks make the nonblocking call, and even ones the blocking one. */
static void mix_forms(const trial *t)
{
    MPI_Request request = MPI_REQUEST_NULL;
    call(t, rank % 2 == 1 ? &request : NULL);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* With buffers of about NUMBER KiB, for the calls whose forms always match. */
static void mixed_forms(void)
{
    static const kind kinds[] = {Bcast, Reduce, Allreduce, Scan, Allgather, Reduce_scatter_block};
    begin_trials();
    for (int i = 0; i < LENGTH(kinds); i++) {
        kind k = kinds[i];
        int count = number * 1024 / (int)sizeof(item) + 3;
        trial t;
        draw_of_count(&t, k, WORLD, hash((uint64_t)number, ranks, (int)k),
                      sends_blocks(k) || receives_blocks(k) ? count / ranks : count);
        mix_forms(&t);
        conclude(&t.op);
    }
    end_trials();
}

static int *allocate_kib(int kib)
{
    return must_allocate((size_t)kib * 256, sizeof(int));
}

/* Each of the next three has rank 0 alone make the blocking call, with NUMBER KiB. */
static void mixed_sum(void)
{
    int *vector = allocate_kib(number);
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0) {
        MPI_Allreduce(MPI_IN_PLACE, vector, number * 256, MPI_INT, MPI_SUM, WORLD);
    } else {
        MPI_Iallreduce(MPI_IN_PLACE, vector, number * 256, MPI_INT, MPI_SUM, WORLD, &request);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    free(vector);
}

static void mixed_reduce_scatter(void)
{
    int *in = allocate_kib(number), *out = allocate_kib(number);
    int counts[2] = {0, number * 256};
    for (int i = 0; i < counts[1]; i++) {
        in[i] = i + rank;
    }
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0) {
        MPI_Reduce_scatter(in, out, counts, MPI_INT, MPI_SUM, WORLD);
    } else {
        MPI_Ireduce_scatter(in, out, counts, MPI_INT, MPI_SUM, WORLD, &request);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < counts[rank]; i++) {
        EXPECT(out[i] == 2 * i + 1);
    }
    MPI_Barrier(WORLD);
    free(in);
    free(out);
}

static void mixed_swap(void)
{
    int *blocks = allocate_kib(ranks * number);
    MPI_Request request = MPI_REQUEST_NULL;
    if (rank == 0) {
        MPI_Alltoall(MPI_IN_PLACE, 0, MPI_INT, blocks, number * 256, MPI_INT, WORLD);
    } else {
        MPI_Ialltoall(MPI_IN_PLACE, 0, MPI_INT, blocks, number * 256, MPI_INT, WORLD, &request);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    free(blocks);
}

static long shared_kib(void)
{
    FILE *file = fopen("/proc/self/status", "r");
    EXPECT(file != NULL);
    long kib = -1;
    for (char line[256]; fgets(line, sizeof line, file) != NULL;) {
        kib = strncmp(line, "RssShmem:", 9) == 0 ? strtol(line + 9, NULL, 10) : kib;
    }
    EXPECT(fclose(file) == 0 && kib >= 0);
    return kib;
}

/* On three ranks. Rank 0 only waits for four broadcasts to each of the others, which test them. */
static void hub(void)
{
    enum {
        EACH = 4,
        COUNT = 16384 * 256
    };
    MPI_Comm comms[2 * EACH];
    MPI_Request requests[2 * EACH];
    int *vector = must_allocate((size_t)EACH * COUNT, sizeof *vector);
    int count = 0;
    for (int i = 0; i < 2 * EACH; i++) {
        bool is_member = rank == 0 || rank == 1 + i % 2;
        MPI_Comm_split(WORLD, is_member ? 0 : MPI_UNDEFINED, rank, &comms[count]);
        count += is_member;
    }
    for (int i = 0; i < count; i++) {
        MPI_Ibcast(vector + (size_t)(i % EACH) * COUNT, COUNT, MPI_INT, 0, comms[i], &requests[i]);
    }
    for (int done = rank == 0; !done; nap(5)) {
        MPI_Testall(count, requests, &done, MPI_STATUSES_IGNORE);
    }
    MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    report("KiB", (int)shared_kib());
    for (int i = 0; i < count; i++) {
        MPI_Comm_free(&comms[i]);
    }
    free(vector);
}

/* After a widened call the communicator stays in use, for broadcasts of NUMBER KiB. */
static void wide_buffers_return(void)
{
    int *vector = allocate_kib(16384);
    MPI_Request request;
    share_file();
    reset_turns();
    MPI_Ibcast(vector, 16384 * 256, MPI_INT, 0, WORLD, &request);
    test_in_turns(&request);
    for (int held = 1, tries = 0; held; tries++) {
        EXPECT(tries < 3000);
        nap(10);
        MPI_Bcast(vector, number * 256, MPI_INT, 0, WORLD);
        int found;
        MPI_Iprobe(0, 0, WORLD, &found, MPI_STATUS_IGNORE);
        held = shared_kib() > 3072;
        MPI_Allreduce(MPI_IN_PLACE, &held, 1, MPI_INT, MPI_MAX, WORLD);
    }
    free(vector);
}

/* On two ranks. Rank 1 holds up a Gatherv of 4 MiB, so rank 0's broadcast after it must wait. */
static void long_gatherv_runs_alone(void)
{
    int *vector = allocate_kib(4096);
    int counts[2] = {0, 4096 * 256}, places[2] = {0}, value = 0, done = 0;
    MPI_Request requests[2];
    MPI_Barrier(WORLD);
    if (rank == 1) {
        MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Igatherv(rank == 0 ? MPI_IN_PLACE : vector, counts[rank], MPI_INT, vector, counts, places,
                 MPI_INT, 0, WORLD, &requests[0]);
    MPI_Ibcast(&value, 1, MPI_INT, 0, WORLD, &requests[1]);
    if (rank == 0) {
        for (int i = 0; i < 1000; i++) {
            MPI_Test(&requests[1], &done, MPI_STATUS_IGNORE);
            EXPECT(!done);
        }
        MPI_Send(NULL, 0, MPI_INT, 1, 0, WORLD);
    }
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    free(vector);
}

int main(int argc, char **argv)
{
    static const scenario all[] = {
        SCENARIO(count_tests_of_sum),
        SCENARIO(count_tests_of_each),
        SCENARIO(overtaking),
        SCENARIO(mixed_paces),
        SCENARIO(long_queue),
        SCENARIO(disagreement_long_ago),
        SCENARIO(disagreement_among_many),
        SCENARIO(many_waiting_requests),
        SCENARIO(mixed_forms),
        SCENARIO(mixed_sum),
        SCENARIO(mixed_reduce_scatter),
        SCENARIO(mixed_swap),
        SCENARIO(hub),
        SCENARIO(wide_buffers_return),
        SCENARIO(long_gatherv_runs_alone),
    };
    EXPECT(argc > 1);
    number = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
    scenario_run(argv[1], MPI_THREAD_SINGLE, all, LENGTH(all));
    return 0;
}
