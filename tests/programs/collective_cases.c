/* Collectives at their edges: collective_cases NAME [ARGUMENT] runs one case. */
#include <mpi.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define RANKS_MAX 4
#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))

static int rank, size;
static const char *argument;

_Noreturn static void fail(int line, const char *condition)
{
    fprintf(stderr, "line %d: rank %d: this does not hold: %s\n", line, rank, condition);
    MPI_Abort(WORLD, 1);
    abort();
}

static void report(const char *title, int code)
{
    char text[MPI_MAX_ERROR_STRING];
    int length;
    MPI_Error_string(code, text, &length);
    if (rank == 0) {
        printf("%s\t%s\n", title, code == MPI_SUCCESS ? "no error" : text);
    }
}

/* On two ranks. Each call is refused before it begins, so the last one finds the ranks in step. */
static void bad_arguments(void)
{
    int in[8] = {0}, out[8] = {0}, ones[] = {1, 1}, negative[] = {1, -2}, places[] = {0, 4};
    MPI_Datatype loose, ints[] = {MPI_INT, MPI_INT}, null_second[] = {MPI_INT, MPI_DATATYPE_NULL};
    MPI_Request request;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Type_contiguous(2, MPI_INT, &loose);

    report("high root", MPI_Bcast(in, 1, MPI_INT, 2, WORLD));
    report("negative root", MPI_Gather(in, 1, MPI_INT, out, 1, MPI_INT, -1, WORLD));
    report("bcast in place", MPI_Bcast(MPI_IN_PLACE, 1, MPI_INT, 0, WORLD));
    report("in place off root", MPI_Reduce(MPI_IN_PLACE, out, 1, MPI_INT, MPI_SUM, !rank, WORLD));
    report("negative count", MPI_Alltoall(in, 1, MPI_INT, out, -1, MPI_INT, WORLD));
    report("negative entry", MPI_Allgatherv(in, 1, MPI_INT, out, negative, places, MPI_INT, WORLD));
    report("null list", MPI_Alltoallv(in, ones, NULL, MPI_INT, out, ones, places, MPI_INT, WORLD));
    report("null counts", MPI_Reduce_scatter(in, out, NULL, MPI_INT, MPI_SUM, WORLD));
    report("null entry",
           MPI_Alltoallw(in, ones, places, null_second, out, ones, places, ints, WORLD));
    report("null buffer", MPI_Scan(in, NULL, 1, MPI_INT, MPI_SUM, WORLD));
    report("uncommitted", MPI_Scatter(in, 1, loose, out, 2, MPI_INT, rank, WORLD));
    report("too long", MPI_Allgather(in, 2, MPI_INT, out, 1, MPI_INT, WORLD));
    report("too short", MPI_Allgather(in, 1, MPI_INT, out, 2, MPI_INT, WORLD));
    report("overlap", MPI_Alltoall(in, 1, MPI_INT, in + 1, 1, MPI_INT, WORLD));
    report("same blocks",
           MPI_Alltoallv(in, ones, places, MPI_INT, in, ones, places, MPI_INT, WORLD));
    report("same typed blocks",
           MPI_Alltoallw(in, ones, places, ints, in, ones, places, ints, WORLD));
    report("blocks apart",
           MPI_Alltoallv(in, ones, places, MPI_INT, in, ones, (int[]){1, 5}, MPI_INT, WORLD));
    report("wrong op", MPI_Iexscan(in, out, 1, MPI_FLOAT, MPI_BAND, WORLD, &request));
    report("null request",
           MPI_Ialltoallw(in, ones, places, ints, out, ones, places, ints, WORLD, NULL));
    report("good", MPI_Allgather(in, 1, MPI_INT, out, 1, MPI_INT, WORLD));
    MPI_Type_free(&loose);
}

/* Rank 0 differs from the others as the argument says. */
static void disagreement(void)
{
    static int in[1 << 16], out[1 << 16];
    int odd = rank == 0;
    if (strcmp(argument, "root") == 0) {
        MPI_Bcast(in, 1, MPI_INT, !odd, WORLD);
    } else if (strcmp(argument, "count") == 0) {
        MPI_Allgather(in, odd ? 0 : 10000, MPI_INT, out, odd ? 0 : 10000, MPI_INT, WORLD);
    } else if (strcmp(argument, "op") == 0) {
        MPI_Reduce(in, out, 1, MPI_INT, odd ? MPI_SUM : MPI_MAX, 0, WORLD);
    } else if (strcmp(argument, "call") == 0) {
        (odd ? MPI_Scan : MPI_Exscan)(in, out, 1, MPI_INT, MPI_SUM, WORLD);
    } else if (strcmp(argument, "gathered_counts") == 0) {
        MPI_Allgatherv(in, 2, MPI_INT, out, (int[]){1 + odd, 2 - odd}, (int[]){0, 2}, MPI_INT,
                       WORLD);
    } else if (strcmp(argument, "scattered_counts") == 0) {
        MPI_Reduce_scatter(in, out, (int[]){1 + odd, 2 - odd}, MPI_INT, MPI_SUM, WORLD);
    } else {
        MPI_Gatherv(in, odd ? 1 : 2, MPI_INT, out, (int[]){1, 1}, (int[]){0, 1}, MPI_INT, 0, WORLD);
    }
    MPI_Barrier(WORLD);
}

