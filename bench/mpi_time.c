/* Times one MPI operation and checks its result. Plain MPI: it builds against any implementation.
 *
 *   mpi_time OP BYTES...     OP is a name in OPERATIONS below
 *   mpi_time                 only MPI_Init and MPI_Finalize
 *
 * Prints "OP BYTES MICROSECONDS" per size: the median of five batches, each the mean of
 * back-to-back calls on the slowest rank. Exits 1 on a wrong result. */
#define _POSIX_C_SOURCE 200809L
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    BATCHES = 5,
    ROW = 16, /* Floats. */
    BURST = 64,
    ONE_FOR_EACH_RANK = -1,
};
static const double BATCH_SECONDS = 0.02;

static int rank, size;
static float *in, *out, *source;

static double now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + 1e-9 * (double)t.tv_nsec;
}

/* Small whole numbers, so that float sums are exact in any order. */
static float value(int owner, size_t i, int round)
{
    return (float)((i * 7 + (size_t)owner * 13 + round) % 251);
}

static float sum_of_values(size_t i, int round)
{
    float sum = 0;
    for (int r = 0; r < size; r++) {
        sum += value(r, i, round);
    }
    return sum;
}

static void allreduce(int n)
{
    MPI_Allreduce(in, out, n, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
}
static float allreduce_wants(size_t i, size_t n, int round)
{
    (void)n;
    return sum_of_values(i, round);
}

/* As in a real program, the input was just written and the output is then read. */
static void fresh(int n)
{
    static volatile int found;
    memcpy(in, source, (size_t)n * sizeof *in);
    allreduce(n);
    found = found + (memchr(out, 0xff, (size_t)n * sizeof *out) != NULL);
}

/* MAX is idempotent, so repeated in-place calls keep a known result. */
static void inplace(int n)
{
    MPI_Allreduce(MPI_IN_PLACE, out, n, MPI_FLOAT, MPI_MAX, MPI_COMM_WORLD);
}
static float inplace_wants(size_t i, size_t n, int round)
{
    (void)n;
    float most = 0;
    for (int r = 0; r < size; r++) {
        most = value(r, i, round) > most ? value(r, i, round) : most;
    }
    return most;
}

static void barrier(int n)
{
    (void)n;
    MPI_Barrier(MPI_COMM_WORLD);
}

/* The barrier keeps the root from running ahead, so this is latency rather than throughput. */
static void bcast(int n)
{
    MPI_Bcast(out, n, MPI_FLOAT, 0, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
}
static float root_wants(size_t i, size_t n, int round)
{
    (void)n;
    return value(0, i, round);
}

static void allgather(int n)
{
    MPI_Allgather(in, n, MPI_FLOAT, out, n, MPI_FLOAT, MPI_COMM_WORLD);
}
static float allgather_wants(size_t i, size_t n, int round)
{
    return value((int)(i / n), i % n, round);
}

static void alltoall(int n)
{
    MPI_Alltoall(in, n, MPI_FLOAT, out, n, MPI_FLOAT, MPI_COMM_WORLD);
}
static float alltoall_wants(size_t i, size_t n, int round)
{
    return value((int)(i / n), rank * n + i % n, round);
}

/* One round trip between the first and the last rank. */
static void pingpong(int n)
{
    if (rank == 0) {
        MPI_Send(in, n, MPI_FLOAT, size - 1, 0, MPI_COMM_WORLD);
        MPI_Recv(out, n, MPI_FLOAT, size - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (rank == size - 1) {
        MPI_Recv(out, n, MPI_FLOAT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Send(out, n, MPI_FLOAT, 0, 0, MPI_COMM_WORLD);
    }
}
static float pingpong_wants(size_t i, size_t n, int round)
{
    (void)n;
    return value(rank == size - 1 ? 0 : rank, i, round);
}

/* The message rate: BURST messages from the first rank to the last, and then an empty reply. */
static void burst(int n)
{
    MPI_Request requests[BURST];
    if (rank == 0) {
        for (int k = 0; k < BURST; k++) {
            MPI_Isend(in + (size_t)k * n, n, MPI_FLOAT, size - 1, k, MPI_COMM_WORLD, &requests[k]);
        }
        MPI_Waitall(BURST, requests, MPI_STATUSES_IGNORE);
        MPI_Recv(NULL, 0, MPI_BYTE, size - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (rank == size - 1) {
        for (int k = 0; k < BURST; k++) {
            MPI_Irecv(out + (size_t)k * n, n, MPI_FLOAT, 0, k, MPI_COMM_WORLD, &requests[k]);
        }
        MPI_Waitall(BURST, requests, MPI_STATUSES_IGNORE);
        MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    }
}

static int left(void)
{
    return (rank + size - 1) % size;
}

static int right(void)
{
    return (rank + 1) % size;
}

/* A stencil code's step: pack two faces, exchange them with both neighbours, and read what came. */
static void halo(int n)
{
    static volatile int found;
    MPI_Request requests[4];
    MPI_Irecv(out, n, MPI_FLOAT, left(), 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(out + n, n, MPI_FLOAT, right(), 1, MPI_COMM_WORLD, &requests[1]);
    memcpy(in, source, 2 * (size_t)n * sizeof *in);
    MPI_Isend(in, n, MPI_FLOAT, right(), 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(in + n, n, MPI_FLOAT, left(), 1, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    found = found + (memchr(out, 0xff, 2 * (size_t)n * sizeof *out) != NULL);
}
static float halo_wants(size_t i, size_t n, int round)
{
    return value(i < n ? left() : right(), i, round);
}

/* Every other pair of floats goes to the next rank, as a vector type. */
static MPI_Datatype pairs;
static void strided_open(size_t n)
{
    MPI_Type_vector((int)n / 2, 2, 4, MPI_FLOAT, &pairs);
    MPI_Type_commit(&pairs);
}
static void strided_close(void)
{
    MPI_Type_free(&pairs);
}
static void strided(int n)
{
    (void)n;
    MPI_Sendrecv(in, 1, pairs, right(), 0, out, 1, pairs, left(), 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
}
static float strided_wants(size_t i, size_t n, int round)
{
    return value(i % 4 < 2 && i / 4 < n / 2 ? left() : rank, i, round);
}

/* One-sided calls on the next rank, each completed by a flush. `out` is the window. */
static MPI_Win window = MPI_WIN_NULL;
static void created_open(size_t n)
{
    MPI_Win_create(out, (MPI_Aint)(n * sizeof *out), sizeof *out, MPI_INFO_NULL, MPI_COMM_WORLD,
                   &window);
    MPI_Win_lock_all(0, window);
}
static void created_close(void)
{
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
}
static void allocated_open(size_t n)
{
    free(out);
    MPI_Win_allocate((MPI_Aint)(n * sizeof *out), sizeof *out, MPI_INFO_NULL, MPI_COMM_WORLD, &out,
                     &window);
    MPI_Win_lock_all(0, window);
}
static void allocated_close(void)
{
    created_close();
    out = NULL;
}
static void put(int n)
{
    MPI_Put(in, n, MPI_FLOAT, right(), 0, n, MPI_FLOAT, window);
    MPI_Win_flush(right(), window);
}
static float put_wants(size_t i, size_t n, int round)
{
    (void)n;
    return value(left(), i, round);
}
static void accumulate(int n)
{
    MPI_Accumulate(in, n, MPI_FLOAT, right(), 0, n, MPI_FLOAT, MPI_MAX, window);
    MPI_Win_flush(right(), window);
}
static float accumulate_wants(size_t i, size_t n, int round)
{
    float own = value(rank, i, round), other = put_wants(i, n, round);
    return own > other ? own : other;
}

/* A checkpoint: the ranks' rows interleave in one file in the working folder, which is written and
 * read back. */
static MPI_File file;
static void checkpoint_open(size_t n)
{
    char path[64];
    int leader = (int)getpid(), row = n < ROW ? (int)n : ROW;
    MPI_Bcast(&leader, 1, MPI_INT, 0, MPI_COMM_WORLD);
    snprintf(path, sizeof path, "mpi_time.%d.data", leader);
    int amode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
    if (row == 0 || MPI_File_open(MPI_COMM_WORLD, path, amode, MPI_INFO_NULL, &file)) {
        exit(2);
    }
    MPI_Datatype rows;
    MPI_Type_vector(((int)n + row - 1) / row, row, row * size, MPI_FLOAT, &rows);
    MPI_Type_commit(&rows);
    MPI_File_set_view(file, (MPI_Offset)sizeof *in * row * rank, MPI_FLOAT, rows, "native",
                      MPI_INFO_NULL);
    MPI_Type_free(&rows);
}
static void checkpoint_close(void)
{
    MPI_File_close(&file);
}
static void checkpoint(int n)
{
    MPI_File_write_at_all(file, 0, in, n, MPI_FLOAT, MPI_STATUS_IGNORE);
    MPI_File_read_at_all(file, 0, out, n, MPI_FLOAT, MPI_STATUS_IGNORE);
}
static float own_wants(size_t i, size_t n, int round)
{
    (void)n;
    return value(rank, i, round);
}

/* A barrier, after which each rank sees what the others have written to its window. */
static void synchronise(void)
{
    if (window != MPI_WIN_NULL) {
        MPI_Win_sync(window);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    if (window != MPI_WIN_NULL) {
        MPI_Win_sync(window);
    }
}

typedef struct {
    const char *name;
    void (*call)(int n);
    float (*wants)(size_t i, size_t n, int round);
    int blocks;             /* Of n floats, in each buffer. */
    void (*open)(size_t n); /* These two, if given, run once for each size. */
    void (*close)(void);
} operation;

static const operation OPERATIONS[] = {
    {"allreduce", allreduce, allreduce_wants, 1, NULL, NULL},
    {"allreduce_inplace", inplace, inplace_wants, 1, NULL, NULL},
    {"barrier", barrier, NULL, 1, NULL, NULL},
    {"bcast", bcast, root_wants, 1, NULL, NULL},
    {"allgather", allgather, allgather_wants, ONE_FOR_EACH_RANK, NULL, NULL},
    {"alltoall", alltoall, alltoall_wants, ONE_FOR_EACH_RANK, NULL, NULL},
    {"pingpong", pingpong, pingpong_wants, 1, NULL, NULL},
    {"allreduce_fresh", fresh, allreduce_wants, 1, NULL, NULL},
    {"burst", burst, pingpong_wants, BURST, NULL, NULL},
    {"halo", halo, halo_wants, 2, NULL, NULL},
    {"strided", strided, strided_wants, 2, strided_open, strided_close},
    {"put", put, put_wants, 1, allocated_open, allocated_close},
    {"put_created", put, put_wants, 1, created_open, created_close},
    {"accumulate", accumulate, accumulate_wants, 1, allocated_open, allocated_close},
    {"checkpoint", checkpoint, own_wants, 1, checkpoint_open, checkpoint_close},
};

static size_t floats_in_all(const operation *op, size_t n)
{
    return n * (size_t)(op->blocks == ONE_FOR_EACH_RANK ? size : op->blocks);
}

/* Seconds per call on the slowest rank. */
static double batch(const operation *op, size_t n, long calls, int round)
{
    size_t total = floats_in_all(op, n);
    for (size_t i = 0; i < total; i++) {
        in[i] = out[i] = source[i] = value(rank, i, round);
    }
    /* These get their own data back, so clear the place. */
    if (op->call == checkpoint || (op->call == pingpong && rank == 0)) {
        memset(out, 0, total * sizeof *out);
    }
    synchronise();
    double start = now();
    for (long c = 0; c < calls; c++) {
        op->call((int)n);
    }
    if (window != MPI_WIN_NULL) {
        synchronise();
    }
    double seconds = (now() - start) / (double)calls;
    for (size_t i = 0; op->wants && i < total; i++) {
        if (out[i] != op->wants(i, n, round)) {
            fprintf(stderr, "%s: rank %d: element %zu of %zu is wrong\n", op->name, rank, i, total);
            exit(1);
        }
    }
    MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return seconds;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void time_size(const operation *op, size_t bytes)
{
    size_t n = bytes / sizeof(float), room = floats_in_all(op, n) * sizeof(float) + 1;
    in = malloc(room);
    out = malloc(room);
    source = malloc(room);
    if (!in || !out || !source) {
        exit(2);
    }
    if (op->open) {
        op->open(n);
    }
    long calls = 2;
    double each = batch(op, n, calls, 0);
    while ((double)calls * each < BATCH_SECONDS / 4) {
        each = batch(op, n, calls *= 4, 0);
    }
    calls = (long)(BATCH_SECONDS / each) + 2;
    double seconds[BATCHES];
    for (int b = 0; b < BATCHES; b++) {
        seconds[b] = batch(op, n, calls, b + 1);
    }
    qsort(seconds, BATCHES, sizeof *seconds, ascending);
    if (rank == 0) {
        printf("%s %zu %.4f\n", op->name, bytes, 1e6 * seconds[BATCHES / 2]);
    }
    fflush(stdout);
    if (op->close) {
        op->close();
    }
    free(in);
    free(out);
    free(source);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const operation *op = NULL;
    for (size_t k = 0; argc > 1 && k < sizeof OPERATIONS / sizeof *OPERATIONS; k++) {
        if (strcmp(argv[1], OPERATIONS[k].name) == 0) {
            op = &OPERATIONS[k];
        }
    }
    for (int a = 2; op && a < argc; a++) {
        time_size(op, strtoull(argv[a], NULL, 10));
    }
    MPI_Finalize();
    return argc > 1 && !op ? 2 : 0;
}
