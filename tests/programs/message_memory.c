/* message_memory CASE [NUMBER]...: traffic that could make a rank's memory grow. Each case checks
 * its data, and rank 0 then prints the ranks' memory as lines of "FIELD MOST MEAN", in KiB, for
 * some fields of /proc/self/status. */
#include "support/scenario.h"

static char **numbers;

static int next_number(void)
{
    EXPECT(*numbers != NULL);
    return (int)strtol(*numbers++, NULL, 10);
}

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    EXPECT(memory != NULL);
    return memory;
}

static long read_kib(const char *field)
{
    char line[256];
    long kib = -1;
    FILE *status = fopen("/proc/self/status", "r");
    EXPECT(status != NULL);
    while (fgets(line, sizeof line, status) != NULL) {
        if (strncmp(line, field, strlen(field)) == 0) {
            kib = strtol(line + strlen(field) + 1, NULL, 10);
        }
    }
    fclose(status);
    EXPECT(kib >= 0);
    return kib;
}

static void print_memory(void)
{
    static const char *const fields[] = {"VmHWM", "VmPeak", "VmSize", "RssShmem", "VmPTE"};
    long own[LENGTH(fields)], most[LENGTH(fields)], sum[LENGTH(fields)];
    for (int i = 0; i < LENGTH(fields); i++) {
        own[i] = read_kib(fields[i]);
    }
    MPI_Reduce(own, most, LENGTH(fields), MPI_LONG, MPI_MAX, 0, WORLD);
    MPI_Reduce(own, sum, LENGTH(fields), MPI_LONG, MPI_SUM, 0, WORLD);
    for (int i = 0; rank == 0 && i < LENGTH(fields); i++) {
        printf("%s %ld %ld\n", fields[i], most[i], sum[i] / ranks);
    }
}

/* On two ranks. Rank 1 sends 600 MB as fast as it may, while rank 0 works on each message. */
static void slow_receiver(void)
{
    static int message[15000];
    for (int i = 0; i < 10000; i++) {
        if (rank == 1) {
            message[0] = i;
            MPI_Send(message, LENGTH(message), MPI_INT, 0, 1, WORLD);
            continue;
        }
        MPI_Status status;
        MPI_Probe(MPI_ANY_SOURCE, 1, WORLD, &status);
        MPI_Recv(message, LENGTH(message), MPI_INT, status.MPI_SOURCE, 1, WORLD, &status);
        EXPECT(message[0] == i);
        nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
    }
    print_memory();
}

/* While the last rank is late, the others could run 800 MB ahead of the root. */
static void late_rank_in_reduce(void)
{
    static int in[50000], out[50000];
    int last = LENGTH(in) - 1;
    if (rank == ranks - 1) {
        nap(6000);
    }
    for (int i = 0; i < 4000; i++) {
        in[last] = i;
        MPI_Reduce(in, out, LENGTH(in), MPI_INT, MPI_SUM, 0, WORLD);
        EXPECT(rank != 0 || out[last] == i * ranks);
    }
    print_memory();
}

/* On two ranks. All 20 MB are sent before rank 0 posts a receive. */
static void unexpected_messages(void)
{
    static int messages[10000][500];
    static MPI_Request requests[LENGTH(messages)];
    for (int i = 0; rank == 1 && i < LENGTH(messages); i++) {
        messages[i][0] = i;
        MPI_Isend(messages[i], LENGTH(messages[i]), MPI_INT, 0, 1, WORLD, &requests[i]);
    }
    MPI_Barrier(WORLD);
    MPI_Waitall(rank == 1 ? LENGTH(requests) : 0, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; rank == 0 && i < LENGTH(messages); i++) {
        MPI_Recv(messages[0], LENGTH(messages[0]), MPI_INT, 1, 1, WORLD, MPI_STATUS_IGNORE);
        EXPECT(messages[0][0] == i);
    }
    print_memory();
}

/* CALLS INTS: so many persistent Allreduces are under way at once, since rank 0 starts late. The
 * memory is read after everything has been freed. */
static void concurrent_collectives(void)
{
    int calls = next_number();
    int count = next_number();
    size_t total = (size_t)calls * (size_t)count;
    int *vectors = allocate(total, sizeof(int));
    MPI_Request *requests = allocate((size_t)calls, sizeof(MPI_Request));
    for (size_t i = 0; i < total; i++) {
        vectors[i] = 1;
    }
    for (int i = 0; i < calls; i++) {
        MPI_Allreduce_init(MPI_IN_PLACE, vectors + (size_t)i * (size_t)count, count, MPI_INT,
                           MPI_SUM, WORLD, MPI_INFO_NULL, &requests[i]);
    }
    if (rank == 0) {
        nap(1000);
    }
    MPI_Startall(calls, requests);
    MPI_Waitall(calls, requests, MPI_STATUSES_IGNORE);
    for (size_t i = 0; i < total; i++) {
        EXPECT(vectors[i] == ranks);
    }
    for (int i = 0; i < calls; i++) {
        MPI_Request_free(&requests[i]);
    }
    free(requests);
    free(vectors);
    MPI_Barrier(WORLD);
    print_memory();
}

static void one_barrier(void)
{
    MPI_Barrier(WORLD);
    print_memory();
}

int main(int argc, char **argv)
{
    static const scenario all[] = {
        SCENARIO(slow_receiver),       SCENARIO(late_rank_in_reduce),
        SCENARIO(unexpected_messages), SCENARIO(concurrent_collectives),
        SCENARIO(one_barrier),
    };
    EXPECT(argc > 1);
    numbers = argv + 2;
    scenario_run(argv[1], MPI_THREAD_SINGLE, all, LENGTH(all));
    return 0;
}