/* On two ranks: rank 1 sends `sent` ints to rank 0, which has room for `room`. */
static void send_one_block(const char *call, int sent, int room, int *out)
{
    int in[1] = {1}, places[2] = {0};
    int sends[2] = {rank == 1 ? sent : 0, 0}, receives[2] = {0, rank == 0 ? room : 0};
    if (strcmp(call, "Gatherv") == 0) {
        MPI_Gatherv(in, sends[0], MPI_INT, out, receives, places, MPI_INT, 0, WORLD);
    } else if (strcmp(call, "Scatterv") == 0) {
        MPI_Scatterv(in, sends, places, MPI_INT, out, receives[1], MPI_INT, 1, WORLD);
    } else {
        MPI_Alltoallv(in, sends, places, MPI_INT, out, receives, places, MPI_INT, WORLD);
    }
}

static void nothing_sent(void)
{
    int out = -1;
    send_one_block(argument, 0, 1, &out);
    CHECK(out == -1);
    send_one_block(argument, 1, 1, &out);
    CHECK(out == (rank == 0 ? 1 : -1));
}

static void nothing_expected(void)
{
    int out;
    send_one_block(argument, 1, 0, &out);
}

/* Rank 0's block has as many ints as the argument says, and rank 1's one more. */
static void unequal_swap(void)
{
    static int blocks[1 << 17];
    int counts[2] = {0};
    counts[1 - rank] = (int)strtol(argument, NULL, 10) + rank;
    MPI_Alltoallv(MPI_IN_PLACE, NULL, NULL, MPI_INT, blocks, counts, (int[]){0, 0}, MPI_INT, WORLD);
}

// NOLINTNEXTLINE(readability-non-const-parameter): the standard fixes the parameters.
static void add_first_ints(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    size_t ints = strtoul(argument, NULL, 10);
    for (size_t i = 0; i < (size_t)*count; i++) {
        ((int *)inout)[i * ints] += ((int *)in)[i * ints];
    }
}

/* Items of as many ints as the argument says, whose handles are all freed once the calls have
 * started. Large items fit no slice of shared memory. */
static void freed_handles(void)
{
    size_t ints = strtoul(argument, NULL, 10);
    int *in = calloc((size_t)(2 * size + 3) * ints, sizeof(int));
    CHECK(in != NULL);
    int *all = in + (size_t)size * ints;
    int *results = all + (size_t)size * ints;
    int ones[RANKS_MAX], places[RANKS_MAX];
    MPI_Comm comm;
    MPI_Datatype type, types[RANKS_MAX];
    MPI_Op op;
    MPI_Request requests[4];
    MPI_Comm_dup(WORLD, &comm);
    MPI_Type_contiguous((int)ints, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Op_create(add_first_ints, 1, &op);
    for (int i = 0; i < size; i++) {
        in[(size_t)i * ints] = rank + 1;
        ones[i] = 1;
        places[i] = i * (int)(ints * sizeof(int));
        types[i] = type;
    }

    MPI_Allreduce_init(in, results, 1, type, op, comm, MPI_INFO_NULL, &requests[0]);
    MPI_Iscan(in, results + ints, 1, type, op, comm, &requests[1]);
    MPI_Ireduce_scatter_block(in, results + 2 * ints, 1, type, op, comm, &requests[2]);
    MPI_Ialltoallw(in, ones, places, types, all, ones, places, types, comm, &requests[3]);
    MPI_Op_free(&op);
    MPI_Type_free(&type);
    MPI_Comm_free(&comm);
    MPI_Start(&requests[0]);
    MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    MPI_Request_free(&requests[0]);

    CHECK(results[0] == size * (size + 1) / 2 && results[2 * ints] == results[0]);
    CHECK(results[ints] == (rank + 1) * (rank + 2) / 2);
    for (int i = 0; i < size; i++) {
        CHECK(all[(size_t)i * ints] == i + 1);
    }
    free(in);
}

/* What programs do that works under other libraries, or that the standard allows but is rare. */
static void unusual_arguments(void)
{
    int all[2 * RANKS_MAX] = {0}, counts[RANKS_MAX], places[RANKS_MAX], zeros[RANKS_MAX] = {0};
    MPI_Datatype empty, nulls[RANKS_MAX];
    for (int i = 0; i < size; i++) {
        counts[i] = 2;
        places[i] = 2 * i;
        nulls[i] = MPI_DATATYPE_NULL;
    }

    all[rank] = rank + 1;
    MPI_Allgather(&all[rank], 1, MPI_INT, all, 1, MPI_INT, WORLD);
    for (int i = 0; i < size; i++) {
        CHECK(all[i] == i + 1);
    }

    memset(all, 0, sizeof all);
    MPI_Gatherv(&size, 1, MPI_INT, all, counts, places, MPI_INT, 0, WORLD);
    for (int i = 0; rank == 0 && i < 2 * size; i++) {
        CHECK(all[i] == (i % 2 == 0 ? size : 0));
    }

    int below = -1;
    MPI_Exscan(&size, rank == 0 ? NULL : &below, 1, MPI_INT, MPI_SUM, WORLD);
    CHECK(below == (rank == 0 ? -1 : rank * size));

    MPI_Alltoallw(NULL, zeros, zeros, nulls, NULL, zeros, zeros, nulls, WORLD);
    MPI_Reduce_scatter(NULL, NULL, zeros, MPI_INT, MPI_SUM, WORLD);
    MPI_Type_contiguous(0, MPI_INT, &empty);
    MPI_Type_commit(&empty);
    MPI_Allgather(NULL, 5, empty, NULL, 0, MPI_INT, WORLD);
    MPI_Type_free(&empty);
}

/* Negative displacements, and addresses from MPI_BOTTOM. */
static void far_blocks(void)
{
    int all[RANKS_MAX] = {0}, got[RANKS_MAX] = {0};
    MPI_Count ones[RANKS_MAX];
    MPI_Aint backwards[RANKS_MAX], from[RANKS_MAX], to[RANKS_MAX];
    MPI_Datatype ints[RANKS_MAX];
    for (int i = 0; i < size; i++) {
        ones[i] = 1;
        backwards[i] = -i;
        ints[i] = MPI_INT;
        MPI_Get_address(&all[i], &from[i]);
        MPI_Get_address(&got[i], &to[i]);
    }
    MPI_Allgatherv_c(&rank, 1, MPI_INT, &all[size - 1], ones, backwards, MPI_INT, WORLD);
    MPI_Alltoallw_c(MPI_BOTTOM, ones, from, ints, MPI_BOTTOM, ones, to, ints, WORLD);
    for (int i = 0; i < size; i++) {
        CHECK(all[i] == size - 1 - i && got[i] == size - 1 - rank);
    }
}

/* 1e16 absorbs a 1, so the sum shows where the brackets fell. */
static void serial_sums(void)
{
    enum {
        COUNT = 100000
    };
    static double in[COUNT], out[COUNT];
    for (int count = size; count <= COUNT; count *= 100) {
        for (int i = 0; i < count; i++) {
            in[i] = rank == 0 ? 1e16 : 1;
        }
        MPI_Reduce(in, out, count, MPI_DOUBLE, MPI_SUM, size - 1, WORLD);
        CHECK(rank < size - 1 || (out[0] == 1e16 && out[count - 1] == 1e16));
        MPI_Scan(in, out, count, MPI_DOUBLE, MPI_SUM, WORLD);
        CHECK(out[0] == 1e16 && out[count - 1] == 1e16);
        MPI_Reduce_scatter_block(in, out, count / size, MPI_DOUBLE, MPI_SUM, WORLD);
        CHECK(out[0] == 1e16 && out[count / size - 1] == 1e16);
    }
}

static void only_internal(void)
{
    MPI_Comm comm;
    MPI_Request request;
    MPI_Comm_split(WORLD, 0, 0, &comm);
    MPI_Barrier_init(comm, MPI_INFO_NULL, &request);
    MPI_Request_free(&request);
    MPI_Comm_free(&comm);
}

/* On two ranks. Rank 0 moves 12 bytes in each call, and rank 1 moves 8, 8 and 20. */
static void uneven_blocks(void)
{
    int in[8] = {0}, out[8] = {0}, counts[] = {rank + 1, rank + 2}, places[] = {0, 1 + rank};
    MPI_Gatherv(in, rank + 1, MPI_INT, out, counts, places, MPI_INT, 0, WORLD);
    MPI_Scatterv(in, counts, places, MPI_INT, out, rank + 1, MPI_INT, 0, WORLD);
    MPI_Alltoallv(MPI_IN_PLACE, NULL, NULL, MPI_INT, out, counts, places, MPI_INT, WORLD);
}

int main(int argc, char **argv)
{
#define CASE(name)  \
    {               \
#name, name \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {CASE(bad_arguments),     CASE(disagreement),  CASE(freed_handles),
                 CASE(unusual_arguments), CASE(far_blocks),    CASE(serial_sums),
                 CASE(only_internal),     CASE(uneven_blocks), CASE(nothing_sent),
                 CASE(nothing_expected),  CASE(unequal_swap)};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    CHECK(argc >= 2 && (size <= RANKS_MAX || strcmp(argv[1], "serial_sums") == 0));
    argument = argv[2];
    size_t i = 0;
    while (strcmp(cases[i].name, argv[1]) != 0) {
        i++;
        CHECK(i < sizeof cases / sizeof cases[0]);
    }
    cases[i].run();
    return MPI_Finalize();
}
